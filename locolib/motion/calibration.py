"""The bridge between one humanoid and the book's rig: fitted once, then a map of one frame to one frame."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import roma
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion import wiring
from locolib.motion.alignment import align, most_upright, trunk_top
from locolib.motion.clip import Clip
from locolib.motion.kinematics import Pose, forward_kinematics, local_rotations
from locolib.motion.performer import performer_alignment
from locolib.motion.rig import ANKLE_HEIGHT, LEG_LENGTH, PARENTS, RIG, joints
from locolib.motion.roles import Roles, surveyed_roles
from locolib.motion.rotations import axes_to_matrix, compose, matrix_to_axes, rotate, unit
from locolib.motion.skeleton import Skeleton
from locolib.motion.survey import Survey, direction, picked

_HIP_JOINTS = joints("UpperLeg")
_SUPPORTS = joints("UpperLeg", "Foot")
_BONES = joints("UpperArm", "LowerArm", "UpperLeg", "LowerLeg")
_BONE_ENDS = joints("LowerArm", "Hand", "LowerLeg", "Foot")
_BACK = joints("Spine", "Chest", "Shoulder")
_STEP_OVER = 0.06  # metres of difference in ankle height over which the lower one takes the weight
_WIDEST_SPLAY = math.radians(3.0)


@dataclass(frozen=True, eq=False)
class Calibration:
    """Make one with `calibrate`. Only the `core` joints, from the root out to each part, are computed."""

    skeleton: Skeleton
    roles: Roles
    scale: float  # the book's leg over this body's
    lift: float  # metres added to a scaled height, so that flat feet meet the floor on both
    stance: float  # how much wider these hips are than the book's, on one side and in leg lengths
    collar: float  # the collar bone's length over the book's, at equal leg length
    is_book_body: bool  # the same bones as the book's rig, so that nothing is lost either way
    is_point_cloud: bool  # moved by translations and not by rotations, as some trackers record
    core: list[int]
    parents: tuple[int, ...]  # among the core
    frames: Float[Tensor, "core 3 3"]  # each joint's alignment
    reading: Float[Tensor, "21 core"]  # how much each joint says about each part
    driving: Float[Tensor, "core 21"]  # how much each part turns each joint; none for a still root
    back: list[int]  # the core joints that bend to aim the trunk, from the lowest
    mover: int  # the core joint whose translation carries the body
    neutral_rotations: Float[Tensor, "joint 4"]
    neutral_translations: Float[Tensor, "joint 3"]

    def to_rig(
        self, rotations: Float[Tensor, "*batch joint 4"], translations: Float[Tensor, "*batch joint 3"]
    ) -> Pose:
        """The book's rig in the world, from this body's parent-relative rotations and translations."""
        own = self.own_pose(rotations, translations)
        offsets = RIG.offsets.to(rotations)
        parts = own.positions[..., self.parts, :]
        hips = parts[..., _HIP_JOINTS, :].mean(-2)
        if self.is_point_cloud:
            world = _facings(parts)
        else:
            world = _mixed(self.reading.to(rotations), _turned(own.rotations, self.frames))
        if not self.is_book_body:
            aims = parts[..., _BONE_ENDS, :] - parts[..., _BONES, :]
            limbs = world[..., _BONES, :, :]
            world[..., _BONES, :, :] = compose(_swing(rotate(limbs, offsets[_BONE_ENDS]), aims), limbs)
            _splay(world, self.stance)
            trunk = parts[..., self._top, :].mean(-2) - hips
            _aim_trunk(world, _placed(world, _RIG_LEVERS), _BACK, _HIP_JOINTS, self._top, trunk)
        positions = _placed(world, _RIG_LEVERS)
        target = self.scale * parts[..., _SUPPORTS, :] + hips.new_tensor([0.0, self.lift, 0.0])
        return Pose(world, positions + _placing(positions[..., _SUPPORTS, :], target).unsqueeze(-2))

    def from_rig(
        self, pose: Pose, collar: float = 1.0
    ) -> tuple[Float[Tensor, "*batch joint 4"], Float[Tensor, "*batch joint 3"]]:
        """This body's parent-relative rotations and translations, from the book's rig in the world.

        `collar` is that of the body which first made the motion. A longer bone turns less, lest it shrug.
        """
        like, batch = pose.positions, pose.positions.shape[:-2]
        parts = pose.rotations.clone()
        if not self.is_book_body:
            share = min(1.0, collar / self.collar) ** 0.5
            shares = like.new_tensor([[1 - share, share, 0.0], [1 - share, 0.0, share]])
            parts[..., _BACK[2:], :, :] = _mixed(shares, parts[..., _BACK[1:], :, :])
            _splay(parts, -self.stance)
        world = _turned(self.spread(parts), self.frames.mT)
        positions = _placed(world, self._levers)
        hip_joints, top = ([self.parts[part] for part in parts] for parts in (_HIP_JOINTS, self._top))
        hips = like[..., _HIP_JOINTS, :].mean(-2)
        if self.back and not self.is_book_body:
            _aim_trunk(world, positions, self.back, hip_joints, top, like[..., self._top, :].mean(-2) - hips)
        target = (like[..., _SUPPORTS, :] - hips.new_tensor([0.0, self.lift, 0.0])) / self.scale
        target = target - self.neutral_translations[self.core[0]].to(like)
        shift = _placing(positions[..., [self.parts[part] for part in _SUPPORTS], :], target)

        rotations = self.neutral_rotations.to(like).expand(*batch, -1, -1).clone()
        translations = self.neutral_translations.to(like).expand(*batch, -1, -1).clone()
        rotations[..., self.core, :] = roma.rotmat_to_unitquat(local_rotations(self.parents, world))
        translations[..., self.core[self.mover], :] += self.seen_by_mover(world, shift)
        return rotations, translations

    def own_pose(
        self, rotations: Float[Tensor, "*batch joint 4"], translations: Float[Tensor, "*batch joint 3"]
    ) -> Pose:
        """The core joints in the world."""
        local = roma.unitquat_to_rotmat(rotations[..., self.core, :])
        return forward_kinematics(self.parents, local, translations[..., self.core, :])

    def spread(self, rotations: Float[Tensor, "*batch 21 3 3"]) -> Float[Tensor, "*batch core 3 3"]:
        """World rotations of the 21 parts, shared out among the core joints."""
        driving = self.driving.to(rotations)
        identity = torch.eye(3).to(rotations)
        return torch.where(driving.sum(-1)[:, None, None] > 0, _mixed(driving, rotations), identity)

    def seen_by_mover(
        self, world: Float[Tensor, "*batch core 3 3"], shift: Float[Tensor, "*batch 3"]
    ) -> Float[Tensor, "*batch 3"]:
        """A shift in the world, as a change to the mover's translation."""
        parent = self.parents[self.mover]
        return shift if parent < 0 else rotate(world[..., parent, :, :].mT, shift)

    @cached_property
    def parts(self) -> list[int]:
        """Each part's place among the core; for a part that is missing, its parent's."""
        places: list[int] = []
        for joint, parent in zip(self.roles.joints, PARENTS, strict=True):
            places.append(self.core.index(joint) if joint >= 0 else places[parent])
        return places

    @cached_property
    def _levers(self) -> Tensor:
        return _levers(self.parents, self.neutral_translations[self.core])

    @cached_property
    def _top(self) -> list[int]:
        return [self.roles.joints.index(joint) for joint in trunk_top(self.roles)]


