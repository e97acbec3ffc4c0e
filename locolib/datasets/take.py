"""One recording, with its labels."""

from dataclasses import dataclass

from locolib.motion.clip import Clip
from locolib.motion.rig import FPS


@dataclass(frozen=True)
class Take:
    name: str
    source: str
    style: str
    content: str
    split: str  # train, validation or test
    clip: Clip  # on the book's rig at 30 fps


def prepared(clip: Clip) -> Clip:
    """A loaded clip as the networks take it: no calibration frame, 30 fps, the book's rig."""
    from locolib.motion.conventions import calibration_frames
    from locolib.motion.retarget import to_rig

    return to_rig(clip[calibration_frames(clip) :].resampled(FPS))
