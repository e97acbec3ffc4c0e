"""Tables of scores, from the checkpoints in their default places."""

from typing import Any

from locolib import datasets
from locolib.transitions import filler_scores, lafan, rtn_scores
from locolib.transitions.filler_validation import gap_ratios, trials
from locolib.transitions.ground import landscape
from locolib.transitions.ground_fitting import patch_library
from locolib.transitions.weights import TERRAIN_RTNS, load_filler, load_rtns
from locolib.transitions.windows import flat_locomotion, positions_of, sets, thinned

LANDSCAPES = {"train": 0, "validation": 1, "test": 2}  # seeds of the generated ground
SPACINGS = (5, 10, 15, 20, 30, 45, 60)  # frames between keys
Table = dict[str, Any]


def _turning_walks() -> list[datasets.Take]:
    return datasets.takes("bandai2", content=("walk-turn-left", "walk-turn-right"), split="test")


def rtn_test() -> Table:
    rtns = load_rtns()
    return {
        name: rtn_scores.compare(rtns, rtn_scores.rtn_windows(takes)) for name, takes in sets("test").items()
    }


def rtn_keys() -> Table:
    return filler_scores.rtn_key_scores(_turning_walks(), load_rtns()["RTN"])


def terrain_test() -> Table:
    """No take of real uneven ground was trained on, so all of them serve as a test."""
    rtns, ground = load_rtns(TERRAIN_RTNS), landscape(LANDSCAPES["test"])
    warped = rtn_scores.on_ground(flat_locomotion("test"), ground)
    table = {"generated": rtn_scores.compare_on_ground(rtns, warped, ground)}
    library = patch_library(ground, 300)
    for content in ("terrain", "climb"):
        windows = positions_of(rtn_scores.rtn_windows(datasets.takes(content=content), 60, most=25))
        table[content] = rtn_scores.compare_on_fitted_ground(rtns, windows, library)
    return table


def filler_gaps() -> Table:
    return {
        f"{name}, {gap}": filler_scores.gap_scores(takes, gap, most=100)
        for name, takes in sets("test").items()
        for gap in (*lafan.GAPS, 90)
    }


def filler_against_rtn() -> Table:
    rtn = load_rtns()["RTN"]
    return {name: filler_scores.against_rtn(takes, rtn, most=100) for name, takes in sets("test").items()}


def filler_lafan() -> Table:
    deviation = lafan.position_deviation(datasets.takes(split="train"))
    return {
        name: lafan.benchmark(filler_scores.lafan_methods(), takes, deviation)
        for name, takes in sets("test").items()
    }


def filler_keys() -> Table:
    turns = _turning_walks()
    return {
        "bare poses": filler_scores.key_scores(turns, 30),
        "with velocities": filler_scores.key_scores(turns, 30, velocities=True),
    }


def filler_compression() -> Table:
    turns = thinned(_turning_walks(), 15)
    return {
        name: [filler_scores.key_scores(turns, spacing, velocities) for spacing in SPACINGS]
        for name, velocities in (("bare poses", False), ("with velocities", True))
    }


def filler_doubt() -> Table:
    """Validation gap ratios of the bare network, as it doubts itself more."""
    checks = trials(sets("validation"), most=100)
    return {f"{doubt:g}": gap_ratios(load_filler(), checks, doubt=doubt) for doubt in (0.0, 0.5, 3.0)}


FILLER_TABLES = (filler_gaps, filler_lafan, filler_keys, filler_compression, filler_doubt)
RTN_TABLES = (rtn_test, rtn_keys, terrain_test, filler_against_rtn)
