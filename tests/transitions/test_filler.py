import roma
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

from locolib.datasets import Take
from locolib.motion.rig import mirrored
from locolib.training import Schedule, seeded, train
from locolib.transitions.bank import TICKETS, Bank
from locolib.transitions.context import NEAR, context_at, find_slots
from locolib.transitions.curves import Body, joined, quaternions, to_clip, to_curves
from locolib.transitions.filler import Filler, FillerSize
from locolib.transitions.filler_training import GapSampler, filler_loss
from locolib.transitions.weights import load_filler
from tests.motion.exporters import walk

WALK = walk(120)
TAKES = [Take("walk", "generated", "plain", "walk", "train", WALK)]
PROGRESS = torch.linspace(0, 1, 32)[None]


def context_of(clip, first=40, last=71):
    known = (torch.arange(len(clip)) <= first) | (torch.arange(len(clip)) >= last)
    frames, found = find_slots(known, torch.tensor([[first, last]]), clip.fps)
    return context_at(to_curves(clip)[frames], frames, found, clip.fps)


def filled(context):
    return to_clip(load_filler().fill(context, PROGRESS)[0][0], 30.0)


def test_the_quick_pose_is_the_clips_own():
    with seeded(0):
        curves = joined(torch.randn(5, 3), roma.random_unitquat((5, 21)))
    assert_close(Body().pose(curves), to_clip(curves, 30.0).pose())
    assert_close(Body().pose(Body().mirrored(curves)), mirrored(to_clip(curves, 30.0)).pose())


@given(st.lists(st.booleans(), min_size=80, max_size=80), st.integers(0, 60), st.integers(2, 19))
def test_slots_hold_known_frames_and_near_ones_stop_at_the_first_break(flags, first, length):
    known = torch.tensor(flags)
    known[first : first + length + 1] = False
    known[[first, first + length]] = True
    frames, found = find_slots(known, torch.tensor([[first, first + length]]), 30.0)
    assert known[frames].all()
    for slot, step in enumerate(NEAR):
        assert found[0, 0, slot] == (first >= step and known[first - step : first + 1].all())


def test_the_gap_starts_and_ends_on_its_edges():
    assert_close(filled(context_of(WALK)).positions()[[0, -1]], WALK.positions()[[40, 71]])


def test_turning_moving_or_mirroring_the_context_does_the_same_to_the_gap():
    def changed(clip):
        return mirrored(clip).moved(2.5, (3.0, 0.5, -7.0))

    expected = changed(filled(context_of(WALK))).positions()
    assert_close(filled(context_of(changed(WALK))).positions(), expected, atol=2e-4, rtol=0)


def test_quaternion_signs_and_empty_slots_do_not_matter():
    context = context_of(WALK[35:], 5, 36)
    with seeded(0):
        signs = torch.randn(*context.known.shape, 21, 1).sign()
    curves = joined(context.curves[..., :3], quaternions(context.curves) * signs)
    curves[~context.known] = torch.nan
    assert not context.known.all()
    assert_close(filled(context._replace(curves=curves)).positions(), filled(context).positions())


def test_a_gap_is_filled_alike_alone_and_in_a_padded_batch():
    short, long = context_of(WALK, 40, 46), context_of(WALK)
    both = type(short)(*map(torch.cat, zip(short, long, strict=True)))
    progress = torch.cat([(torch.arange(32)[None] / 6).clamp(max=1), PROGRESS])
    together = load_filler().fill(both, progress)[0]
    alone = load_filler().fill(short, progress[:1, :7])[0]
    assert_close(together[0, :7], alone[0], atol=1e-4, rtol=0)


def test_plain_training_gaps_are_true_frames_at_their_stated_times():
    with seeded(0):
        gaps = GapSampler(Bank(TAKES, 3), variety=0.0)(torch.arange(64))
    # This walk covers 0.75 m a second, so distance tells the time.
    ahead, context = gaps.context.curves[..., 2], gaps.context
    assert_close(((ahead - ahead[..., :1]).abs() / 0.75)[context.known], context.seconds[context.known])
    assert_close((gaps.curves[..., 2] - ahead[:, 0, :1]) / 0.75, gaps.progress * context.duration[:, None])


def test_training_lowers_the_loss():
    sampler = GapSampler(Bank(TAKES, 3), variety=0.2)
    with seeded(0):
        filler, gaps = Filler(FillerSize(32, 1, 8, 8, 8, 32, 1)), sampler(torch.arange(16))
    history = train(
        filler, lambda *_: filler_loss(filler, gaps), TICKETS, Schedule(40, 1, 1e-2, report_every=5)
    )
    assert history.loss[-1] < 0.9 * history.loss[0]
