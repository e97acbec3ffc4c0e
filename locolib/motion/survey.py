"""A look at a few frames of a clip, so that understanding a rig costs the same on a take of any length.

The frames need not follow one another: nothing here uses velocity.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from jaxtyping import Float

from locolib.motion.clip import Clip
from locolib.motion.skeleton import Skeleton

SURVEYED_FRAMES = 160
FRAMES_AT_ONCE = 1024  # of a long take: few enough to stay in the processor's cache


def calibration_frames(clip: Clip) -> int:
    """1 if the clip opens on a pose that is no part of its motion, such as an added T-pose, and else 0."""
    if len(clip) < 4:
        return 0
    opening = clip[:8]
    points = opening.positions()
    size = (points[1] - points[1].mean(0)).norm(dim=-1).max()
    moves, jolts = (points.diff(n=order, dim=0).norm(dim=-1).mean(-1) for order in (1, 2))
    leaps = moves[0] > (2 * moves[1:].max()).maximum(0.06 * size)
    return int(leaps and jolts[0] > 4 * jolts[1:].max())


def picked(clip: Clip, frames: torch.Tensor) -> Clip:
    """The frames that a mask or a list of numbers selects, as one clip."""
    return replace(clip, rotations=clip.rotations[frames], translations=clip.translations[frames])


def pruned(clip: Clip, ends: Sequence[int]) -> tuple[Clip, list[int]]:
    """The clip with only the joints that lead to `ends`, and the numbers that they had."""
    whole, needed = clip.skeleton, set(ends)
    for joint in reversed(range(len(whole))):
        if joint in needed:
            needed.add(whole.parents[joint])
    kept = sorted(needed - {-1})
    parents = tuple(kept.index(whole.parents[joint]) if whole.parents[joint] >= 0 else -1 for joint in kept)
    skeleton = Skeleton(tuple(whole.names[joint] for joint in kept), parents, whole.offsets[kept])
    return Clip(skeleton, clip.rotations[:, kept], clip.translations[:, kept], clip.fps), kept


def positions_of(clip: Clip, wanted: Sequence[int]) -> Float[torch.Tensor, "time wanted 3"]:
    """Some joints' world positions, without the cost of the others."""
    part, kept = pruned(clip, wanted)
    places = [kept.index(joint) for joint in wanted]
    starts = range(0, len(clip), FRAMES_AT_ONCE)
    return torch.cat([part[start : start + FRAMES_AT_ONCE].positions()[:, places] for start in starts])


def direction(vector: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
    """Unit vectors, or zero for a zero vector."""
    return vector / np.maximum(np.linalg.norm(vector, axis=-1, keepdims=True), 1e-12)


class Survey:
    """World poses of evenly spread frames, and the hierarchy's simple facts, in the clip's own units."""

    def __init__(self, clip: Clip) -> None:
        first = calibration_frames(clip)
        frames = torch.linspace(first, len(clip) - 1, min(len(clip) - first, SURVEYED_FRAMES)).round().long()
        self.clip = picked(clip, frames).to("cpu")
        self.skeleton = clip.skeleton
        self.parents = clip.skeleton.parents
        pose = self.clip.pose()
        self.rotations = pose.rotations.detach().double().numpy()
        self.points = pose.positions.detach().double().numpy()
        self.translations = self.clip.translations.detach().double().numpy()
        self.lengths = np.median(np.linalg.norm(self.translations, axis=-1), axis=0)
        self.lengths[np.array(self.parents) < 0] = 0.0
        self.tips = {joint: np.array(tip) for joint, tip in clip.skeleton.tips}
        self.is_at_rest = bool(self.clip.rotations[..., :3].abs().max() < 1e-4)
        self.is_still = bool((self.clip.rotations - self.clip.rotations[0]).abs().max() < 1e-2)
        self.children: list[list[int]] = [[] for _ in self.parents]
        self.lines: list[tuple[int, ...]] = []  # from the root down to each joint
        for joint, parent in enumerate(self.parents):
            self.lines.append((*self.lines[parent], joint) if parent >= 0 else (joint,))
            if parent >= 0:
                self.children[parent].append(joint)

    def fork(self, first: int, second: int) -> int:
        """The deepest joint that carries both, or -1 if none does."""
        shared = [a for a, b in zip(self.lines[first], self.lines[second], strict=False) if a == b]
        return shared[-1] if shared else -1

    def between(self, top: int, bottom: int) -> tuple[int, ...]:
        """The joints after `top` on the way down to `bottom`, which is the last of them."""
        return self.lines[bottom][len(self.lines[top]) :]

    def carries(self, top: int, joint: int) -> bool:
        """Whether `joint` is `top` or hangs from it."""
        depth = len(self.lines[top])
        return self.lines[joint][depth - 1 : depth] == (top,)

    def below(self, top: int) -> list[int]:
        """`top` and all that hangs from it."""
        found = [top]
        for joint in found:
            found.extend(self.children[joint])
        return found

    def distance(self, first: int, second: int) -> float:
        """The mean distance between two joints."""
        apart = self.points[:, first] - self.points[:, second]
        return float(np.sqrt(np.einsum("tx,tx->t", apart, apart)).sum()) / len(apart)

    def middle(self, *joints: int) -> Float[np.ndarray, "time 3"]:
        """The mean position of some joints."""
        return np.add.reduce([self.points[:, joint] for joint in joints]) / len(joints)

    def aim(self, start: int, end: int) -> Float[np.ndarray, "time 3"]:
        """The direction from one joint to another."""
        return direction(self.points[:, end] - self.points[:, start])

    def extremity(self, joint: int, toe: int, least: float) -> Float[np.ndarray, "time 3"]:
        """From a joint to `toe` (-1 for none) or, if that is nearer than `least`, to the end site beyond."""
        last = joint if toe < 0 else toe
        reach = self.points[:, last] - self.points[:, joint]
        if self.distance(joint, last) < least and last in self.tips:
            return reach + self.rotations[:, last] @ self.tips[last]
        return reach
