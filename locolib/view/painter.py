"""Draws a panel without a browser, far things first, for strips and GIFs."""

import math
from itertools import groupby

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageColor, ImageDraw

from locolib.view import palette
from locolib.view.scene import FIELD_OF_VIEW, LIGHT, MARGINS, Actor, Panel, Scene

_OVERSAMPLING = 3  # Pillow draws hard edges
_HALF_TURNS = np.linspace(0.5, 1.5, 13) * np.pi + [[0], [np.pi]]
_Colour = tuple[int, ...]


class Camera:
    """A perspective view of a panel at one moment."""

    def __init__(self, scene: Scene, panel: Panel, seconds: float, pixels: tuple[int, int]) -> None:
        yaw, pitch = panel.facing + math.radians(scene.azimuth), math.radians(scene.elevation)
        ahead, right = (
            np.array([math.sin(yaw), 0, math.cos(yaw)]),
            np.array([math.cos(yaw), 0, -math.sin(yaw)]),
        )
        back = ahead * math.cos(pitch) + (0, math.sin(pitch), 0)
        span = max(MARGINS[1] * panel.size[1], MARGINS[0] * panel.size[0] * pixels[1] / pixels[0])
        self.distance = span / 2 / math.tan(math.radians(FIELD_OF_VIEW / 2))
        self.focus = panel.focus[min(round(seconds * panel.fps), len(panel.focus) - 1)]
        self.axes = np.stack([right, -np.cross(back, right), -back])
        self.light = LIGHT[0] * right + (0, LIGHT[1], 0) + LIGHT[2] * ahead
        self.centre, self.focal = np.array(pixels) / 2, pixels[1] / span * self.distance

    def project(self, points: Float[np.ndarray, "*batch 3"]) -> Float[np.ndarray, "*batch 3"]:
        """Each point's x and y in pixels, and the pixels that a metre covers there."""
        local = (points - self.focus) @ self.axes.T
        scale = self.focal / np.maximum(local[..., 2:] + self.distance, 0.05 * self.distance)
        return np.concatenate([local[..., :2] * scale + self.centre, scale], -1)


def paint(scene: Scene, panel: Panel, seconds: float, pixels: tuple[int, int]) -> Image.Image:
    """A picture of the panel at a moment. A clip that has ended holds its last frame."""
    large = (pixels[0] * _OVERSAMPLING, pixels[1] * _OVERSAMPLING)
    image = Image.new("RGB", large, palette.PAPER)
    draw, camera = ImageDraw.Draw(image), Camera(scene, panel, seconds, large)
    _floor(draw, camera, panel)
    poses = [(actor, min(round(seconds * actor.fps), len(actor.body.points) - 1)) for actor in panel.actors]
    for actor, frame in poses:
        _shadow(draw, camera, panel, actor, frame)
    for path in panel.paths:
        near = np.linalg.norm((path - camera.focus)[:, ::2], axis=1) < _reach(panel)
        screen = camera.project(path)[:, :2]
        for point in np.flatnonzero(near[:-1] | near[1:]):
            draw.line(screen[point : point + 2].ravel().tolist(), palette.PATH, 2 * _OVERSAMPLING)
    for actor, frame in poses:
        _contacts(draw, camera, panel, actor, frame)
    _figures(draw, camera, poses)
    return image.reduce(_OVERSAMPLING)


def _reach(panel: Panel) -> float:
    return 1.3 * panel.size[1] + 0.5 * panel.size[0]


def _on_floor(panel: Panel, points: np.ndarray) -> np.ndarray:
    lowered = points * (1.0, 0.0, 1.0)
    if panel.ground is not None:
        lowered[..., 1] = panel.ground.under(points)
    return lowered


def _mix(first: str | _Colour, second: str | _Colour, amount: float) -> _Colour:
    start, end = (ImageColor.getrgb(c) if isinstance(c, str) else c for c in (first, second))
    return tuple(round(a + (b - a) * amount) for a, b in zip(start, end, strict=True))


