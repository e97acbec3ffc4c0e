"""RTN's measures, on windows of 10 past frames, a gap, a target frame and one more."""

from collections.abc import Mapping, Sequence

import torch
from jaxtyping import Bool, Float
from torch import Tensor

from locolib.datasets import Take
from locolib.motion.clip import Clip
from locolib.motion.contacts import detect_contacts
from locolib.motion.rig import FPS, PARENTS, feet
from locolib.training import seeded
from locolib.transitions.ground import Ground, sole_heights
from locolib.transitions.ground_fitting import fit_ground
from locolib.transitions.rtn import PAST, RTN
from locolib.transitions.rtn_training import spun
from locolib.transitions.windows import cut, positions_of, thinned

Windows = Float[Tensor, "window time 21 3"]
Scores = dict[str, float]
_GAP = slice(PAST, -2)


def rtn_windows(takes: Sequence[Take], gap: int = 30, most: int = 1000) -> list[Clip]:
    return thinned(cut(takes, PAST + gap + 2, 20), most)


def interpolated(windows: Sequence[Clip]) -> Windows:
    """A straight root and slerped rotations."""
    last = len(windows[0]) - 2
    amounts = torch.linspace(0, 1, last - PAST + 2)[1:-1]
    filled = positions_of(windows).clone()
    filled[:, _GAP] = positions_of(
        [clip[PAST - 1 : last + 1 : last - PAST + 1].sampled(amounts) for clip in windows]
    )
    return filled


def held(windows: Windows) -> Windows:
    """Zero velocity: the last past frame, repeated."""
    filled = windows.clone()
    filled[:, PAST:-1] = windows[:, PAST - 1 : PAST]
    return filled


def position_error(filled: Windows, truth: Windows) -> float:
    """Mean distance of the gap's joints from the truth, in centimetres."""
    return 100 * float((filled - truth)[:, _GAP].norm(dim=-1).mean())


def _planted(windows: Windows, level_ground: bool = False) -> Bool[Tensor, "window gap 2 2"]:
    return detect_contacts(feet(windows[:, :-1]), level_ground=level_ground)[:, PAST:-1]


def scores(filled: Windows, truth: Windows) -> Scores:
    def bones(windows: Tensor) -> Tensor:
        return (windows[:, _GAP, 1:] - windows[:, _GAP, PARENTS[1:]]).norm(dim=-1)

    return {
        "position (cm)": position_error(filled, truth),
        "velocity (cm/s)": 100
        * FPS
        * float((filled - truth)[:, PAST - 1 : -1].diff(dim=1).norm(dim=-1).mean()),
        "contacts right (%)": 100 * float((_planted(filled, True) == _planted(truth, True)).float().mean()),
        "miss at target (cm)": 100 * float((filled - truth)[:, -2].norm(dim=-1).mean()),
        "bone stretch (cm)": 100 * float((bones(filled) - bones(truth)).abs().mean()),
    }


def compare(rtns: Mapping[str, RTN], windows: Sequence[Clip], device: str = "cpu") -> dict[str, Scores]:
    """Both baselines, and each network before and after the blend."""
    truth = positions_of(windows).to(device)
    rows = {"zero velocity": held(truth), "interpolation": interpolated(windows).to(device)}
    for name, rtn in rtns.items():
        rows |= {name: rtn.fill(truth, blend=False), f"{name}, blended": rtn.fill(truth)}
    return {name: scores(filled, truth) for name, filled in rows.items()}


def on_ground(takes: Sequence[Take], ground: Ground, gap: int = 60, most: int = 300) -> Windows:
    """Windows of flat takes, always warped onto the same places of `ground`."""
    with seeded(0):
        return spun(positions_of(rtn_windows(takes, gap, most)), ground)


def ground_scores(filled: Windows, truth: Windows, ground: Ground) -> Scores:
    """Penetration is the deepest heel or toe of each frame. Floating is how high the lowest one is, in frames
    where the true take has a foot planted."""
    lowest = sole_heights(filled[:, _GAP], ground).amin((-2, -1))
    standing = _planted(truth).flatten(-2).any(-1)
    return {
        "position (cm)": position_error(filled, truth),
        "height (cm)": 100 * float((filled - truth)[:, _GAP, :, 1].abs().mean()),
        "penetration (cm)": 100 * float((-lowest).clamp(min=0).mean()),
        "floating (cm)": 100 * float((lowest.clamp(min=0) * standing).sum() / standing.sum().clamp(min=1)),
    }


def compare_on_ground(rtns: Mapping[str, RTN], truth: Windows, ground: Ground) -> dict[str, Scores]:
    rows = {name: rtn.fill(truth, ground) for name, rtn in rtns.items()} | {"true frames": truth}
    return {name: ground_scores(filled, truth, ground) for name, filled in rows.items()}


def compare_on_fitted_ground(
    rtns: Mapping[str, RTN], windows: Windows, library: Float[Tensor, "patch 128 128"]
) -> dict[str, Scores]:
    """Each window on the ground that fits it best, which gives away where its feet really land."""
    tables = [
        compare_on_ground(rtns, window[None], fit_ground(window, library, keep=1)[0]) for window in windows
    ]
    return {
        name: {column: sum(table[name][column] for table in tables) / len(tables) for column in row}
        for name, row in tables[0].items()
    }
