"""How each joint's own axes lie on the body, which no file says.

A joint's alignment is the rotation `A` for which `world_rotation @ A` is what the book's rig would have
there. It comes from the rest pose where that stands and the motion bears it out, and else from the motion.
"""

from itertools import permutations, product
from typing import NamedTuple

import numpy as np
import roma
import torch

from locolib.motion.clip import Clip
from locolib.motion.rig import NAMES, RIG
from locolib.motion.roles import Roles
from locolib.motion.survey import Survey, direction

LEFT, UP, FORWARD = np.eye(3)
_QUARTER_TURNS = np.array(
    [
        turn
        for order in permutations(range(3))
        for signs in product((1.0, -1.0), repeat=3)
        if np.linalg.det(turn := np.eye(3)[list(order)] * signs) > 0
    ]
)
_USUAL_ANKLE_HEIGHT = 0.11  # leg lengths
_TRUST_IN_REST = 0.01  # the weight of a limb that is bent by 12 degrees throughout


class Alignment(NamedTuple):
    """What is known of a body once its joints' axes are."""

    frames: dict[int, np.ndarray]  # by joint
    neutral: Survey  # one pose, which joints that play no part keep
    ankle_height: float  # of a flat foot on the floor, in metres


def align(survey: Survey, roles: Roles, spine: list[int]) -> Alignment:
    """The alignment of each joint that plays a part, and of those in `spine`, from the hips to the head."""
    rest = posed(survey, torch.tensor([0.0, 0.0, 0.0, 1.0]).expand(len(survey.parents), 4))
    rest_stands = stands(rest, roles)
    upright = most_upright(survey, roles)
    neutral = posed(survey, _neutral_rotations(survey, rest_stands))
    frames = _trunk(survey, upright, roles, spine, _body(rest, roles, "UpperLeg")[0] if rest_stands else None)
    if survey.is_at_rest and not rest_stands:
        frames = _heaped_trunk(survey, roles, spine)
    guide, when = (rest, np.array([0])) if rest_stands else (survey, upright)
    heights = []
    for side, sign in (("L", 1.0), ("R", -1.0)):
        leg = roles.of(f"UpperLeg_{side}", f"LowerLeg_{side}", f"Foot_{side}")
        arm = roles.of(f"UpperArm_{side}", f"LowerArm_{side}", f"Hand_{side}")
        for limb, base, bone, hinge in ((leg, "Hips", -UP, LEFT), (arm, "Chest", sign * LEFT, -sign * UP)):
            carried = guide.rotations[when, roles[base]] @ frames[roles[base]]
            expected = _unrolled(guide, when, limb, carried, bone)
            frames |= _limb(survey, neutral, limb, expected, bone, hinge, rest_stands)
            if limb is arm:
                frames[arm[2]] = _hand(survey, arm, frames[arm[1]], expected[1] if rest_stands else None)
        foot, height = _foot(survey, roles, side, frames[leg[1]], rest if rest_stands else None)
        frames |= foot
        heights += height
    return Alignment(frames, neutral, _ankle_height(heights, roles.leg_length(survey)))


def _ankle_height(heights: list[float], leg_length: float) -> float:
    """One height for both flat feet. A foot that was only seen on a step, or in the air, does not count."""
    level = [height for height in heights if height < min(heights) + 0.06 * leg_length]
    height = float(np.mean(level)) if level else np.inf
    return height if -0.06 < height / leg_length < 0.27 else _USUAL_ANKLE_HEIGHT * leg_length


