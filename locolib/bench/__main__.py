"""One measurement in a process of its own, printed as JSON for `locolib.bench.suite`."""

import json
import sys
import time
from statistics import median

from locolib.bench.features import FEATURES, write_inputs

_PATIENCE = 1.0  # seconds; a call is repeated until it has taken this long


def _call(name: str, scale: str, kind: str) -> float:
    """CPU seconds of a call once its modules and weights are loaded, which a small call sees to."""
    prepare = getattr(FEATURES[name], kind)
    prepare(1)()
    job, times = prepare(int(scale)), list[float]()
    while sum(times) < _PATIENCE and len(times) < 5:
        began = time.process_time()
        job()
        times.append(time.process_time() - began)
    return median(times)


if __name__ == "__main__":
    task, *arguments = sys.argv[1:]
    if task == "inputs":
        write_inputs()
    elif task == "call":
        print(json.dumps(_call(*arguments)))
    else:
        from locolib.bench import steps

        print(json.dumps(getattr(steps, task)()))
