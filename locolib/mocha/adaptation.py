"""A new character's matrix from unlabelled takes, by least squares in the frozen context space."""

from collections.abc import Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.mocha.pairs import readings
from locolib.mocha.supervised import Supervised

RIDGE = 0.01  # pull towards the nearest built-in characters, shifted by the takes' mean posture
ANCHORING = 0.3  # weight of all the actions that the takes do not show, against the takes' 1
SMOOTHING = 10.0  # weight on the third difference of what is added
FAMILIAR = 0.5  # radians within which a limb counts as doing what it did in the takes


@torch.no_grad()
def fit_table(
    model: Supervised, takes: Sequence[Float[Tensor, "_time 21 9"]]
) -> Float[Tensor, "context 190"]:
    """The matrix that turns each context into what the performer of these postures would do."""
    postures, seen = torch.cat(list(takes)), [model.contexts(take) for take in takes]
    everyone = [model.everyone(contexts) for contexts in seen]
    misfit = model.misfit(postures[:, None] - torch.cat(everyone)).mean(0, keepdim=True)
    base = (_each_channel(model.likeness(misfit)[0])[:, None] * model.tables).sum(0)

    # The network has never met this style, so its contexts still carry some of it. Performing the takes as
    # each built-in character and reading them again shows the same moments as other sources will give them.
    views = [seen, *([model.contexts(take[:, who]) for take in everyone] for who in range(len(model.tables)))]
    contexts = torch.stack([torch.cat(view) for view in views])
    usual = contexts @ base
    residual = torch.cat([_readings(take) for take in takes]) - usual
    shift = residual.mean((0, 1))

    # An action that the takes do not show keeps their shift, except in a limb that it puts somewhere else.
    elsewhere = model.misfit((model.anchors @ base - usual.mean((0, 1)))[:, :-1].unflatten(-1, (-1, 9)))
    dropped = (1 - (-elsewhere / FAMILIAR**2).exp()) @ model.joint_parts
    distance = torch.cdist(model.anchors, contexts[:, ::3].flatten(0, 1)).amin(1, keepdim=True)
    novelty = (distance / model.anchors.std(0).norm()).square().clamp(max=1)

    jerks = torch.cat(
        [take.diff(n=3, dim=0) for view in views for take in view if len(take) > 3] or [base.T[:1] * 0]
    )
    terms = [
        (contexts.flatten(0, 1), residual.flatten(0, 1) - shift, 1.0),
        (novelty * model.anchors, -novelty * _each_channel(dropped) * shift, ANCHORING),
    ]
    gram = RIDGE * torch.eye(len(base), device=base.device) + SMOOTHING * jerks.T @ jerks / len(jerks)
    gram = gram + sum(weight * inputs.T @ inputs / len(inputs) for inputs, _, weight in terms)
    pull = torch.stack([weight * inputs.T @ wanted / len(inputs) for inputs, wanted, weight in terms]).sum(0)
    table = base + torch.linalg.solve(gram, pull)
    table[-1] += shift  # the context's last channel is the constant 1
    return table


def _each_channel(by_joint: Tensor) -> Tensor:
    """Vigour goes with the hips."""
    return torch.cat([by_joint.repeat_interleave(9, 1), by_joint[:, :1]], 1)


def _readings(take: Tensor) -> Tensor:
    first = torch.zeros(len(take), dtype=torch.long, device=take.device)
    return readings(take, first, first + len(take) - 1)