def _frame(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Right-handed axes as columns: `first`, then as near to `second` as can be."""
    first = direction(first)
    third = direction(np.cross(first, second + 1e-7 * np.array([1.0, 2.0, 3.5])))
    return np.stack([first, np.cross(third, first), third], -1)


def _aligning(bone: np.ndarray, hinge: np.ndarray, own_bone: np.ndarray, own_hinge: np.ndarray) -> np.ndarray:
    """The rotation that takes the book's rig's two axes to a joint's own."""
    return _frame(own_bone, own_hinge) @ _frame(bone, hinge).mT


def _mean(rotations: np.ndarray) -> np.ndarray:
    left, _, right = np.linalg.svd(rotations.sum(0))
    left[:, 2] *= np.sign(np.linalg.det(left @ right))
    return left @ right


def _degrees(first: np.ndarray, second: np.ndarray) -> np.ndarray | float:
    return np.degrees(np.arccos(np.clip(((first * second).sum((-2, -1)) - 1) / 2, -1, 1)))


def _snapped(rotation: np.ndarray, within: float) -> np.ndarray:
    """Riggers lay axes along the body, so a rotation that is nearly made of quarter turns is one."""
    degrees = np.asarray(_degrees(_QUARTER_TURNS, rotation))
    return _QUARTER_TURNS[degrees.argmin()] if degrees.min() < within else rotation


def _seen_from(survey: Survey, when: np.ndarray, joint: int, world: np.ndarray) -> np.ndarray:
    return _mean(survey.rotations[when, joint].mT @ world)


def posed(survey: Survey, rotations: torch.Tensor) -> Survey:
    """The surveyed skeleton in one pose."""
    translations = torch.from_numpy(np.median(survey.translations, axis=0))
    return Survey(Clip(survey.skeleton, rotations[None].double(), translations[None], survey.clip.fps))


def _neutral_rotations(survey: Survey, rest_stands: bool) -> torch.Tensor:
    """No rotation where the rest pose is sound, and each joint's mean where it is not."""
    quaternions = survey.clip.rotations.detach().double()
    signs = torch.where((quaternions * quaternions[len(quaternions) // 2]).sum(-1, keepdim=True) < 0, -1, 1)
    mean = roma.quat_normalize((quaternions * signs).sum(0))
    near_rest = rest_stands & (mean[:, 3:].abs() > np.cos(np.radians(70) / 2))
    return torch.where(near_rest, mean.new_tensor([0.0, 0.0, 0.0, 1.0]), mean)


def _body(survey: Survey, roles: Roles, across: str) -> np.ndarray:
    """The trunk's axes at each frame: left along the hips or the shoulders, and up along the trunk."""
    top = survey.middle(*trunk_top(roles)) - survey.middle(*roles.of("UpperLeg"))
    return _frame(survey.aim(*roles.of(across)[::-1]), direction(top))


def trunk_top(roles: Roles) -> list[int]:
    """The joints whose mean is the top of the trunk."""
    return [joint for joint in roles.of("UpperArm", "Neck") if joint >= 0]


def stands(pose: Survey, roles: Roles) -> bool:
    """Whether the first pose has its legs under its trunk and its shoulders in line with its hips."""
    hips, shoulders = _body(pose, roles, "UpperLeg")[0], _body(pose, roles, "UpperArm")[0]
    legs = [pose.aim(ankle, hip)[0] @ hips[:, 1] for hip, _, ankle, _ in roles.legs]
    return bool(min(legs) > 0.8 and _degrees(hips, shoulders) < 25)


def most_upright(survey: Survey, roles: Roles) -> np.ndarray:
    """The frames in which the body is straightest, which are the nearest thing to a rest pose."""
    reach = np.linalg.norm(survey.middle(*trunk_top(roles)) - survey.middle(*roles.of("Foot")), axis=-1)
    return np.flatnonzero(reach >= 0.93 * reach.max())


def _trunk(
    survey: Survey, when: np.ndarray, roles: Roles, spine: list[int], rest: np.ndarray | None
) -> dict[int, np.ndarray]:
    hips, shoulders = (_body(survey, roles, across)[when] for across in ("UpperLeg", "UpperArm"))
    collars = [joint for joint in roles.of("Shoulder") if joint >= 0]
    bones = survey.translations[0, roles.of("LowerLeg", "Foot", "LowerArm", "Hand")]
    is_tidy = np.abs(direction(bones)).max(-1).min() > 0.998  # each bone lies along one of its joint's axes
    frames = {}
    for joint in dict.fromkeys([roles["Hips"], *spine, *collars]):
        is_pelvis = joint == roles["Hips"] or survey.carries(joint, roles["UpperLeg_L"])
        seen = _seen_from(survey, when, joint, hips if is_pelvis else shoulders)
        if rest is not None and _degrees(rest, seen) < 70:
            frames[joint] = rest
        elif joint in collars or not is_tidy:
            frames[joint] = seen
        elif is_pelvis:
            frames[joint] = _frame(seen[:, 0], _snapped(seen, 12.0)[:, 1])
        else:
            frames[joint] = _snapped(seen, 30.0)
    return frames


def _heaped_trunk(survey: Survey, roles: Roles, spine: list[int]) -> dict[int, np.ndarray]:
    """With no pose to go by, the spine is taken to be straight and the collar bones level."""
    bones = survey.translations[0]
    hips = survey.aim(*roles.of("UpperLeg")[::-1])[0]
    fork = survey.fork(*roles.of("UpperArm"))
    left, right = (bones[survey.between(fork, arm)[0]] for arm in roles.of("UpperArm"))
    shoulders = direction(left - right) if np.abs(left - right).max() > 1e-4 else hips
    frames, up = {}, UP
    for joint in spine:
        onward = [child for child in survey.children[joint] if child in spine] or survey.children[joint][:1]
        bone = bones[onward[0]] if onward else survey.tips.get(joint, up)
        up = direction(bone) if np.abs(bone).max() > 1e-3 else up
        is_pelvis = survey.carries(joint, roles["UpperLeg_L"])
        frames[joint] = _snapped(_frame(hips if is_pelvis else shoulders, up), 45.0)
    for sign, collar, arm in zip((1, -1), roles.of("Shoulder"), roles.of("UpperArm"), strict=True):
        if collar >= 0:
            frames[collar] = _swung(frames[roles["Chest"]][None], sign * LEFT, survey.aim(collar, arm)[:1])[0]
    return frames


def _swung(frames: np.ndarray, bone: np.ndarray, aim: np.ndarray) -> np.ndarray:
    """`frames` turned the shortest way until `bone` lies along `aim`. A half turn is a somersault."""
    start = frames @ bone
    axis = np.cross(start, aim)
    axis = axis + 1e-3 * (frames @ (LEFT if bone[1] else FORWARD)) * ((start * aim).sum(-1)[:, None] < -0.99)
    axis = direction(axis) + (np.abs(axis).max(-1, keepdims=True) < 1e-9) * (frames @ FORWARD)
    return _frame(aim, axis) @ _frame(start, axis).mT @ frames


def _unrolled(
    guide: Survey, when: np.ndarray, limb: list[int], base: np.ndarray, bone: np.ndarray
) -> list[np.ndarray]:
    """The alignments of a limb's two bones if it had left a T-pose with no roll."""
    upper = _swung(base, bone, guide.aim(*limb[:2])[when])
    lower = _swung(upper, bone, guide.aim(*limb[1:])[when])
    return [_seen_from(guide, when, guide.parents[limb[1]], upper), _seen_from(guide, when, limb[1], lower)]


def _limb(
    survey: Survey,
    neutral: Survey,
    limb: list[int],
    expected: list[np.ndarray],
    bone: np.ndarray,
    hinge: np.ndarray,
    rest_stands: bool,
) -> dict[int, np.ndarray]:
    """Each bone's direction is known, and its roll is set by the plane in which the limb bends."""
    top, bend, end = limb
    normals = np.cross(survey.aim(top, bend), survey.aim(bend, end))
    normals = normals * (normals**2).sum(-1, keepdims=True)  # a nearly straight limb has no plane
    frames = {}
    # The last twist joint of the upper bone is the one that holds the hinge.
    for joint, start, stop, guess in ((survey.parents[bend], top, bend, 0), (bend, bend, end, 1)):
        seen = np.einsum("tab,ta->b", survey.rotations[:, joint], normals) / len(normals)
        likely = expected[guess] @ hinge
        if (rest_stands or survey.is_at_rest) and np.linalg.norm(seen) < 0.15:
            # A slight bend the wrong way is a locked knee or an elbow's carrying angle, and not the hinge.
            seen = seen * np.clip(4 * (direction(seen) @ likely - 0.25), 0, 1)
        own_bone = neutral.aim(start, stop)[0] @ neutral.rotations[0, joint]
        frames[joint] = _aligning(bone, hinge, own_bone, seen + _TRUST_IN_REST * likely)
    holder = survey.parents[bend]
    frames[top] = neutral.rotations[0, top].T @ neutral.rotations[0, holder] @ frames[holder]
    return frames


def _hand(survey: Survey, arm: list[int], forearm: np.ndarray, rest: np.ndarray | None) -> np.ndarray:
    """A wrist is straight, on average. In a standing rest pose the palm faces the floor or the thigh."""
    straight = _mean(survey.rotations[:, arm[2]].mT @ survey.rotations[:, arm[1]])
    if rest is not None and _degrees(straight, np.eye(3)) < 85:
        return rest
    frame = _snapped(straight, 40.0) @ forearm
    knuckles = survey.translations[0, survey.children[arm[2]]].sum(0)
    off_axis = np.linalg.norm(np.cross(direction(knuckles), frame[:, 0])) > 0.3
    return straight @ forearm if off_axis else frame


def _foot(
    survey: Survey, roles: Roles, side: str, shin: np.ndarray, rest: Survey | None
) -> tuple[dict[int, np.ndarray], list[float]]:
    """The foot's and toe's alignments, and the ankle's height if the foot is ever seen standing."""
    knee, ankle, toe = roles.of(f"LowerLeg_{side}", f"Foot_{side}", f"Toes_{side}")
    leg_length = roles.leg_length(survey)
    ahead = survey.extremity(ankle, toe, 0.1 * leg_length)
    own_ahead = np.einsum("tab,ta->b", survey.rotations[:, ankle], ahead) / len(ahead)
    heights = survey.points[:, ankle, 1]
    lowest = survey.points[:, roles.of("Foot"), 1].min(1)
    standing = (survey.aim(ankle, knee)[:, 1] > 0.8) & (heights < lowest + 0.03 * leg_length)
    flat = np.flatnonzero(standing)
    if len(flat):
        flat = flat[heights[flat] <= np.quantile(heights[flat], 0.15) + 0.012 * leg_length]

    carried = _snapped(_mean(survey.rotations[:, ankle].mT @ survey.rotations[:, knee]), 15.0) @ shin
    up = _body(rest, roles, "UpperLeg")[0, :, 1] if rest else carried[:, 1]
    if len(flat):
        up = direction(np.median(survey.rotations[flat, ankle, 1], axis=0))
    if (
        np.linalg.norm(np.cross(direction(own_ahead), up)) > 0.4
        and np.linalg.norm(own_ahead) > 0.05 * leg_length
    ):
        frame = _aligning(UP, FORWARD, up, own_ahead)
    elif direction(own_ahead) @ up < -0.9:  # a foot in line with its shin has never been posed
        toes = RIG.offsets[NAMES.index("Toes_L")].double().numpy()
        frame = _aligning(toes, LEFT, own_ahead, carried[:, 0])
    else:
        frame = _aligning(UP, LEFT, up, carried[:, 0])
    frames = {ankle: frame}
    if toe >= 0 and rest and not len(flat):
        frames[toe] = frame
    elif toe >= 0:
        when = flat if len(flat) else np.arange(len(heights))
        frames[toe] = _seen_from(survey, when, toe, survey.rotations[when, ankle] @ frame)
    return frames, [float(np.median(heights[flat]))] if len(flat) else []
