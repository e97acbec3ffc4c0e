"""The losses of the two shipped networks, with the variations that prepare them for other people's takes."""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from locolib.mocha import sixpoint, supervised
from locolib.mocha.bodies import membership
from locolib.mocha.library import Library
from locolib.motion.kinematics import forward_kinematics, local_rotations
from locolib.motion.rig import PARENTS, RIG, joints
from locolib.motion.rotations import axes_to_matrix, compose, rotate
from locolib.training import Loss

RUN = 4  # consecutive frames in a sample: enough for a third difference
TRAVELLING = 0.3  # metres a second


def _chance(rows: Tensor, probability: float) -> Float[Tensor, "batch 1"]:
    return (torch.rand(len(rows), 1, device=rows.device) < probability).float()


def _uniform(rows: Tensor, low: float, high: float) -> Float[Tensor, "batch 1"]:
    return low + (high - low) * torch.rand(len(rows), 1, device=rows.device)


def _random_turns(spread: Float[Tensor, "*batch"]) -> Float[Tensor, "*batch 3 3"]:
    """Rotations by about `spread` radians about each axis."""
    identity = torch.eye(3, device=spread.device)
    wobble = torch.randn(*spread.shape, 6, device=spread.device) * spread[..., None]
    return axes_to_matrix(torch.cat([identity[2], identity[1]]) + wobble)


def _sampled(values: Tensor, library: Library, frames: Tensor, shifts: Tensor) -> Tensor:
    """`values` at fractional `shifts` from `frames`, within their takes."""
    whole = shifts.floor()
    first, last = library.first[frames][:, None], library.last[frames][:, None]
    before, after = ((frames[:, None] + whole.long() + step).clamp(first, last) for step in (0, 1))
    return values[before].float().lerp(values[after].float(), (shifts - whole)[..., None])


def _smoothness(guess: Tensor, truth: Tensor) -> Tensor:
    """Errors in a run's values and velocities, and the guess's jerk, per channel."""
    error = guess - truth
    terms = [(error, 1.0), (error.diff(dim=1), 3.0), (guess.diff(n=3, dim=1), 1.0)]
    return torch.stack([weight * (term.square() + 1e-4).sqrt().mean((0, 1)) for term, weight in terms]).sum(0)


def pair_loss(
    model: supervised.Supervised, library: Library, pairs: Float[Tensor, "frame character 190"]
) -> Loss:
    """From a disguised second of any take, say what every character would be doing now."""
    device = pairs.device
    bones, targets = library.postures[..., 6:].flatten(1), pairs.flatten(1)
    travelling = (library.speeds() > TRAVELLING).float()
    parts = membership().to(device)
    arms = parts[2:4].sum(0)
    times = torch.arange(1 - supervised.WINDOW - RUN + 1, 1, device=device).float()
    reads = torch.arange(RUN, device=device)[:, None] + model.lags
    emphasis = (1 + parts[4:].sum(0))[:, None] * torch.tensor([1.0] * 6 + [2.0] * 3, device=device)
    emphasis = torch.cat([emphasis.flatten(), emphasis[0, -1:]]).repeat(pairs.shape[1])

    def draw(frames: Tensor) -> tuple[Tensor, Tensor]:
        """A take at another tempo, now and then backwards, or begun only a moment ago."""
        tempo = (_uniform(frames, -0.45, 0.45) * _chance(frames, 0.6)).exp() * (1 - 2 * _chance(frames, 0.12))
        begun = _uniform(frames, -30, 0) - 100 * _chance(frames, 0.9)
        shifts = times.maximum(begun) * tempo
        return _sampled(bones, library, frames, shifts), _sampled(targets, library, frames, shifts[:, -RUN:])

    def loss(frames: Int[Tensor, " batch"], progress: Tensor) -> Tensor:
        window, truth = draw(frames)
        window = window.unflatten(-1, (-1, 3))
        # The legs say what a traveller is doing, whatever the arms hold and however far they swing.
        moving = travelling[frames][:, None]
        centre = window.mean(1, keepdim=True)
        swing = (
            torch.randn(len(frames), 6, device=device) * 0.25 * moving * _chance(frames, 0.4)
        ).exp() @ parts
        window = centre + (window - centre) * swing[:, None, :, None]
        busy = (torch.rand(len(frames), 2, device=device) < 0.3 * moving).float() @ parts[2:4]
        window = window.lerp(window.roll(2, 0), (busy * _chance(frames, 0.6))[:, None, :, None])
        # Fading between takes stands in for the starts and stops that the data lacks.
        fade = ((times - _uniform(frames, -30, 10)) / _uniform(frames, 8, 30) + 0.5).clamp(0, 1)
        fade = fade * fade * (3 - 2 * fade) * _chance(frames, 0.15)
        window = window.lerp(window.roll(1, 0), fade[..., None, None])
        truth = truth.lerp(truth.roll(1, 0), fade[:, -RUN:, None])
        # Another performer, or another rig, holds each bone a little differently.
        strength = _uniform(frames, 0, 1) * _chance(frames, 0.65)
        by_part = 0.12 + 0.3 * moving * (1 - parts[:, -8:].amax(1))
        limbs = _random_turns(strength * by_part).flatten(-2).mT @ parts
        turns = compose(
            limbs.mT.unflatten(-1, (3, 3)), _random_turns(strength * (0.12 + 0.1 * moving * arms))
        )
        window = rotate(turns[:, None], window).flatten(-2)
        window = window + 0.002 * strength[..., None] * torch.randn_like(window)
        guess = model.context(window[:, reads]) @ model.tables.transpose(0, 1).flatten(1)
        return (_smoothness(guess, truth) * emphasis).mean()

    return loss


def six_point_loss(model: sixpoint.SixPoints, library: Library) -> Loss:
    """Recover the whole body from its six points, with every joint now and then held a little differently."""
    device = library.postures.device
    reads = torch.arange(2, device=device)[:, None] + model.lags
    offsets = RIG.offsets.to(device)
    length = max(sixpoint.LAGS) + 2
    looseness = (membership().T @ torch.tensor([0.06, 0.12, 0.2, 0.2, 0.06, 0.06])).to(device)
    looseness[joints("LowerArm", "LowerLeg", "Shoulder", "Toes")] = 0.03  # hinges stay hinges

    def loss(frames: Int[Tensor, " batch"], progress: Tensor) -> Tensor:
        pose = library.pose(library.history(frames, length))
        turns = _random_turns(_uniform(frames, 0, 1) * _chance(frames, 0.5) * looseness)
        local = compose(turns[:, None], local_rotations(PARENTS, pose.rotations))
        truth = sixpoint.channels(forward_kinematics(PARENTS, local, offsets))
        trail = truth.index_select(2, model.points)[:, reads].flatten(0, 1)
        error = sixpoint.channels(model(trail)).unflatten(0, (-1, 2)) - truth[:, -2:]
        error = torch.cat([error, 3 * error.diff(dim=1)], 1).abs()
        return error[..., :6].mean() + 5 * error[..., 6:].mean()

    return loss