def calibrate(clip: Clip) -> Calibration:
    """Fit the bridge on any frames of a loaded humanoid: a whole take, a lead-in or one rest pose."""
    survey = Survey(clip)
    roles = surveyed_roles(survey)
    bones = direction(survey.translations[:, roles.of("LowerLeg", "Foot", "LowerArm", "Hand")])
    is_point_cloud = bool(np.linalg.norm(bones.mean(0), axis=-1).mean() < 0.99)
    if is_point_cloud:
        survey = Survey(picked(survey.clip, torch.from_numpy(most_upright(survey, roles)[:1])))
    core = sorted({joint for end in roles.joints if end >= 0 for joint in survey.lines[end]})
    places = {joint: place for place, joint in enumerate(core)} | {-1: -1}
    base = wiring.base_joint(survey, roles)
    along = wiring.spine_places(survey, roles, base)
    known = performer_alignment(survey, roles)
    alignment = known or align(survey, roles, list(along))
    driving, frames = wiring.driving_weights(survey, roles, core, along, alignment)
    scale = 1.0 if known else LEG_LENGTH / roles.leg_length(survey)
    wider = scale * survey.distance(*roles.of("UpperLeg")) / 2 - float(RIG.offsets[_HIP_JOINTS[0], 0])
    collar = survey.distance(*roles.of("Shoulder_L", "UpperArm_L")) if roles["Shoulder_L"] >= 0 else math.inf
    return Calibration(
        skeleton=clip.skeleton,
        roles=roles,
        scale=scale,
        lift=ANKLE_HEIGHT - scale * alignment.ankle_height,
        stance=float(np.clip(wider / LEG_LENGTH, -_WIDEST_SPLAY, _WIDEST_SPLAY)),
        collar=min(scale * collar / float(RIG.offsets[_BONES[0], 0]), 10.0),
        is_book_body=known is not None,
        is_point_cloud=is_point_cloud,
        core=core,
        parents=tuple(places[survey.parents[joint]] for joint in core),
        frames=torch.from_numpy(frames).float(),
        reading=torch.from_numpy(wiring.reading_weights(survey, roles)[:, core]).float(),
        driving=torch.from_numpy(driving).float(),
        back=[places[joint] for joint in wiring.back_joints(survey, roles, core)],
        mover=places[wiring.moving_joint(survey, base)],
        neutral_rotations=alignment.neutral.clip.rotations[0].float(),
        neutral_translations=alignment.neutral.clip.translations[0].float(),
    )


