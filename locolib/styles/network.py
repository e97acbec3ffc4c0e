"""The backbone that all styles share: three phase layers, with a place for an adapter beside the second."""

from dataclasses import dataclass

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.nn.functional import dropout, elu

from locolib.styles.adapters import Adapters, Blend, Hidden, Mix
from locolib.styles.features import (
    AXES,
    BODY_IN,
    BODY_OUT,
    CONTACTS,
    INPUT_BLOCKS,
    INPUTS,
    OUTPUT_BLOCKS,
    OUTPUTS,
    PHASE_STEP,
    POSITIONS,
    STANDING,
    Samples,
)
from locolib.styles.layers import (
    POINTS,
    FactoredPhaseLinear,
    PerSamplePhaseLinear,
    PhaseLinear,
    spline_weights,
)

NOISE = 0.5  # the widest range of `unsettled`, in normalised units


@dataclass(frozen=True)
class Shape:
    width: int = 256  # the paper's is 512
    points: int = POINTS  # 1 makes a plain network, which never sees the phase
    rank: int | None = None  # every layer in CP form, at this rank
    body_weight: float = 0.5  # turns the last pose down, so that the path is heeded; the paper's is 0.1
    per_sample: bool = False  # the slow layers of the original


class Backbone(nn.Module):
    input_mean: Tensor
    input_scale: Tensor
    output_mean: Tensor
    output_scale: Tensor

    def __init__(self, shape: Shape) -> None:
        super().__init__()
        self.shape = shape
        sizes = [(INPUTS, shape.width), (shape.width, shape.width), (shape.width, OUTPUTS)]
        dense = PerSamplePhaseLinear if shape.per_sample else PhaseLinear
        self.first, self.second, self.last = (
            FactoredPhaseLinear(*size, shape.rank) if shape.rank else dense(*size, shape.points)
            for size in sizes
        )
        for side, size in (("input", INPUTS), ("output", OUTPUTS)):
            self.register_buffer(f"{side}_mean", torch.zeros(size))
            self.register_buffer(f"{side}_scale", torch.ones(size))

    def set_statistics(self, samples: Samples) -> None:
        """Centre each number, and scale each block by its mean deviation so that it keeps its proportions."""
        for values, blocks, mean, scale in (
            (samples.inputs, INPUT_BLOCKS, self.input_mean, self.input_scale),
            (samples.outputs, OUTPUT_BLOCKS, self.output_mean, self.output_scale),
        ):
            deviation = values.std(0)
            mean.copy_(values.mean(0))
            for block in blocks:
                scale[block] = deviation[block].mean().clamp(min=1e-3)
        self.input_scale[BODY_IN] /= self.shape.body_weight
        # Five numbers among 285 would hardly count in the loss, yet they decide whether the feet hold.
        self.output_scale[PHASE_STEP] /= 2
        self.output_scale[CONTACTS] /= 2
        self.output_scale[STANDING] = 0.25  # fixed, as some data never stands

    def centre_of(self, samples: Samples) -> Float[Tensor, " 285"]:
        """How the mean pose of these samples differs from that of all the pretraining data.

        Taking it out of a style's inputs and outputs lets the backbone treat a posture that it never saw,
        such as a zombie's arms, like one that it knows.
        """
        difference, centre = samples.outputs.mean(0) - self.output_mean, torch.zeros_like(self.output_mean)
        centre[POSITIONS], centre[AXES] = difference[POSITIONS], difference[AXES]
        return centre

    def normalised(self, samples: Samples, centre: Float[Tensor, "... 285"]) -> Samples:
        outputs = (samples.outputs - centre - self.output_mean) / self.output_scale
        return Samples(self._normalised_inputs(samples.inputs, centre), outputs, samples.phase)

    def _normalised_inputs(self, inputs: Tensor, centre: Tensor) -> Tensor:
        shift = nn.functional.pad(centre[..., BODY_OUT], (BODY_IN.start, 0))
        return (inputs - shift - self.input_mean) / self.input_scale

    def blend(self, phase: Float[Tensor, " batch"]) -> Blend:
        return spline_weights(phase) if self.shape.points > 1 else torch.ones_like(phase)[:, None]

    def trunk(
        self, inputs: Float[Tensor, "batch 174"], blend: Blend, drop: float = 0.0
    ) -> tuple[Hidden, Hidden]:
        """What the adapter reads, and the sum that it adds to. Neither depends on the style."""
        hidden = elu(self.first(dropout(inputs, drop), blend))
        return hidden, self.second(dropout(hidden, drop), blend)

    def head(self, total: Hidden, blend: Blend, drop: float = 0.0) -> Float[Tensor, "batch 285"]:
        return self.last(dropout(elu(total), drop), blend)

    def forward(
        self,
        inputs: Float[Tensor, "batch 174"],
        phase: Float[Tensor, " batch"],
        adapters: Adapters,
        mix: Mix,
        drop: float = 0.0,
    ) -> Float[Tensor, "batch 285"]:
        """Normalised outputs from normalised inputs, with dropout at rate `drop` before every layer."""
        blend = self.blend(phase)
        hidden, total = self.trunk(inputs, blend, drop)
        return self.head(total + adapters(dropout(hidden, drop), blend, mix), blend, drop)

    def predict(
        self, inputs: Float[Tensor, "batch 174"], phase: Float[Tensor, " batch"], adapters: Adapters, mix: Mix
    ) -> Float[Tensor, "batch 285"]:
        """The same in metres and radians."""
        centre = mix @ adapters.centre
        outputs = self(self._normalised_inputs(inputs, centre), phase, adapters, mix)
        return outputs * self.output_scale + self.output_mean + centre


def unsettled(inputs: Float[Tensor, "batch 174"], swaps: float = 0.0) -> Float[Tensor, "batch 174"]:
    """Normalised inputs with noise on the last pose, and in a share of `swaps` another sample's pose.

    A network that is always given the true last pose learns to copy it, and then drifts when it is given
    its own.
    """
    body = inputs[:, BODY_IN]
    swap, size = torch.rand(2, len(body), 1, device=body.device)
    noise = (torch.rand_like(body) - 0.5) * (NOISE * size)
    return torch.cat(
        [inputs[:, : BODY_IN.start], torch.where(swap < swaps, body.roll(1, 0), body) + noise], 1
    )


@torch.no_grad()
def one_step_error(
    network: Backbone, adapters: Adapters, mix: Float[Tensor, "1 style"], samples: Samples
) -> float:
    """Mean distance of the predicted joints from the true ones, given the true last frame, in centimetres."""
    predicted = network.predict(samples.inputs, samples.phase, adapters, mix.expand(len(samples.phase), -1))
    return 100 * float((predicted - samples.outputs)[:, POSITIONS].unflatten(1, (21, 3)).norm(dim=-1).mean())
