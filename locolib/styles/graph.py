"""The controller's step on flat arrays, as an engine or a browser runs it."""

import math

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.graphs import Graph
from locolib.motion.footlock import FootLock
from locolib.styles.adapters import CPAdapters, Mix
from locolib.styles.controller import State, start, step
from locolib.styles.network import Backbone
from locolib.styles.plan import Command, Plan

_PARTS = [(3, 3), (31, 3), (126,), (), (2, 2, 3), (2, 3), (2, 3)]
_SIZES = [math.prod(shape) for shape in _PARTS]


class _Bank(CPAdapters):
    """Adapters whose tensors stay the graph's inputs, where a module would copy them into parameters."""

    def __init__(self, **tensors: Tensor) -> None:
        torch.nn.Module.__init__(self)
        vars(self).update(tensors)


def _flat(state: State) -> Float[Tensor, "batch 253"]:
    parts = [*state.plan, state.body, state.phase[:, None], *state.lock]
    return torch.cat([part.flatten(1) for part in parts], 1)


def _at_rest(network: Backbone) -> Float[Tensor, "1 253"]:
    return _flat(start(network, torch.zeros(1, 3), torch.zeros(1, 1)))


def packed(network: Backbone, state: State) -> Float[Tensor, "batch 253"]:
    """All of the state but its mix, counted from a character at rest, so that zeros are a valid start."""
    return _flat(state) - _at_rest(network)


def _step(
    network: Backbone, state: Tensor, fade: Tensor, command: Command, mix: Mix, **bank: Tensor
) -> dict[str, Tensor]:
    parts = (state + _at_rest(network)).split(_SIZES, 1)
    lags, trail, body, phase, *lock = (p.reshape(-1, *shape) for p, shape in zip(parts, _PARTS, strict=True))
    before = State(Plan(lags, trail), body, phase, fade, FootLock(*lock))
    after, frame = step(network, before, command, _Bank(**bank), mix)
    return {
        "next_state": packed(network, after),
        "next_fade": after.mix,
        **frame.pose._asdict(),
        "root": frame.root,
        "contacts": frame.contacts,
        "standing": frame.standing,
    }


CONTROLLER = Graph(
    "controller",
    _step,
    {
        "state": ("batch", sum(_SIZES)),
        "fade": ("batch", 2, "style"),
        "command": ("batch", 3),
        "mix": ("batch", "style"),
        "down": ("style", 30, 256),
        "gain": ("style", 4, 30),
        "up": ("style", 30, 256),
        "bias": ("style", 256),
        "centre": ("style", 285),
    },
)
