"""Euler angles in degrees, with each joint in its own order. The first axis is the outermost rotation."""

import numpy as np
from jaxtyping import Bool, Float, Int

Array = np.ndarray


def _handedness(orders: Array) -> Array:
    return np.where((orders[:, 1] - orders[:, 0]) % 3 == 1, 1, -1).astype(np.float32)


def to_quaternions(
    angles: Float[Array, "3 joint time"], orders: Int[Array, "joint 3"]
) -> Float[Array, "time joint 4"]:
    """`orders` names each joint's three different axes as 0, 1 and 2."""
    half = angles * (np.pi / 360)
    (c1, c2, c3), (s1, s2, s3), hand = np.cos(half), np.sin(half), _handedness(orders)[:, None]
    cc, ss, sc, cs, signed = c1 * c2, s1 * s2, s1 * c2, c1 * s2, hand * s3
    quaternions, joints = np.empty((len(orders), 4, half.shape[2]), half.dtype), np.arange(len(orders))
    quaternions[joints, orders[:, 0]] = sc * c3 + cs * signed
    quaternions[joints, orders[:, 1]] = cs * c3 - sc * signed
    quaternions[joints, orders[:, 2]] = cc * s3 + hand * ss * c3
    quaternions[:, 3] = cc * c3 - ss * signed
    return quaternions.transpose(2, 0, 1)


def from_quaternions(
    quaternions: Float[Array, "time joint 4"], orders: Int[Array, "joint 3"]
) -> Float[Array, "time joint 3"]:
    """The angles with the middle one within 90 degrees, by half-angle sums (Bernardes and Viollet 2022)."""
    x, y, z = np.moveaxis(np.take_along_axis(quaternions, orders[None], -1), -1, 0)
    w, hand = quaternions[..., 3], _handedness(orders)
    z = z * hand
    plus, minus = np.hypot(w + y, x + z), np.hypot(w - y, x - z)
    half_sum, half_difference = np.arctan2(x + z, w + y), np.arctan2(x - z, w - y)
    # In gimbal lock one of the two is only noise, so it holds its last real value.
    half_sum, half_difference = _held(half_sum, plus > 1e-6), _held(half_difference, minus > 1e-6)
    middle = 2 * np.arctan2(plus, minus) - np.pi / 2
    return _wrapped(
        np.degrees(np.stack([half_sum + half_difference, middle, hand * (half_sum - half_difference)], -1))
    )


def continuous(
    angles: Float[Array, "time joint 3"], fixed: Bool[Array, "time joint"]
) -> Float[Array, "time joint 3"]:
    """The same rotations as curves without jumps. Angles marked `fixed` stay, and the others follow on."""
    other = angles * [1, -1, 1] + 180  # every rotation has this second spelling
    stays, swaps = (np.abs(_wrapped(after[1:] - angles[:-1])).sum(-1) for after in (angles, other))
    swapped = _count_from(fixed, (swaps < stays)[..., None]) % 2 == 1
    angles = np.where(swapped, _wrapped(other), angles)
    return angles - 360 * _count_from(fixed, np.round(np.diff(angles, axis=0) / 360))


def _wrapped(degrees: Array) -> Array:
    return degrees - 360 * np.round(degrees / 360)


def _latest(marked: Array) -> Array:
    """For each frame, the last marked one; before any, the first marked one; with none, frame 0."""
    frames = np.arange(len(marked))[:, None]
    return np.maximum.accumulate(np.where(marked, frames, marked.argmax(0)), axis=0)


def _held(values: Array, real: Array) -> Array:
    return values if real.all() else np.take_along_axis(values * real, _latest(real), 0)


def _count_from(marked: Array, steps: Array) -> Array:
    totals = np.concatenate([np.zeros((1, *steps.shape[1:]), int), steps.cumsum(0)])
    return totals - np.take_along_axis(totals, _latest(marked)[..., None], 0)
