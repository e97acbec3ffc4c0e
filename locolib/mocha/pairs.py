"""Training pairs for the supervised model: what every character does at each moment of each take.

Nobody captured such pairs, so they are found by context matching within one action label.
"""

import torch
from jaxtyping import Float, Int
from torch import Tensor

from locolib.mocha.bodies import membership
from locolib.mocha.library import Library
from locolib.motion.kinematics import place_joints
from locolib.motion.rig import PARENTS, joints
from locolib.motion.rotations import wrap

REACH = 4  # frames before and after that take part in a match
VELOCITY_FRAMES = 4.0  # a velocity counts as the distance that it covers in this many frames
LEG_WEIGHT = 2.0  # steps must line up, or planted feet would not


def find_pairs(library: Library) -> Float[Tensor, "frame character 190"]:
    """For each frame and character, the mean posture of that character's best matches, in half precision.

    A character who never does an action answers with the source's own posture.
    """
    frames = torch.arange(len(library), device=library.postures.device)
    postures = readings(library.postures, library.first, library.last)
    pairs = postures.half()[:, None].repeat(1, len(library.characters), 1)
    cues = _cues(library)
    nearby = library.around(frames, torch.tensor([-REACH, 0, REACH], device=frames.device))
    for content in range(len(library.contents)):
        groups = [
            frames[(library.content == content) & (library.character == who)] for who in range(pairs.shape[1])
        ]
        found = {who: _context(cues, nearby, group) for who, group in enumerate(groups) if len(group)}
        for source, (queries, source_range) in found.items():
            for target, (keys, target_range) in found.items():
                # A channel matters as far as both characters move it.
                weight = (source_range * target_range).sqrt()
                count = min(max(len(keys) // 300, 2), 12, len(keys))
                for rows in torch.arange(len(queries), device=frames.device).split(4096):
                    distances = torch.cdist((queries[rows] * weight).flatten(1), (keys * weight).flatten(1))
                    best = distances.topk(count, largest=False).indices
                    pairs[groups[source][rows], target] = postures[groups[target][best]].mean(1).half()
    before, after = library.around(frames, torch.tensor([-1, 1], device=frames.device)).T
    for column in pairs.unbind(1):
        column.copy_((column[before] + 2 * column + column[after]) / 4)
    return pairs


def readings(
    postures: Float[Tensor, "frame 21 9"], first: Int[Tensor, " frame"], last: Int[Tensor, " frame"]
) -> Float[Tensor, "frame 190"]:
    """What a character's matrix has to say: the posture, and the vigour of the two seconds around it.

    Vigour is a tenth of the logarithm of the limbs' root-mean-square jerk, in centimetres a frame cubed.
    """
    frames = torch.arange(len(postures), device=postures.device)
    ends = place_joints(PARENTS, torch.eye(3).to(postures).expand(21, 3, 3), postures[..., 6:])
    ends = ends[:, joints("LowerLeg", "Foot", "Hand")]
    squares = ends.diff(n=3, dim=0, append=ends[-1:].expand(3, -1, -1)).square().sum(-1).amax(-1)
    sums = torch.nn.functional.pad(squares.double().cumsum(0), (1, 0))
    start = (frames - 30).maximum(first)
    stop = (frames + 30).minimum(last - 2).maximum(start)
    mean_square = ((sums[stop] - sums[start]) / (stop - start).clamp(min=1)).float()
    return torch.cat([postures.flatten(1), (1e4 * mean_square + 1e-4).log()[:, None] / 20], 1)


def _cues(library: Library) -> Float[Tensor, "frame cue"]:
    """Bones, their velocities and the rate of turn."""
    device = library.postures.device
    weights = 1 + (LEG_WEIGHT - 1) * membership()[4:].sum(0).to(device)
    bones = (library.postures[..., 6:] * weights[:, None]).flatten(1)
    before, after = library.around(
        torch.arange(len(bones), device=device), torch.tensor([-1, 1], device=device)
    ).T
    turn = wrap(library.root.yaw[after] - library.root.yaw[before])
    change = (
        torch.cat([bones[after] - bones[before], turn[:, None]], 1) / (after - before).clamp(min=1)[:, None]
    )
    return torch.cat([bones, VELOCITY_FRAMES * change], 1)


def _context(cues: Tensor, nearby: Tensor, group: Tensor) -> tuple[Tensor, Tensor]:
    """Each cue as a part of its range in this group, and that range.

    Unlike a mean and deviation, a range does not depend on how long a hand stays up.
    """
    ordered = cues[group].sort(0).values
    low, high = ordered[len(group) // 33], ordered[-1 - len(group) // 33]
    span = high - low + 0.01
    return (cues[nearby[group]] - (low + high) / 2) / span, span
