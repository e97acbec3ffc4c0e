"""The finished filler's scores, through the same calls that the commands make."""

from collections.abc import Callable, Sequence

import torch
from jaxtyping import Float
from torch import Tensor

from locolib.datasets import Take
from locolib.metrics import gap_ratio, skate
from locolib.motion.clip import Clip
from locolib.motion.rig import FPS
from locolib.transitions import lafan
from locolib.transitions.curves import JOINTS
from locolib.transitions.filler import Filler
from locolib.transitions.inbetweening import inbetween, upsample
from locolib.transitions.rtn import PAST, RTN, super_resolved
from locolib.transitions.rtn_scores import position_error
from locolib.transitions.seams import MARGIN, interpolated
from locolib.transitions.windows import positions_of, thinned

Scores = dict[str, float]


def gap_places(takes: Sequence[Take], gap: int, most: int) -> list[tuple[Clip, int]]:
    """Takes and first frames of gaps, with at least ten frames before each and three after."""
    starts = [
        (take.clip, start) for take in takes for start in range(PAST, len(take.clip) - gap - MARGIN + 1, 20)
    ]
    return thinned(starts, most)


def quality(filled: Float[Tensor, "gap time 21 3"], truth: Float[Tensor, "gap time 21 3"]) -> Scores:
    """Of gaps with three known frames on each side. Skate and jerk are over those of the true frames."""

    def seam_jerk(positions: Tensor) -> Tensor:
        jerk = positions.diff(n=3, dim=1).norm(dim=-1).amax(-1)
        return torch.cat([jerk[:, :MARGIN], jerk[:, -MARGIN:]], 1).amax(1).mean()

    inner = slice(MARGIN - 1, 1 - MARGIN)
    return {
        "gap ratio": float(gap_ratio(filled[:, inner], truth[:, inner])),
        "error (cm)": 100 * float((filled - truth)[:, MARGIN:-MARGIN].norm(dim=-1).mean()),
        "skate": float(skate(filled[:, inner]).mean() / skate(truth[:, inner]).mean()),
        "seam jerk": float(seam_jerk(filled) / seam_jerk(truth)),
    }


def gap_scores(takes: Sequence[Take], gap: int, most: int = 150, filler: Filler | None = None) -> Scores:
    """One gap at a time, with the rest of its take as context."""
    pairs = [
        [
            whole[start - MARGIN : start + gap + MARGIN]
            for whole in (inbetween(clip, (start, start + gap), filler=filler), clip)
        ]
        for clip, start in gap_places(takes, gap, most)
    ]
    return quality(*map(positions_of, zip(*pairs, strict=True)))


def against_rtn(takes: Sequence[Take], rtn: RTN, most: int = 150, filler: Filler | None = None) -> Scores:
    """Position errors in centimetres on the same gaps, with RTN's own context and with the whole take."""
    gap = rtn.size.gap
    places = gap_places(takes, gap, most)
    windows = [clip[start - PAST : start + gap + 2] for clip, start in places]
    truth = positions_of(windows)
    whole = [
        inbetween(clip, (start, start + gap), filler=filler)[start - PAST : start + gap + 2]
        for clip, start in places
    ]
    filled = {
        "RTN, blended": rtn.fill(truth),
        "filler, RTN's 12 frames": positions_of(
            [inbetween(clip, (PAST, PAST + gap), filler=filler) for clip in windows]
        ),
        "filler, whole take": positions_of(whole),
    }
    return {name: position_error(positions, truth) for name, positions in filled.items()}


def rebuilt(clip: Clip, spacing: int, velocities: bool = False, filler: Filler | None = None) -> Clip:
    """A take made again from every `spacing`-th pose, or from it and the next, which gives its velocity."""
    if not velocities:
        return upsample(clip[::spacing], FPS, filler=filler)
    last = (len(clip) - 2) // spacing * spacing
    gaps = [(key + 2, key + spacing) for key in range(0, last, spacing)]
    return inbetween(clip[: last + 2], gaps, filler=filler)[: last + 1]


def key_scores(
    takes: Sequence[Take], spacing: int, velocities: bool = False, filler: Filler | None = None
) -> Scores:
    """Compression counts stored poses, so velocities halve it. Straight lines join the bare keys."""
    clips = [take.clip for take in takes if len(take.clip) > spacing + 1]
    made = [rebuilt(clip, spacing, velocities, filler).positions() for clip in clips]
    return _key_scores(made, [clip.positions() for clip in clips], spacing, 1 + velocities)


def rtn_key_scores(takes: Sequence[Take], rtn: RTN) -> Scores:
    """The paper's super-resolution. Its ten opening frames are free here."""
    truths = [take.clip.positions() for take in takes if len(take.clip) >= PAST + rtn.size.gap + 2]
    made = [super_resolved(rtn, truth)[PAST - 1 :] for truth in truths]
    return _key_scores(made, [truth[PAST - 1 :] for truth in truths], rtn.size.gap + 1, 2)


def _key_scores(made: list[Tensor], truths: list[Tensor], spacing: int, stored: int) -> Scores:
    def spans(motions: list[Tensor]) -> Tensor:
        trimmed = [motion[: len(ours)] for motion, ours in zip(motions, made, strict=True)]
        return torch.cat([motion.unfold(0, spacing + 1, spacing).movedim(-1, 1) for motion in trimmed])

    filled, truth = spans(made), spans(truths)
    straight = truth[:, :1].lerp(
        truth[:, -1:], torch.linspace(0, 1, spacing + 1).view(-1, 1, 1).expand(-1, JOINTS, 3)
    )
    return {
        "compression": spacing / stored,
        "error (cm)": 100 * float((filled - truth)[:, 1:-1].norm(dim=-1).mean()),
        "straight lines (cm)": 100 * float((straight - truth)[:, 1:-1].norm(dim=-1).mean()),
        "gap ratio": float(gap_ratio(filled, truth)),
        "skate": float(skate(filled).mean() / skate(truth).mean()),
    }


def lafan_methods(filler: Filler | None = None) -> dict[str, Callable[[Clip], Clip]]:
    """Each fills a clip of ten past frames, a gap and one target frame."""

    def slerped(clip: Clip) -> Clip:
        frames = torch.arange(len(clip))
        return interpolated(clip, (frames < lafan.PAST) | (frames == len(clip) - 1), frames)

    return {
        "zero velocity": lambda clip: clip.sampled(torch.arange(len(clip)).clamp(max=lafan.PAST - 1).float()),
        "interpolation": slerped,
        "filler": lambda clip: inbetween(clip, (lafan.PAST, len(clip) - 1), filler=filler),
    }
