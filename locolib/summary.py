"""What locolib makes of a clip, as plain values."""

from statistics import median
from typing import Any

from locolib.motion import rig
from locolib.motion.clip import Clip
from locolib.motion.conventions import describe
from locolib.motion.phase import find_gait
from locolib.motion.retarget import to_rig


def summarize(clip: Clip) -> dict[str, Any]:
    """Sizes, conventions, parts and gait cycles. `cycle_frames` are counted at the clip's own rate."""
    facts = describe(clip)
    cycles = _cycles(clip, facts["calibration_frames"]) if facts["humanoid"] else []
    return {
        "joints": len(clip.skeleton),
        "fps": clip.fps,
        "frames": len(clip),
        "seconds": clip.seconds,
        **facts,
        "gait_cycles": len(cycles),
        "cycle_seconds": median(stop - start for start, stop in cycles) / clip.fps if cycles else None,
        "cycle_frames": cycles,
        "joint_names": list(clip.skeleton.names),
    }


def _cycles(clip: Clip, first: int) -> list[tuple[int, int]]:
    if clip.fps < 5:  # keys this far apart show no steps
        return []
    gait = find_gait(rig.feet(to_rig(clip[first:].resampled(rig.FPS)).positions()))
    stride = clip.fps / rig.FPS
    return [(first + round(start * stride), first + round(stop * stride)) for start, stop in gait.cycles]