def _levers(parents: tuple[int, ...], offsets: Tensor) -> Tensor:
    """[joint, other, 3]: the bone by which `other` carries `joint`. A root's own offset is left out."""
    levers = torch.zeros(len(parents), len(parents), 3)
    for joint, parent in enumerate(parents):
        if parent >= 0:
            levers[joint] = levers[parent]
            levers[joint, parent] = offsets[joint]
    return levers


_RIG_LEVERS = _levers(PARENTS, RIG.offsets)


def _placed(world: Tensor, levers: Tensor) -> Tensor:
    """Positions about the root. With fixed bones they are linear in the rotations: five times as quick."""
    return torch.einsum("...oab,job->...ja", world, levers.to(world))


def _turned(world: Tensor, frames: Tensor) -> Tensor:
    return torch.einsum("...jab,jbc->...jac", world, frames.to(world))


def _mixed(weights: Tensor, rotations: Tensor) -> Tensor:
    return axes_to_matrix(weights @ matrix_to_axes(rotations))


def _facings(parts: Tensor) -> Tensor:
    """Rotations from landmarks alone: the pelvis's for it and the legs, and the chest's for the rest."""
    pairs = parts[..., _HIP_JOINTS + _BONES[:2], :].unflatten(-2, (2, 2))
    across = pairs[..., 0, :] - pairs[..., 1, :]
    up = pairs.mean(-2).diff(dim=-2).expand_as(across)
    facings = axes_to_matrix(torch.cat([torch.linalg.cross(across, up), up], -1))
    return facings[..., [int(0 < part < _HIP_JOINTS[0]) for part in range(len(RIG))], :, :]


def _swing(start: Tensor, end: Tensor) -> Tensor:
    """The shortest turns from one set of directions to another."""
    start, end = unit(start), unit(end)
    halfway = torch.cat([torch.linalg.cross(start, end), 1 + 1e-6 + (start * end).sum(-1, keepdim=True)], -1)
    return roma.unitquat_to_rotmat(unit(halfway))


def _placing(supports: Tensor, targets: Tensor) -> Tensor:
    """The shift that puts the hip joints over theirs, and the lower ankle at its height.

    Matching the height of the hips would sink the feet of a seated body whose shins are longer.
    """
    misses = targets - supports
    shift = misses[..., :2, :].mean(-2)
    weights = (-targets[..., 2:, 1] / _STEP_OVER).softmax(-1)
    return torch.stack([shift[..., 0], (weights * misses[..., 2:, 1]).sum(-1), shift[..., 2]], -1)


def _splay(world: Tensor, outward: float) -> None:
    """Swing both legs apart, in place, so that narrower hips do not make the feet cross."""
    rolls = world[..., :1, :, 2] * world.new_tensor([outward, -outward, outward, -outward])[:, None]
    turns = roma.unitquat_to_rotmat(unit(torch.nn.functional.pad(rolls / 2, (0, 1), value=1.0)))
    world[..., _BONES[4:], :, :] = compose(turns, world[..., _BONES[4:], :, :])


def _aim_trunk(
    world: Tensor, positions: Tensor, back: list[int], hips: list[int], top: list[int], aim: Tensor
) -> None:
    """Bend the back, in place and about its lowest joint, until the line from hips to top follows `aim`."""
    pivot, aim = positions[..., back[0], :], unit(aim)
    stem, reach = pivot - positions[..., hips, :].mean(-2), positions[..., top, :].mean(-2) - pivot
    along = (stem * aim).sum(-1, keepdim=True)
    beyond = (reach.square() - stem.square()).sum(-1, keepdim=True) + along**2
    turn = _swing(reach, (along + beyond.clamp(min=1e-8).sqrt()) * aim - stem)
    world[..., back, :, :] = compose(turn.unsqueeze(-3), world[..., back, :, :])
