"""Draws a panel without a browser, for strips and GIFs."""

import math
from functools import cache

import numpy as np
from jaxtyping import Float
from PIL import Image, ImageColor, ImageDraw

from locolib.view import palette
from locolib.view.scene import FIELD_OF_VIEW, LIGHT, MARGINS, Actor, Panel, Scene
from locolib.view.solids import Solids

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
    image.paste(palette.PAPER, mask=_haze(camera, panel, large))
    solids = Solids(np.array(image), camera.axes @ camera.light)
    for actor, frame in poses:
        screen = camera.project(actor.body.points[frame])
        for capsule in actor.body.capsules:
            x, y, scale = screen[list(capsule[:2])].T
            depth = camera.focal**2 / camera.distance / scale
            tinted = actor.highlight[frame] and capsule.colour == palette.TRUNK
            colour = ImageColor.getrgb(palette.HIGHLIGHT if tinted else capsule.colour)
            solids.add(np.stack([x, y, depth, scale * capsule[2:4]], 1), colour)
    return Image.fromarray(solids.pixels).reduce(_OVERSAMPLING)


def _reach(panel: Panel) -> float:
    return 1.3 * panel.size[1] + 0.5 * panel.size[0]


def _on_floor(panel: Panel, points: np.ndarray) -> np.ndarray:
    lowered = points * (1.0, 0.0, 1.0)
    if panel.ground is not None:
        lowered[..., 1] = panel.ground.under(points)
    return lowered


@cache
def _mix(first: str | _Colour, second: str | _Colour, amount: float) -> _Colour:
    start, end = (ImageColor.getrgb(c) if isinstance(c, str) else c for c in (first, second))
    return tuple(round(a + (b - a) * amount) for a, b in zip(start, end, strict=True))


def _floor(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel) -> None:
    """Tiles that are fixed in the world, so that a sliding foot shows."""
    reach = _reach(panel)
    tile = 2.0 ** round(math.log2(panel.size[1] / (3.5 if panel.ground is None else 12)))
    tile = max(tile, 2.0 ** math.ceil(math.log2(reach / 32)))
    steps = np.arange(-math.ceil(reach / tile), math.ceil(reach / tile) + 1)
    x, z = np.meshgrid(*((steps + round(camera.focus[axis] / tile)) * tile for axis in (0, 2)))
    nodes = _on_floor(panel, np.stack([x, x, z], -1))
    corners = np.stack([nodes[:-1, :-1], nodes[:-1, 1:], nodes[1:, 1:], nodes[1:, :-1]], 2).reshape(-1, 4, 3)
    normals = np.cross(corners[:, 3] - corners[:, 1], corners[:, 2] - corners[:, 0])
    normals /= np.linalg.norm(normals, axis=1, keepdims=True)
    shade = (0.4 * (1 - normals @ camera.light / LIGHT[1]) + 0.5 * np.hypot(*normals.T[::2])).clip(0, 1)
    screen = camera.project(corners)
    for index in np.argsort(screen[..., 2].mean(1)):
        outline = screen[index, [0, 1, 2, 3, 0], :2].ravel().tolist()
        draw.polygon(outline, _mix(palette.FLOOR, palette.MUTED, round(float(shade[index]), 2)))
        draw.line(outline, palette.GRID, _OVERSAMPLING)


def _haze(camera: Camera, panel: Panel, pixels: tuple[int, int]) -> Image.Image:
    """A mask that hides the floor in the distance, and at the sides where other panels meet it."""
    x, y = np.meshgrid(*[np.linspace(-1, 1, 64)] * 2)
    rays = (
        np.stack([x * camera.centre[0], y * camera.centre[1], np.full_like(x, camera.focal)], -1)
        @ camera.axes
    )
    eye = camera.focus - camera.distance * camera.axes[2]
    level = _on_floor(panel, camera.focus + np.outer([0, _reach(panel) / 2], camera.axes[2]))[:, 1].max()
    hits = eye + rays * (level - eye[1]) / np.minimum(rays[..., 1:2], -1e-6)
    far = np.linalg.norm((hits - camera.focus)[..., ::2], axis=-1) / _reach(panel)
    clear = (1.6 - 1.6 * far).clip(0, 1) * (5 - 5 * abs(x)).clip(0, 1)
    return Image.fromarray((255 * (1 - clear)).astype(np.uint8)).resize(pixels, Image.Resampling.BILINEAR)


def _shadow(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel, actor: Actor, frame: int) -> None:
    points = actor.body.points[frame]
    heights = (points - _on_floor(panel, points))[:, 1:2]
    screen = camera.project(_on_floor(panel, points - heights * camera.light / LIGHT[1]))
    flatness = max(abs(camera.axes[2, 1]), 0.3)
    for capsule in actor.body.capsules:
        ends, radii = screen[list(capsule[:2])], np.array(capsule[2:4])
        _flat_capsule(draw, ends[:, :2], radii * ends[:, 2], palette.SHADOW, flatness)


def _contacts(draw: ImageDraw.ImageDraw, camera: Camera, panel: Panel, actor: Actor, frame: int) -> None:
    if actor.contacts is None:
        return
    for joints, planted, colour in zip(
        actor.body.feet, actor.contacts[frame], (palette.LEFT, palette.RIGHT), strict=False
    ):
        for spot in camera.project(_on_floor(panel, actor.body.points[frame, list(joints)][planted])):
            radii = np.full(2, 0.06 * panel.size[1] * spot[2])
            _flat_capsule(draw, np.stack([spot[:2]] * 2), radii, _mix(colour, palette.PAPER, 0.5), 0.35)


def _flat_capsule(
    draw: ImageDraw.ImageDraw,
    ends: np.ndarray,
    radii: np.ndarray,
    colour: str | _Colour,
    flatness: float,
) -> None:
    """The outline of two discs and their hull; `flatness` squashes it to lie on the floor."""
    dx, dy = ends[1] - ends[0]
    angles = math.atan2(dy / flatness, dx) + _HALF_TURNS
    rim = np.stack([np.cos(angles), flatness * np.sin(angles)], -1)
    draw.polygon((ends[:, None] + radii[:, None, None] * rim).ravel().tolist(), colour)
