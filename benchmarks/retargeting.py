"""Retargets every BVH file in a folder to the book's rig and back, times long takes, and records the result.

    python benchmarks/retargeting.py FOLDER

The walk that goes onto each rig is a real test take, so run `locolib data fetch` first.
"""

import json
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import torch

import locolib
from locolib import examples, metrics, results
from locolib.motion.clip import Clip
from locolib.motion.conventions import calibration_frames
from locolib.motion.retarget import retarget, to_rig
from locolib.motion.stand_ins import humanoid, perform

LONG_TAKE = 54_000  # frames: half an hour


def compare(source: Clip, move: Callable[..., Clip]) -> dict[str, float]:
    before, after, unplanted = map(metrics.measurable, (source, move(source), move(source, plant=False)))
    return {
        "limb_degrees": float((metrics.limb_angles(after) - metrics.limb_angles(before)).abs().mean()),
        "added_skate": float(metrics.skate(after) - metrics.skate(before)),
        "added_skate_unplanted": float(metrics.skate(unplanted) - metrics.skate(before)),
        "jerk_ratio": float(metrics.jerk(after) / metrics.jerk(before)),
    }


def accuracy(folder: Path, walk: Clip) -> dict[str, Any]:
    files, refused = {}, []
    for path in sorted(folder.glob("*.bvh")):
        clip = locolib.load(path)
        try:
            files[path.stem] = {
                "to": compare(clip[calibration_frames(clip) :], to_rig),
                "onto": compare(walk, partial(retarget, onto=clip)),
            }
        except locolib.InputError:
            refused.append(path.stem)
    return {"files": files, "refused": refused}


def frames_a_second(move: Callable[[Clip], Clip], clip: Clip) -> int:
    """The best of three runs, in processor time, with calibration and foot planting."""
    repeats = LONG_TAKE // len(clip) + 1
    rotations, translations = (part.repeat(repeats, 1, 1) for part in (clip.rotations, clip.translations))
    long_take = replace(clip, rotations=rotations, translations=translations)[:LONG_TAKE]
    times = []
    for _ in range(3):
        began = time.process_time()
        move(long_take)
        times.append(time.process_time() - began)
    return round(LONG_TAKE / min(times))


def speed(walk: Clip) -> dict[str, dict[str, int]]:
    rigs = [perform(walk, humanoid()), perform(walk, humanoid(spine=5, twist=True, fingers=True), "A")]
    return {
        f"{len(rig.skeleton)} joints": {
            "to": frames_a_second(to_rig, rig),
            "onto": frames_a_second(partial(retarget, onto=rig), walk),
            "between": frames_a_second(partial(retarget, onto=rig), rigs[0]),
        }
        for rig in rigs
    }


def main() -> None:
    if len(sys.argv) != 2 or not any(Path(sys.argv[1]).glob("*.bvh")):
        sys.exit(__doc__)
    torch.set_num_threads(1)
    warnings.simplefilter("ignore")
    walk = examples.take("normal", "walk-turn-left")
    result = accuracy(Path(sys.argv[1]), walk) | {"frames_a_second": speed(walk)}
    results.record("retargeting", result)
    print(json.dumps(results.recorded("retargeting"), indent=1))


if __name__ == "__main__":
    main()
