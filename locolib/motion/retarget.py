"""Moving motion between humanoids, by way of the book's rig. Frames and rate never change.

Limbs keep their directions, the root's path is scaled by leg length, and planted feet stay planted. For a
stream, or wherever a frame must not depend on its neighbours, use `calibration.calibrate` directly.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace

import roma
import torch
from jaxtyping import Float
from torch import Tensor

from locolib.motion.calibration import Calibration, calibrate
from locolib.motion.clip import Clip
from locolib.motion.footlock import _slide, _spread, place_feet
from locolib.motion.kinematics import local_rotations, place_joints
from locolib.motion.rig import LEG_LENGTH, LEGS, NAMES, PARENTS, RIG, joints
from locolib.motion.roles import find_roles
from locolib.motion.rotations import compose, unit
from locolib.motion.survey import picked, pruned

__all__ = ["Calibration", "calibrate", "carry_back", "retarget", "rig_positions", "to_rig"]

_FRAMES_AT_ONCE = 1024  # few enough to stay in the processor's cache


def to_rig(clip: Clip, calibration: Calibration | None = None, *, plant: bool = True) -> Clip:
    """The motion on the book's rig. Without `plant`, each frame depends on that frame alone."""
    if _is_book_rig(clip):
        return replace(clip, skeleton=RIG)
    bridge = calibration or calibrate(clip)
    moved = _in_pieces(
        clip, lambda piece: Clip.from_pose(RIG, bridge.to_rig(piece.rotations, piece.translations), clip.fps)
    )
    return _planted(moved, LEGS, clip, bridge, bridge.scale) if plant and not bridge.is_book_body else moved


def retarget(clip: Clip, onto: Clip, *, plant: bool = True) -> Clip:
    """The motion on the skeleton of `onto`, whose own frames serve only to show how its joints lie."""
    source, target = calibrate(clip), calibrate(onto)
    # The result stands at zero, wherever the floor of the rig's own file was.
    skeleton = replace(onto.skeleton, roles=target.roles.joints)
    if skeleton.spelling:
        skeleton = replace(skeleton, spelling=replace(skeleton.spelling, floor=0.0))

    def move(piece: Clip) -> Clip:
        pose = source.to_rig(piece.rotations, piece.translations)
        return Clip(skeleton, *target.from_rig(pose, source.collar), clip.fps)

    moved = _in_pieces(clip, move)
    if not plant or (source.is_book_body and target.is_book_body):
        return moved
    return _planted(moved, target.roles.legs, clip, source, source.scale / target.scale)


def rig_positions(clip: Clip) -> Float[Tensor, "time 21 3"]:
    """Where the clip's own joints that play the 21 parts are. A missing part is at its parent."""
    played = list(find_roles(clip).joints)
    for part, parent in enumerate(PARENTS):
        played[part] = played[parent] if played[part] < 0 else played[part]
    return _positions(clip, played)


def carry_back(original: Clip, before: Clip, after: Clip, calibration: Calibration | None = None) -> Clip:
    """`original` with the edit that turned `before` into `after`, which are both on the book's rig.

    Fingers, twist joints and frames that the edit left alone keep their very numbers.
    """
    bridge = calibration or calibrate(original)
    edited = (before.rotations != after.rotations).flatten(1).any(1)
    edited |= (before.translations != after.translations).flatten(1).any(1)
    rotations, translations = original.rotations.clone(), original.translations.clone()
    if not edited.any():
        return original
    old, new = (picked(clip, edited).pose() for clip in (before, after))
    own = bridge.own_pose(rotations[edited], translations[edited])
    world = compose(bridge.spread(compose(new.rotations, old.rotations.mT)), own.rotations)
    placed = place_joints(bridge.parents, world, translations[edited][:, bridge.core])
    hips = joints("UpperLeg")
    own_hips = [bridge.parts[part] for part in hips]
    shift = (new.positions - old.positions)[:, hips] / bridge.scale - (placed - own.positions)[:, own_hips]

    frames, core = edited.nonzero(), torch.tensor(bridge.core, device=edited.device)
    rotations[frames, core] = roma.rotmat_to_unitquat(local_rotations(bridge.parents, world))
    translations[edited, bridge.core[bridge.mover]] += bridge.seen_by_mover(world, shift.mean(1))
    return replace(original, rotations=rotations, translations=translations)


