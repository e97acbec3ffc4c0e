"""Where in its stride a body is, found without labels.

A step is a burst of speed in one foot. The middle of the left foot's swing is phase 0.25 and the right's
0.75, which puts the right foot's strike near 0 and the left's near 0.5. A burst's centre is steadier than
a contact's edge, and it is there in a shuffle, a run, a sidestep and a march on the spot.
"""

from itertools import pairwise
from typing import NamedTuple

import numpy as np
import torch
from jaxtyping import Bool, Float
from torch import Tensor

from locolib.motion.rig import FPS, LEG_LENGTH
from locolib.motion.root import smooth

SHORTEST_SWING = 0.1  # leg lengths
STEP_SECONDS = (0.17, 2.0)
USUAL_STEP_SECONDS = 0.55


class Step(NamedTuple):
    frame: float  # the middle of the swing
    side: int  # 0 left, 1 right


class Gait(NamedTuple):
    """Labels for each frame of a clip."""

    phase: Float[Tensor, " time"]  # cycles, counting up; it keeps its pace through a pause
    standing: Float[Tensor, " time"]  # 1 when both feet rest
    regular: Bool[Tensor, " time"]  # among steps that alternate
    steps: list[Step]
    cycles: list[tuple[int, int]]  # start and stop frames of whole strides, none overlapping


def find_gait(feet: Float[Tensor, "time 2 2 3"], *, fps: float = FPS, leg_length: float = LEG_LENGTH) -> Gait:
    """Label a clip from its ankles and toes ([time, left or right, ankle or toe, xyz], metres)."""
    count = len(feet)
    centres = feet.detach().cpu().mean(-2).permute(1, 2, 0)
    velocity = torch.gradient(smooth(centres, 0.035 * fps), dim=-1)[0] if count > 1 else 0 * centres
    speed = velocity.norm(dim=1) * (fps / leg_length)
    steps = _find_steps((speed[0] - speed[1]).numpy(), fps)
    linked = [
        this.side != after.side and STEP_SECONDS[0] <= (after.frame - this.frame) / fps <= STEP_SECONDS[1]
        for this, after in pairwise(steps)
    ]

    regular = torch.zeros(count, dtype=torch.bool)
    cycles: list[tuple[int, int]] = []
    for index, (this, after) in enumerate(pairwise(steps)):
        if not linked[index]:
            continue
        margin = after.frame - this.frame
        regular[max(0, round(this.frame - margin)) : round(after.frame + margin) + 1] = True
        if index and linked[index - 1]:
            start = round(steps[index - 1].frame)
            if not cycles or start >= cycles[-1][1]:
                cycles.append((start, round(after.frame)))

    reach = round(0.1 * fps)
    fastest = torch.nn.functional.max_pool1d(speed.amax(0)[None], 2 * reach + 1, 1, reach)[0]
    standing = (1.5 - smooth(fastest, 0.1 * fps) / 0.25).clamp(0, 1)
    phase = smooth(torch.from_numpy(_phase(steps, linked, count, fps)), 0.15 * fps)
    return Gait(phase.to(feet), standing.to(feet), regular.to(feet.device), steps, cycles)


def _find_steps(lead: np.ndarray, fps: float) -> list[Step]:
    """The bursts in `lead`, the left foot's speed minus the right's in leg lengths a second."""
    sign = np.sign(lead) * (np.abs(lead) > 0.1)
    edges = [0, *(np.flatnonzero(np.diff(sign)) + 1).tolist(), len(lead)]
    bursts: list[tuple[int, int]] = []
    for start, stop in pairwise(edges):
        if not sign[start] or np.abs(lead[start:stop]).sum() / fps < SHORTEST_SWING / 4:
            continue
        # A marching foot pauses at the top of its lift, which is still one step.
        if bursts and sign[bursts[-1][0]] == sign[start] and start - bursts[-1][1] < 0.25 * fps:
            start = bursts.pop()[0]
        bursts.append((start, stop))

    found = []
    for start, stop in bursts:
        burst = np.abs(lead[start:stop])
        cut_off = max(burst[0] * (start == 0), burst[-1] * (stop == len(lead))) > 0.4 * burst.max()
        if burst.sum() / fps >= SHORTEST_SWING and not cut_off:
            middle = float(np.average(np.arange(start, stop), weights=burst))
            found.append(Step(middle, int(sign[start] < 0)))
    return found


def _phase(steps: list[Step], linked: list[bool], count: int, fps: float) -> np.ndarray:
    gaps = [after.frame - this.frame for this, after in pairwise(steps)]
    paces = [gap for gap, good in zip(gaps, linked, strict=True) if good] or [USUAL_STEP_SECONDS * fps]
    if not steps:
        return np.arange(count) / (2 * paces[0])
    usual = float(np.median(paces))
    values = [0.25 + 0.5 * steps[0].side]
    for (this, after), gap, good in zip(pairwise(steps), gaps, linked, strict=True):
        least = 0.5 if this.side != after.side else 1.0
        values.append(values[-1] + least + (0 if good else max(0, round(gap / (2 * usual) - least))))
    before, beyond = (
        values[0] - count / (2 * np.mean(paces[:2])),
        values[-1] + count / (2 * np.mean(paces[-2:])),
    )
    frames = [steps[0].frame - count, *(step.frame for step in steps), steps[-1].frame + count]
    return np.interp(np.arange(count), frames, [before, *values, beyond])
