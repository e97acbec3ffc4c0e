"""Timing that holds up on a busy machine."""

import time
from collections.abc import Callable, Mapping
from statistics import median

Job = Callable[[], object]


def side_by_side(
    jobs: Mapping[str, Job], rounds: int = 9, clock: Callable[[], float] = time.process_time
) -> dict[str, float]:
    """Each job's median seconds. The jobs take turns, so all meet the same load; a first round is dropped."""
    seconds: dict[str, list[float]] = {name: [] for name in jobs}
    for _ in range(rounds + 1):
        for name, job in jobs.items():
            began = clock()
            job()
            seconds[name].append(clock() - began)
    return {name: median(times[1:]) for name, times in seconds.items()}


def per_frame(jobs: Mapping[str, tuple[Job, int]], rounds: int = 9) -> dict[str, float]:
    """CPU microseconds a frame, for jobs that each make a stated number of frames."""
    seconds = side_by_side({name: job for name, (job, _) in jobs.items()}, rounds)
    return {name: 1e6 * seconds[name] / frames for name, (_, frames) in jobs.items()}


def repeated(frame: Job, count: int) -> tuple[Job, int]:
    return lambda: [frame() for _ in range(count)], count
