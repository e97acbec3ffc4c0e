"""`locolib info`."""

from json import dumps
from pathlib import Path
from typing import Any

from locolib.cli.options import AS_FOUND, Reading
from locolib.cli.printing import print_table


def info(file: Path, /, *, json: bool = False, reading: Reading = AS_FOUND) -> None:
    """Describe a motion file: joints, rate, length, units, up axis, each joint's part, and gait cycles.

    Example: locolib info walk.bvh --json

    Args:
        file: A .bvh, or an .amc with its .asf beside it.
        json: Print one JSON object, which also lists every joint.
    """
    from locolib.summary import summarize

    facts: dict[str, Any] = {"file": str(file)} | summarize(reading.load(file))
    if json:
        print(dumps(facts, indent=2))
        return
    print_table(_rows(facts))
    if facts["humanoid"]:
        print()
        print_table(
            [("Part", "Joint"), *((part, joint or "(none)") for part, joint in facts["roles"].items())]
        )


def _rows(facts: dict[str, Any]) -> list[tuple[str, ...]]:
    rows: list[tuple[str, ...]] = [
        ("File", facts["file"]),
        ("Joints", str(facts["joints"])),
        ("Rate", f"{facts['fps']:g} fps"),
        ("Length", f"{facts['frames']} frames, {facts['seconds']:.2f} s"),
        ("Units", f"{facts['unit']} ({facts['metres_per_unit']:.4g} m)"),
        ("Up axis", facts["up"]),
        ("Floor", f"{facts['floor']:.4g}, in file units"),
        ("Calibration frame", "frame 0" if facts["calibration_frames"] else "none"),
    ]
    if not facts["humanoid"]:
        return [*rows, ("Humanoid", f"no. {facts['reason']}")]
    pace = f", of {facts['cycle_seconds']:.2f} s each" if facts["gait_cycles"] else ""
    return [
        *rows,
        ("Humanoid", f"yes, with {facts['leg_length']:.2f} m legs"),
        ("Gait cycles", f"{facts['gait_cycles']}{pace}"),
    ]