def _floor(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel) -> None:
    """Tiles that are fixed in the world, so a sliding foot shows, and that fade with distance."""
    reach = _reach(panel)
    tile = 2.0 ** round(math.log2(panel.size[1] / (3.5 if panel.ground is None else 12)))
    tile = max(tile, 2.0 ** math.ceil(math.log2(reach / 32)))
    steps = np.arange(-math.ceil(reach / tile), math.ceil(reach / tile) + 1)
    x, z = np.meshgrid(*((steps + round(camera.focus[axis] / tile)) * tile for axis in (0, 2)))
    nodes = _on_floor(panel, np.stack([x, x, z], -1))
    corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], 2).reshape(-1, 4, 3)
    fade = np.linalg.norm((corners.mean(1) - camera.focus)[:, ::2], axis=1) / reach
    normals = np.cross(corners[:, 3] - corners[:, 1], corners[:, 2] - corners[:, 0])
    shade = (1 - normals @ camera.light / np.linalg.norm(normals, axis=1) / LIGHT[1]).clip(0, 1)
    screen = camera.project(corners)
    for index in np.argsort(screen[..., 2].mean(1)):
        if fade[index] < 1:
            fill = _mix(_mix(palette.FLOOR, palette.MUTED, shade[index]), palette.PAPER, fade[index] ** 2)
            outline = screen[index, [0, 1, 2, 3, 0], :2].ravel().tolist()
            draw.polygon(outline, fill)
            draw.line(outline, _mix(palette.GRID, palette.PAPER, fade[index] ** 2), _OVERSAMPLING)


def _shadow(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel, actor: Actor, frame: int) -> None:
    points = actor.body.points[frame]
    heights = (points - _on_floor(panel, points))[:, 1:2]
    screen = camera.project(_on_floor(panel, points - heights * camera.light / LIGHT[1]))
    flatness = max(abs(camera.axes[2, 1]), 0.3)
    for capsule in actor.body.capsules:
        ends, radii = screen[list(capsule[:2])], np.array(capsule[2:4])
        _capsule(draw, ends[:, :2], radii * ends[:, 2], palette.SHADOW, flatness)


def _contacts(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel, actor: Actor, frame: int) -> None:
    if actor.contacts is None:
        return
    for joints, planted, colour in zip(
        actor.body.feet, actor.contacts[frame], (palette.LEFT, palette.RIGHT), strict=False
    ):
        for spot in camera.project(_on_floor(panel, actor.body.points[frame, list(joints)][planted])):
            radii = np.full(2, 0.06 * panel.size[1] * spot[2])
            _capsule(draw, np.stack([spot[:2]] * 2), radii, _mix(colour, palette.PAPER, 0.5), 0.35)


def _figures(draw: ImageDraw.ImageDraw, camera: Camera, poses: list[tuple[Actor, int]]) -> None:
    shapes = []
    for actor, frame in poses:
        screen = camera.project(actor.body.points[frame])
        for capsule in actor.body.capsules:
            ends = screen[list(capsule[:2])]
            tinted = actor.highlight[frame] and capsule.colour == palette.TRUNK
            shapes.append(
                (ends, np.array(capsule[2:4]) * ends[:, 2], palette.HIGHLIGHT if tinted else capsule.colour)
            )
    shapes.sort(key=lambda shape: shape[0][:, 2].sum())
    # Neighbours of one colour are shaded together, so that they merge into one solid.
    for colour, group in groupby(shapes, key=lambda shape: shape[2]):
        members = list(group)
        for inset, tone in (
            (0.0, _mix(colour, palette.INK, 0.28)),
            (0.16, colour),
            (0.55, _mix(colour, palette.PAPER, 0.16)),
        ):
            for ends, radii, _ in members:
                _capsule(
                    draw, ends[:, :2] + inset * radii[:, None] * (0.55, -0.55), radii * (1 - inset), tone
                )


def _capsule(
    draw: ImageDraw.ImageDraw,
    ends: np.ndarray,
    radii: np.ndarray,
    colour: str | _Colour,
    flatness: float = 1.0,
) -> None:
    """The outline of two discs and their hull; `flatness` squashes it to lie on the floor."""
    dx, dy = ends[1] - ends[0]
    angles = math.atan2(dy / flatness, dx) + _HALF_TURNS
    rim = np.stack([np.cos(angles), flatness * np.sin(angles)], -1)
    draw.polygon((ends[:, None] + radii[:, None, None] * rim).ravel().tolist(), colour)
