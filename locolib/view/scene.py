"""What to show, independent of what draws it."""

from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from typing import Any

import numpy as np
import torch
from jaxtyping import Bool, Float
from scipy.ndimage import gaussian_filter1d, map_coordinates

from locolib.errors import InputError
from locolib.motion.clip import Clip
from locolib.view.body import Body, body_of

Clips = Clip | Mapping[str, Clip]
Array = np.ndarray | torch.Tensor
Frames = range | Sequence[range] | Array  # ranges of frames, or a mask over them

FIELD_OF_VIEW = 24.0  # degrees, from the top of a panel to its bottom
MARGINS = (1.15, 1.38)  # a panel's least width and height, over its figures'
LIGHT = (0.35, 0.85, 0.4)  # towards the sun, for a camera at an azimuth of 0


@dataclass(frozen=True, eq=False)
class Ground:
    """A height map in metres: `heights[row, column]` stands at `origin + cell * (column, row)` in x and z."""

    heights: Float[Array, "z x"]
    origin: tuple[float, float] = (0.0, 0.0)
    cell: float = 0.1

    def __post_init__(self) -> None:
        object.__setattr__(self, "heights", _numbers(self.heights))

    def under(self, points: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch"]:
        """The height below each point. The map's edge extends for ever."""
        cells = (points[..., [2, 0]] - self.origin[::-1]) / self.cell
        heights = map_coordinates(self.heights, cells.reshape(-1, 2).T, order=1, mode="nearest")
        return heights.reshape(points.shape[:-1])


@dataclass(frozen=True, eq=False)
class Actor:
    """One labelled figure with its overlays."""

    label: str
    body: Body
    fps: float
    contacts: Bool[np.ndarray, "time 2 2"] | None  # left and right ankle and toe
    highlight: Bool[np.ndarray, " time"]


@dataclass(frozen=True, eq=False)
class Panel:
    """Figures on one floor, and the track of the camera that follows them."""

    actors: list[Actor]
    paths: list[Float[np.ndarray, "point 3"]]
    ground: Ground | None
    focus: Float[np.ndarray, "time 3"]  # where the camera looks, at `fps`
    fps: float
    size: tuple[float, float]  # the width and height, in metres, that must stay in view
    facing: float  # radians

    @property
    def label(self) -> str:
        return ", ".join(str(actor.label) for actor in self.actors)

    @property
    def seconds(self) -> float:
        return len(self.focus) / self.fps


@dataclass(frozen=True, eq=False)
class Scene:
    """Clips with their overlays. An overlay is one value for all clips, or a dict by label for some."""

    clips: Clips
    _: KW_ONLY
    paths: Array | Mapping[str, Array] | None = None  # [point, 2] as x and z, or [point, 3]; metres
    contacts: Array | Mapping[str, Array] | None = None  # [time, 2] or [time, 2, 2]; left first
    ground: Ground | Mapping[str, Ground] | None = None
    highlight: Frames | Mapping[str, Frames] | None = None  # frames to tint, such as a filled gap
    together: bool = False  # one floor and one camera for all, and not a panel each
    columns: int | None = None  # the most panels in a row
    azimuth: float = 50.0  # degrees from the figure's first facing: 0 sees its front, 90 its left
    elevation: float = 14.0  # degrees above the horizon
    zoom: float = 1.0
    height: int | None = None  # of a panel, in pixels

    @staticmethod
    def of(shown: "Clips | Scene", **options: Any) -> "Scene":
        return replace(shown, **options) if isinstance(shown, Scene) else Scene(shown, **options)

    def panels(self) -> list[Panel]:
        clips = {"": self.clips} if isinstance(self.clips, Clip) else self.clips
        if not clips or not all(len(clip) for clip in clips.values()):
            raise InputError(
                "There is nothing to show: give at least one clip, each with at least one frame."
            )
        for overlay in (self.paths, self.contacts, self.ground, self.highlight):
            if isinstance(overlay, Mapping) and (unknown := overlay.keys() - clips.keys()):
                raise InputError(f"An overlay is for {sorted(unknown)}, but the clips are {list(clips)}.")
        actors = [self._actor(label, clip) for label, clip in clips.items()]
        groups = [actors] if self.together else [[actor] for actor in actors]
        sizes = np.array([_size(group) for group in groups])
        # Figures share a scale so that they compare, unless that would make one a speck.
        sizes[sizes[:, 1] > 0.4 * sizes[:, 1].max()] = sizes.max(0)
        return [
            self._panel(group, size / self.zoom, float(size[1]))
            for group, size in zip(groups, sizes, strict=True)
        ]

    def _actor(self, label: str, clip: Clip) -> Actor:
        body = body_of(clip)
        contacts = _for(label, self.contacts)
        if contacts is not None:
            contacts = _numbers(contacts) > 0.5
            if contacts.shape not in ((len(clip), 2), (len(clip), 2, 2)):
                raise InputError(
                    f"Contacts must be [{len(clip)}, 2] or [{len(clip)}, 2, 2], not {list(contacts.shape)}."
                )
            contacts = np.broadcast_to(contacts.reshape(len(clip), 2, -1), (len(clip), 2, 2))
        return Actor(label, body, clip.fps, contacts, _mask(_for(label, self.highlight), len(clip)))

    def _panel(self, actors: list[Actor], size: np.ndarray, height: float) -> Panel:
        ground = next((g for actor in actors if (g := _for(actor.label, self.ground)) is not None), None)
        paths = {id(path): path for actor in actors if (path := _for(actor.label, self.paths)) is not None}
        low, high, fps = _bounds(actors)
        focus = (low + high) / 2
        focus[:, 1] = low[:, 1] + 0.5 * height
        draped = [_drape(_numbers(path), ground) for path in paths.values()]
        view = (float(size[0]), float(size[1]))
        return Panel(actors, draped, ground, _steady(focus, 0.4 * fps), fps, view, actors[0].body.facing)


def _for(label: str, overlay: Any) -> Any:
    return overlay.get(label) if isinstance(overlay, Mapping) else overlay


def _numbers(values: Any) -> np.ndarray:
    return torch.as_tensor(values).detach().cpu().float().numpy()


def _mask(frames: Any, length: int) -> np.ndarray:
    if frames is None or isinstance(frames, range):
        return np.isin(np.arange(length), frames or ())
    if all(isinstance(span, range) for span in frames):
        return np.isin(np.arange(length), [frame for span in frames for frame in span])
    if len(frames) != length:
        raise InputError(
            f"A highlight must be ranges of frames or a mask of {length}, not {len(frames)} values."
        )
    return _numbers(frames) > 0.5


def _drape(path: np.ndarray, ground: Ground | None) -> np.ndarray:
    if path.ndim != 2 or path.shape[1] not in (2, 3):
        raise InputError(f"A path must be [point, 2] or [point, 3], not {list(path.shape)}.")
    points = np.stack([path[:, 0], np.zeros(len(path)), path[:, -1]], 1)
    if ground is not None:
        points[:, 1] = ground.under(points)
    return points


def _bounds(actors: list[Actor]) -> tuple[np.ndarray, np.ndarray, float]:
    """The corners of the box around all the figures, at each frame of the longest clip, and its rate."""
    longest = max(actors, key=lambda actor: len(actor.body.points) / actor.fps)
    seconds = np.arange(len(longest.body.points)) / longest.fps
    corners = []
    for actor in actors:
        drawn = actor.body.points[:, actor.body.used_points()]
        frames = (seconds * actor.fps).round().astype(int).clip(max=len(drawn) - 1)
        corners += [drawn.min(1)[frames], drawn.max(1)[frames]]
    return np.min(corners, 0), np.max(corners, 0), longest.fps


def _size(actors: list[Actor]) -> tuple[float, float]:
    low, high, _ = _bounds(actors)
    width, height = np.percentile((high - low)[:, ::2].max(1), 90), np.percentile((high - low)[:, 1], 98)
    radius = max(capsule.start_radius for actor in actors for capsule in actor.body.capsules)
    return float(width + 2 * radius), float(max(height + radius, 0.3 * width if len(actors) == 1 else 0))


def _steady(track: np.ndarray, frames: float) -> np.ndarray:
    """Smooth a track. Its ends continue at their speed, or the camera would lag there."""
    margin = int(4 * frames) + 1
    extended = np.pad(track, ((margin, margin), (0, 0)), mode="reflect", reflect_type="odd")
    return gaussian_filter1d(extended, frames, axis=0)[margin:-margin]
