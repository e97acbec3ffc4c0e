"""A user's own word on which joint plays which part: a JSON object such as `{"Foot_L": "ankle.l"}`."""

import json
from collections.abc import Mapping
from pathlib import Path

from locolib.errors import InputError
from locolib.motion.rig import NAMES, joints
from locolib.motion.skeleton import Skeleton

PartMapping = Mapping[str, str | int | None] | str | Path

ESSENTIAL = joints("Hips", "Chest", "UpperArm", "LowerArm", "Hand", "UpperLeg", "LowerLeg", "Foot")


def read_mapping(mapping: PartMapping, skeleton: Skeleton) -> dict[int, int]:
    """The joint's index for each part that is named, or -1 where the mapping says that there is none."""
    entries = mapping if isinstance(mapping, Mapping) else _read_file(Path(mapping))
    unknown = [part for part in entries if part not in NAMES]
    if unknown:
        raise InputError(f"The mapping names a part {unknown[0]!r}, but the parts are {', '.join(NAMES)}.")
    return {NAMES.index(part): _joint(part, joint, skeleton) for part, joint in entries.items()}


def _read_file(path: Path) -> Mapping[str, str | int | None]:
    try:
        entries = json.loads(path.read_bytes())
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not JSON: {error}.") from error
    if not isinstance(entries, dict):
        raise InputError(f'{path} must hold one JSON object, such as {{"Foot_L": "LeftAnkle"}}.')
    return entries


def _joint(part: str, joint: object, skeleton: Skeleton) -> int:
    if joint is None:
        if NAMES.index(part) in ESSENTIAL:
            raise InputError(f"The mapping gives {part} no joint, but a humanoid cannot do without it.")
        return -1
    if type(joint) is int and 0 <= joint < len(skeleton):
        return joint
    found = [index for index, name in enumerate(skeleton.names) if name == joint]
    if not found:
        raise InputError(f"The mapping gives {part} the joint {joint!r}, which this skeleton does not have.")
    if len(found) > 1:
        raise InputError(f"Several joints are named {joint!r}, so give {part} one of the numbers {found}.")
    return found[0]
