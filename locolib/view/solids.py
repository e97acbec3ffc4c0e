"""Shaded capsules on a depth buffer."""

import numpy as np
from jaxtyping import Float, UInt8


class Solids:
    """Draws into `pixels`. Coordinates are pixels too: x to the right, y down, z away from the viewer."""

    def __init__(self, pixels: UInt8[np.ndarray, "y x 3"], light: Float[np.ndarray, "3"]) -> None:
        self.pixels, self.light = pixels, light.astype(np.float32)
        self.depth = np.full(pixels.shape[:2], np.inf, np.float32)

    def add(self, ends: Float[np.ndarray, "2 4"], colour: tuple[int, ...]) -> None:
        """A capsule between two balls, each given as x, y, z and radius."""
        size = self.depth.shape[::-1]
        left, top = (ends[:, :2] - ends[:, 3:]).min(0).clip(0, size).astype(int)
        right, bottom = (ends[:, :2] + ends[:, 3:] + 1).max(0).clip(0, size).astype(int)
        (x, y, z, radius), (dx, dy, dz, growth) = ends[0].tolist(), (ends[1] - ends[0]).tolist()
        across = np.arange(left, right, dtype=np.float32) - x
        down = np.arange(top, bottom, dtype=np.float32)[:, None] - y

        def ball(along: np.ndarray) -> tuple[np.ndarray, ...]:
            """Each pixel's offset from the ball this far along, its squared height there, and the radius."""
            u, v, r = across - along * dx, down - along * dy, radius + growth * along.clip(0, 1)
            return u, v, r**2 - u**2 - v**2, r

        # The ball that a pixel sees lies towards the capsule's thicker end, and towards its nearer one.
        flat = dx**2 + dy**2 + 1e-3
        along = (across * dx + down * dy) / flat + (radius + growth / 2) * growth / (flat + dz**2)
        along = (along - np.sqrt(ball(along)[2].clip(0)) * dz / (flat * (flat + dz**2)) ** 0.5).clip(0, 1)
        u, v, square, r = ball(along)
        height = np.sqrt(square.clip(0))
        depth, buffer = z + along * dz - height, self.depth[top:bottom, left:right]
        seen = (square > 0) & (depth < buffer)
        buffer[seen] = depth[seen]
        normals = np.stack([u[seen], v[seen], -height[seen]], 1) / r[seen, None]
        lit = 0.62 + 0.36 * (normals @ self.light).clip(-0.2) - 0.2 * normals[:, 2]
        self.pixels[top:bottom, left:right][seen] = np.outer(lit, colour).clip(max=255)
