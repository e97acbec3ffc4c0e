"""Generated training data: a style's own strides, performed under random commands with the feet planted.

A capture holds one speed and few turns, and a network cannot guess the rest. Rehearsals show it every
style starting, stopping, hurrying, turning and stepping aside.
"""

from typing import NamedTuple

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.contacts import clearance, firmed
from locolib.motion.footlock import plant_feet
from locolib.motion.kinematics import Pose
from locolib.motion.rig import FPS, feet
from locolib.motion.rotations import rotate, yaw_matrix
from locolib.styles.features import NOW, Samples, as_root, make_samples, trajectory_features
from locolib.styles.habits import MODES, Habits
from locolib.styles.plan import Plan, command_for
from locolib.styles.stride import CONTACTS, Stride, posed, posture_points, posture_rotations
from locolib.styles.style import HURRY, SPRINT, Speeds

FRAMES = 120  # of one rehearsal


class Repertoire(NamedTuple):
    """A style's strides. Its backward and sideways ones are made from the walk."""

    walk: Stride
    run: Stride | None = None

    def speeds(self) -> Speeds:
        top = max(HURRY * self.walk.speed, SPRINT * self.run.speed if self.run else 0)
        return Speeds(self.walk.speed, 0.7 * self.walk.speed, self.walk.sideways(1).speed, top)


def random_commands(speeds: Speeds, count: int) -> Float[Tensor, "count time 3"]:
    """Commands that change every second or two. Many are the style's plain walk, straight or curving."""
    spans = 4

    def chance(probability: float) -> Tensor:
        return torch.rand(count, spans) < probability

    def spread() -> Tensor:
        return 2 * torch.rand(count, spans) - 1

    cardinal = torch.randint(1, 4, (count, spans)) * torch.pi / 2
    facing = torch.where(chance(0.5), cardinal, torch.pi * spread()) * chance(0.22)
    usual, most = speeds.usual(facing), speeds.most(facing)
    hurried = usual * (1 + (HURRY - 1) * spread())
    speed = torch.where(chance(0.5), usual, torch.where(chance(0.45), hurried, 1.05 * most * spread().abs()))
    speed = speed * chance(0.86)
    turn = 1.1 * speeds.sharpest_turn(speed) * spread() * spread().abs() * chance(0.55)
    swerve = torch.pi * spread() * spread().abs() * chance(0.35)

    starts = (30 + 60 * torch.rand(count, spans)).cumsum(1) - 20 - 40 * torch.rand(count, 1)
    span = (torch.arange(FRAMES)[:, None] >= starts[:, None, :-1]).sum(-1)
    speed, turn, facing, swerve = (value.gather(1, span) for value in (speed, turn, facing, swerve.cumsum(1)))
    heading = turn.cumsum(1) / FPS + swerve
    return command_for(speed, heading, facing)


def rehearse(repertoire: Repertoire, habits: Habits, count: int, variety: float = 1.0) -> Samples:
    """Samples from `count` rehearsals of four seconds, drawn with torch's random numbers.

    At a `variety` of 1 they stray from the stride about as much as real takes do.
    """
    commands = random_commands(repertoire.speeds(), count)
    plan, paths = Plan.steady(commands[:, 0]), []
    for command in commands.unbind(1):
        plan = plan.advanced(command)
        paths.append(plan.trajectory())
    trajectory = torch.stack(paths, 1)
    posture, phase, effort = _blend(repertoire, trajectory[:, :, NOW])
    knots = variety * torch.randn(len(commands), MODES, 4)
    whims = torch.nn.functional.interpolate(knots, commands.shape[1], mode="linear").mT
    change = habits.departure(trajectory_features(trajectory), phase, whims) * effort[..., None, None]
    frame = torch.arange(commands.shape[1]).repeat(len(commands))
    trajectory, posture, phase, effort, change = (
        value.flatten(0, 1) for value in (trajectory, posture, phase, effort, change)
    )

    rotations = roma.rotvec_to_rotmat(change[:, :21]) @ posture_rotations(posture)
    local = Pose(rotations, posture_points(posture) + change[:, 21:])
    root = as_root(trajectory[:, NOW])
    turn = yaw_matrix(root.yaw)[:, None]
    clip = posed(turn @ local.rotations, rotate(turn, local.positions) + root.position[:, None])

    standing = (1.25 - effort / 0.25).clamp(0, 1)
    # The stride says which foot swings: a small closing step is too slow and low to be told by measuring.
    contacts = posture[:, CONTACTS].maximum(standing[:, None]).clamp(0, 1).unflatten(1, (2, 2))
    grips = firmed(contacts) * (frame > 0)[:, None, None]
    sunk = -clearance(feet(clip.positions())).amin(-1).clamp(max=0)
    pose = plant_feet(clip, grips, lift=sunk).pose()
    inside = (frame > 3) & (frame < commands.shape[1] - 2)
    return make_samples(pose, trajectory, phase, standing, contacts, inside)


