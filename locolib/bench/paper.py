"""The baseline for walking: the paper's network alone, in NumPy, with its weights blended each frame."""

from itertools import pairwise

import numpy as np
from jaxtyping import Float

PUBLISHED = (234, 512, 512, 400)


class PaperNetwork:
    """Random weights, which take as long as trained ones. Each blend is a single BLAS call."""

    def __init__(self, sizes: tuple[int, ...] = PUBLISHED) -> None:
        draw = np.random.default_rng(0).standard_normal
        self.layers = [
            (draw((4, inputs, outputs), np.float32) / inputs**0.5, draw((4, outputs), np.float32))
            for inputs, outputs in pairwise(sizes)
        ]

    def __call__(self, x: Float[np.ndarray, " inputs"], phase: float) -> Float[np.ndarray, " outputs"]:
        segment, t = divmod(4 * phase, 1.0)
        around = [((2 - t) * t - 1) * t, (3 * t - 5) * t * t + 2, ((4 - 3 * t) * t + 1) * t, (t - 1) * t * t]
        blend = np.array([around[(point + 1 - int(segment)) % 4] / 2 for point in range(4)], np.float32)
        for index, (weights, biases) in enumerate(self.layers):
            x = np.where(x > 0, x, np.expm1(np.minimum(x, 0))) if index else x
            x = x @ (blend @ weights.reshape(4, -1)).reshape(weights.shape[1:]) + blend @ biases
        return x
