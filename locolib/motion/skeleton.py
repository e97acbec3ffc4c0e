"""A hierarchy of joints."""

from dataclasses import dataclass

from jaxtyping import Float
from torch import Tensor


@dataclass(frozen=True)
class Spelling:
    """How a file spelled a skeleton, so that writing gives it back the same way.

    A point `p` of the file stands at `unit * axes @ p - (0, floor, 0)` in our world. Joint frames are
    turned by `axes` too, so a file's rotation `R` becomes `axes @ R @ axes.T`.
    """

    channels: tuple[tuple[str, ...], ...]  # each joint's BVH channels, such as ("Zrotation", ...)
    unit: float = 0.01  # metres per file unit
    axes: tuple[tuple[float, ...], ...] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    floor: float = 0.0  # metres


@dataclass(frozen=True, eq=False)
class Skeleton:
    """Joints, each after its parent. The root's parent is -1."""

    names: tuple[str, ...]
    parents: tuple[int, ...]
    offsets: Float[Tensor, "joint 3"]  # metres from the parent, at rest
    tips: tuple[tuple[int, tuple[float, float, float]], ...] = ()  # end sites: a joint and an offset
    spelling: Spelling | None = None  # None for a skeleton that came from no file
    roles: tuple[int, ...] | None = None  # the joint that plays each part of the book's rig, once known

    def __post_init__(self) -> None:
        assert len(self.names) == len(self.parents) == len(self.offsets)
        assert all(parent < joint for joint, parent in enumerate(self.parents))

    def __len__(self) -> int:
        return len(self.names)