def _blend(repertoire: Repertoire, path: Float[Tensor, "count time 3"]) -> tuple[Tensor, Tensor, Tensor]:
    """The posture, the phase and the size of the movement (0 at rest, 1 in full stride) along a root path."""
    walk, run = repertoire.walk, repertoire.run or repertoire.walk
    strides = [walk, run, walk.backward(), walk.sideways(1), walk.sideways(-1)]
    x, z, turn = (torch.gradient(path, dim=1)[0] * FPS).unbind(-1)
    cos, sin = path[..., 2].cos(), path[..., 2].sin()
    left, ahead = cos * x - sin * z, sin * x + cos * z

    running = torch.zeros_like(ahead)
    if repertoire.run:
        change = min(1.4 * walk.speed, (walk.speed + run.speed) / 2)
        running = torch.sigmoid(
            (ahead - max(change, 0.55 * run.speed)) / (0.035 * (run.speed - walk.speed) + 0.01)
        )
    components = torch.stack([ahead * (1 - running), ahead * running, -ahead, left, -left], -1).clamp(min=0)
    paces = components / torch.tensor([stride.speed for stride in strides])
    pace = (paces[..., :2].sum(-1).square() + paces[..., 2:].square().sum(-1)).sqrt()
    # Turning on the spot borrows the steps of the walk.
    weights = torch.nn.functional.normalize(paces + 0.01 * torch.eye(5)[0], p=1, dim=-1)
    # A hurrying body lengthens and quickens its steps about equally; a slowing one mostly shortens them.
    tempo = torch.where(pace > 1, pace**0.55, pace.clamp(min=0.4) ** 0.35)
    cadences = torch.tensor([stride.cadence for stride in strides])
    cadence = weights @ cadences * tempo
    phase = torch.rand(len(path), 1) + cadence.cumsum(1)
    activity = (pace + 0.3 * turn.abs()) / tempo
    # A body that has just stopped takes one more small step, to bring its feet together.
    lately = activity[:, (torch.arange(path.shape[1]) - 22).clamp(min=0)]
    activity = activity.maximum(0.35 * lately.clamp(max=1))
    effort = (activity.sqrt() * 1.03 * activity / (activity + 0.03)).clamp(max=1)

    cycles = torch.stack([stride.at(phase) for stride in strides], -2)
    moving = (weights.unsqueeze(-1) * cycles).sum(-2)
    posture = walk.stand().lerp(moving, effort.unsqueeze(-1))
    posture[..., CONTACTS] = moving[..., CONTACTS]
    # Along the way of travel the ankles swing exactly as far as the root goes, so that they do not slide.
    swing = posture_points(cycles - walk.mean)[..., 1:, :]
    extra = paces * cadences / cadence.unsqueeze(-1) - weights * effort.unsqueeze(-1)
    along = torch.eye(3)[[2, 2, 2, 0, 0], None]
    posture_points(posture)[..., 1:, :] += (extra[..., None, None] * along * swing).sum(-3)
    posture_points(posture)[..., 0, 1] -= 0.13 * (pace / tempo - 1).clamp(min=0)
    return posture, phase, effort
