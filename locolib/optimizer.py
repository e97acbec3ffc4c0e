"""Torch's fused AdamW kernel, without `torch.optim`.

Making any `torch.optim` optimiser imports the compiler stack, which takes longer than fitting a style.
"""

from collections.abc import Sequence

import torch
from torch import Tensor


class Adam:
    """AdamW with its whole state, the learning rate included, in tensors on the parameters' device."""

    def __init__(
        self, parameters: Sequence[Tensor], betas: tuple[float, float], weight_decay: float, amsgrad: bool
    ) -> None:
        self.parameters, self.betas, self.weight_decay = list(parameters), betas, weight_decay
        self.rate = torch.zeros((), device=parameters[0].device)
        self.count = torch.zeros_like(self.rate)
        self.means = [torch.zeros_like(parameter) for parameter in parameters]
        self.squares = [torch.zeros_like(parameter) for parameter in parameters]
        self.peaks = [torch.zeros_like(parameter) for parameter in parameters] if amsgrad else []

    def state(self) -> dict[str, Tensor]:
        tensors = [self.count, *self.means, *self.squares, *self.peaks]
        return {f"adam.{index}": tensor for index, tensor in enumerate(tensors)}

    @torch.no_grad()
    def step(self, gradients: Sequence[Tensor], clip: float | None = None) -> None:
        # The kernel reads memory in order, so each gradient must be laid out like its parameter.
        aligned = [
            gradient
            if gradient.stride() == parameter.stride()
            else torch.empty_like(parameter).copy_(gradient)
            for parameter, gradient in zip(self.parameters, gradients, strict=True)
        ]
        if clip is not None:
            excess = (torch.nn.utils.get_total_norm(aligned) / clip).clamp(min=1)
            aligned = list(torch._foreach_div(aligned, excess))
        self.count += 1
        torch._fused_adamw_(
            self.parameters,
            aligned,
            self.means,
            self.squares,
            self.peaks,
            [self.count] * len(aligned),
            lr=self.rate,
            beta1=self.betas[0],
            beta2=self.betas[1],
            weight_decay=self.weight_decay,
            eps=1e-8,
            amsgrad=bool(self.peaks),
            maximize=False,
        )