def _is_book_rig(clip: Clip) -> bool:
    skeleton = clip.skeleton
    if (skeleton.names, skeleton.parents) != (NAMES, PARENTS):
        return False
    return bool((clip.translations[:, 1:] - RIG.offsets[1:].to(clip.translations)).abs().max() < 1e-5)


def _in_pieces(clip: Clip, change: Callable[[Clip], Clip]) -> Clip:
    pieces = [change(clip[start : start + _FRAMES_AT_ONCE]) for start in range(0, len(clip), _FRAMES_AT_ONCE)]
    return replace(
        pieces[0],
        rotations=torch.cat([piece.rotations for piece in pieces]),
        translations=torch.cat([piece.translations for piece in pieces]),
    )


def _positions(clip: Clip, wanted: Sequence[int]) -> Tensor:
    part, kept = pruned(clip, wanted)
    return part.positions()[:, [kept.index(joint) for joint in wanted]]


def _planted(
    moved: Clip, legs: Sequence[Sequence[int]], source: Clip, bridge: Calibration, scale: float
) -> Clip:
    """Other proportions move a foot that stood still, so hold it as the source held its own."""
    if len(moved) < 3:
        return moved
    feet = _positions(source, [joint for leg in bridge.roles.legs for joint in leg[2:]]).unflatten(1, (2, 2))
    lower, kept = pruned(moved, [leg[-1] for leg in legs])
    chains = [[kept.index(joint) for joint in leg] for leg in legs]
    pose = lower.pose()
    points = pose.positions[:, torch.tensor(chains)]
    grips = _grips(feet * (bridge.scale / LEG_LENGTH), source.fps)
    slide, grip = _slide((points[:, :, 2:] - scale * feet).diff(dim=0), grips[1:])
    free = torch.ones(len(moved), dtype=torch.bool, device=feet.device)
    shift = torch.stack([_spread(slide[:, side], grip[:, side, 0], free, moved.fps) for side in (0, 1)], 1)
    ankles = _sparing_the_knee(*points[:, :, :3].unbind(2), shift)
    moved.rotations[:, kept] = place_feet(lower, ankles, legs=chains, pose=pose).rotations
    return moved


def _sparing_the_knee(hip: Tensor, knee: Tensor, ankle: Tensor, shift: Tensor) -> Tensor:
    """The ankle shifted along the ground. A straight knee would snap to do that, so its height gives."""
    bent = torch.linalg.cross(unit(knee - hip), unit(ankle - knee)).square().sum(-1)
    line = ankle + shift - hip
    reach, wanted = (ankle - hip).norm(dim=-1), line.norm(dim=-1)
    folded = ((knee - hip) * (ankle - knee)).sum(-1) < 0
    spared = (reach - wanted) * torch.where(folded, 0.0, (1 - bent) / (1 + 4 * bent))
    steepness = line[..., 1] / wanted.clamp(min=1e-6)
    rise = spared * steepness / steepness.square().clamp(min=0.5)
    return ankle + shift + torch.nn.functional.pad(rise.unsqueeze(-1), (1, 1))


def _grips(feet: Tensor, fps: float) -> Tensor:
    """How firmly to hold each ankle and toe, given in leg lengths: the slower, the more.

    A held foot copies the source's and is not stopped, so holding one that is in the air does no harm.
    """
    speed = feet.diff(dim=0, prepend=feet[:1])[..., ::2].norm(dim=-1) * fps
    firm = (1.5 - (speed - speed.amin((1, 2), keepdim=True)) / 0.3).clamp(0, 1) * (3 - speed / 0.5).clamp(
        0, 1
    )
    toe_first = (0.5 + (speed[..., 0] - speed[..., 1]) / 0.2).clamp(0, 1)
    return torch.stack([firm.amax(-1), firm[..., 1] * toe_first], -1)
