"""The other ways to take on a style, each given the same samples as ours."""

import copy
from typing import NamedTuple

import torch
from torch import Tensor, nn

from locolib.styles.adapters import Adapters, fresh_adapters
from locolib.styles.features import Samples
from locolib.styles.model import Model
from locolib.styles.network import Backbone, one_step_error, unsettled
from locolib.training import Schedule, seeded, train


class Fitted(NamedTuple):
    """A network and a single adapter, on the CPU."""

    network: Backbone
    adapters: Adapters
    bytes: int  # that belong to the style alone, in half precision
    seconds: float = 0.0

    def error(self, samples: Samples) -> float:
        return one_step_error(self.network, self.adapters, torch.ones(1, 1), samples)


def half_bytes(module: nn.Module) -> int:
    return 2 * sum(parameter.numel() for parameter in module.parameters())


def zeroed(model: Model, rank: int = 30) -> Fitted:
    """The backbone alone."""
    with seeded(0):
        return Fitted(model.network, fresh_adapters(model.kind, 1, model.network.shape.width, rank), 0)


def fit_directly(
    model: Model,
    samples: Samples,
    schedule: Schedule,
    *,
    walk: Samples | None = None,
    dropout: float = 0.0,
    whole: bool = False,
    rank: int = 30,
    device: str = "cpu",
) -> Fitted:
    """The paper's fit, with dropout before every layer. It trains an adapter, or the `whole` network.

    The style's centre comes from `walk`, or else from all the samples.
    """
    network, adapters = copy.deepcopy(model.network).to(device), zeroed(model, rank).adapters.to(device)
    network.requires_grad_(whole)
    adapters.requires_grad_(not whole)
    adapters.centre += model.centre_of(samples if walk is None else walk).to(device)
    data = network.normalised(samples.to(device), adapters.centre)
    mix = torch.ones(schedule.batch, 1, device=device)

    def loss(rows: Tensor, progress: Tensor) -> Tensor:
        inputs, outputs, phase = data.rows(rows)
        inputs = unsettled(inputs) if model.record["settings"]["unsettle"] else inputs
        return nn.functional.mse_loss(network(inputs, phase, adapters, mix, dropout), outputs)

    trained = network if whole else adapters
    history = train(trained, loss, len(data.phase), schedule, shared=False)
    return Fitted(
        network.cpu().requires_grad_(False), adapters.cpu(), half_bytes(trained), history.seconds[-1]
    )
