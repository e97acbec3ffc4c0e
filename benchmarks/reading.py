"""Times BVH reading beside three other Python readers, on generated files, and records the result.

    pip install --no-deps --target /tmp/peers pybvh upc-pymotion bvhio spatial-transform pyglm
    PYTHONPATH=/tmp/peers OMP_NUM_THREADS=1 python benchmarks/reading.py

Linux only, since memory is read from /proc.
"""

import json
import multiprocessing
import re
import tempfile
import time
from collections.abc import Callable
from importlib.metadata import version
from pathlib import Path

import bvhio
import pybvh
import roma
import torch
from pymotion.io.bvh import BVH

from locolib import results
from locolib.formats.bvh_writer import write_bvh
from locolib.loading import load, read
from locolib.motion.clip import Clip
from locolib.motion.rig import FPS, RIG

READERS: dict[str, Callable[[Path], object]] = {
    "locolib read": read,  # to quaternions, in the file's units
    "locolib load": load,  # and finding the rig's parts, unit, up axis and floor
    "pybvh": pybvh.read_bvh_file,
    "upc-pymotion": lambda path: BVH().load(str(path)),
    "bvhio": lambda path: bvhio.readAsBvh(str(path)),
}
FRAMES = {"small": 300, "10 MB": 15_900, "100 MB": 159_000}
TOO_SLOW = {("bvhio", "100 MB")}  # minutes, and gigabytes


def generated(frames: int) -> bytes:
    """The book's rig swaying, with every channel in use, as a 300-frame loop."""
    torch.manual_seed(0)
    beat = torch.arange(300)[:, None, None] * 2 * torch.pi / FPS
    turns = roma.rotvec_to_unitquat(0.3 * (beat + 6 * torch.rand(len(RIG), 3)).sin())
    text = write_bvh(Clip.from_root(RIG, turns, RIG.offsets[0] + 0.03 * beat[:, 0].sin(), FPS))
    *header, rows = re.split(rb"(Frame Time: .*\n)", text.replace(b"Frames: 300", b"Frames: %d" % frames))
    return b"".join(header) + rows * (frames // 300)


def resident(field: str) -> int:
    return 1024 * int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0])


def measure(reader: str, path: Path, warm_up: Path) -> dict[str, float]:
    """The best processor time of as many runs as fit in two seconds, and the first run's peak memory."""
    READERS[reader](warm_up)
    before, times, peaks = resident("VmRSS"), [], []
    while sum(times) < 2 and len(times) < 50:
        began = time.process_time()
        READERS[reader](path)
        times.append(time.process_time() - began)
        peaks.append(resident("VmHWM"))
    return {"seconds": min(times), "added_memory_over_file": (peaks[0] - before) / path.stat().st_size}


def main() -> None:
    torch.set_num_threads(1)
    files = {}
    with tempfile.TemporaryDirectory() as folder:
        for size, frames in FRAMES.items():
            path = Path(folder, f"{size}.bvh")
            path.write_bytes(generated(frames))
            readers = {}
            for reader in READERS:
                if (reader, size) not in TOO_SLOW:
                    with multiprocessing.get_context("fork").Pool(1) as pool:  # its own peak of memory
                        readers[reader] = pool.apply(measure, (reader, path, Path(folder, "small.bvh")))
            fastest = min(row["seconds"] for name, row in readers.items() if not name.startswith("locolib"))
            for row in readers.values():
                row["speed_over_fastest_peer"] = fastest / row["seconds"]
            files[size] = {"bytes": path.stat().st_size, "frames": frames, "readers": readers}
    versions = {name: version(name) for name in READERS if not name.startswith("locolib")}
    results.record("reading", {"versions": versions, "files": files})
    print(json.dumps(results.recorded("reading"), indent=1))


if __name__ == "__main__":
    main()
