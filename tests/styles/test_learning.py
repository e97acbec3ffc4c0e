"""Few-shot learning, from generated motion that is changed until no built-in style looks like it."""

from dataclasses import replace

import pytest
import roma
import safetensors.torch
import torch
from torch.testing import assert_close

import locolib
from locolib import InputError, checkpoints
from locolib.cli import main
from locolib.metrics import limb_angles, mean_speed, skate, total_turn
from locolib.motion.footlock import place_feet
from locolib.motion.phase import find_gait
from locolib.motion.rig import feet, joints, mirrored
from locolib.styles import style_file
from locolib.styles.example import find_example
from locolib.styles.learning import Fitting, fit_style, prepare_lesson
from locolib.styles.model import load_model
from locolib.training import Schedule

BRIEF = Fitting(Schedule(5, 8), rehearsals=2)


def bent(clip, joint, rotvec):
    rotations, index = clip.rotations.clone(), joints(joint)[0]
    rotations[:, index] = roma.quat_product(
        roma.rotvec_to_unitquat(torch.tensor(rotvec)).expand(len(clip), 4), rotations[:, index]
    )
    return replace(clip, rotations=rotations)


@pytest.fixture(scope="module")
def plain():
    return locolib.walk(seconds=3)


@pytest.fixture(scope="module")
def odd(plain):
    """One arm held out, and the left knee lifted high."""
    ankles = feet(plain.positions())[:, :, 0].clone()
    ankles[:, 0, 1] += 1.0 * (ankles[:, 0, 1] - ankles[:, 0, 1].min() - 0.03).relu()
    return bent(place_feet(plain, ankles), "UpperArm_R", [-1.3, 0.0, 0.0])


@pytest.fixture(scope="module")
def learned(odd, tmp_path_factory):
    folder = tmp_path_factory.mktemp("style")
    odd.save(folder / "odd.bvh")
    before = load_model().identity
    assert main(["learn", str(folder / "odd.bvh"), "-o", str(folder / "odd.safetensors")]) == 0
    assert load_model().identity == before
    return folder / "odd.safetensors"


def test_a_straight_example_gives_a_style_that_turns_and_keeps_its_sides(odd, learned):
    positions, example = locolib.walk(learned, turn=-30, seconds=4).positions(), odd.positions()
    assert float(total_turn(positions)) == pytest.approx(-120, rel=0.1)
    assert_close(limb_angles(positions).mean(0), limb_angles(example).mean(0), atol=4, rtol=0)
    assert_close(feet(positions)[:, :, 0, 1].amax(0), feet(example)[:, :, 0, 1].amax(0), atol=0.03, rtol=0)
    assert skate(positions) < 0.04
    assert learned.stat().st_size <= 66_000


def test_only_an_even_gait_is_mirrored(plain, odd):
    assert [prepare_lesson([clip], load_model(), 0).mirrored for clip in (plain, odd, mirrored(odd))] == [
        True,
        False,
        False,
    ]


def test_the_same_seed_gives_the_same_file_and_saving_changes_nothing(plain, tmp_path):
    styles = [fit_style([plain], "a", load_model(), BRIEF, seed=seed) for seed in (0, 0, 1)]
    for index, style in enumerate(styles):
        style.save(tmp_path / f"{index}.safetensors")
    first, again, other = ((tmp_path / f"{index}.safetensors").read_bytes() for index in range(3))
    assert first == again != other
    opened = style_file.load_style(tmp_path / "0.safetensors", load_model())
    assert_close(opened.adapters.state_dict(), styles[0].adapters.state_dict(), atol=0, rtol=0)
    assert_close(opened.examples[0].positions(), plain.positions(), atol=2e-3, rtol=0)


def on_the_spot(clip):
    translations = clip.translations.clone()
    translations[:, 0, 2] -= torch.linspace(
        0, float(translations[-1, 0, 2] - translations[0, 0, 2]), len(clip)
    )
    return replace(clip, translations=translations)


@pytest.mark.parametrize(
    "change",
    [
        lambda c: c[:34],
        lambda c: c[10:36],
        on_the_spot,
        lambda c: on_the_spot(c)[:34],
        lambda c: c.resampled(120.0).moved(2.0),
    ],
)
def test_one_cycle_one_step_and_a_treadmill_give_the_same_gait(plain, change):
    example = find_example(change(plain)).positions()
    assert float(mean_speed(example)) == pytest.approx(float(mean_speed(plain.positions())), rel=0.1)
    start, stop = find_gait(feet(example)).cycles[0]
    assert stop - start == pytest.approx(33, abs=3)


def test_the_walk_is_found_between_standing_and_going_backward():
    cues = [locolib.Cue(2, speed=1.1), locolib.Cue(7, speed=0.7, heading=180, facing=180)]
    example = find_example(locolib.walk(speed=0, cues=cues, seconds=11)).positions()
    assert float(mean_speed(example)) == pytest.approx(1.1, rel=0.1) and len(example) > 90


@pytest.mark.parametrize(
    ("options", "reason"),
    [({"speed": 0}, "left and right steps"), ({"facing": 180}, "backward"), ({"seconds": 0.1}, "one step")],
)
def test_a_clip_with_no_forward_gait_is_refused_with_the_reason(options, reason):
    with pytest.raises(InputError, match=reason):
        locolib.learn_style(locolib.walk(**{"seconds": 3, **options}))


def test_truncated_foreign_newer_and_damaged_files_are_named_as_such(learned, tmp_path):
    tensors, info = checkpoints.load(learned, "style")
    path = tmp_path / "bad.safetensors"
    writers = {
        "cut short": lambda: path.write_bytes(learned.read_bytes()[:20_000]),
        "not a style made by": lambda: safetensors.torch.save_file(tensors, path),
        "holds a locolib character": lambda: checkpoints.save(path, "character", tensors, info),
        "newer": lambda: checkpoints.save(path, "style", tensors, info, version=2),
        "wrong size": lambda: checkpoints.save(path, "style", tensors | {"adapter.up": torch.zeros(3)}, info),
    }
    for cause, write in writers.items():
        write()
        with pytest.raises(InputError, match=cause):
            locolib.walk(path)


def test_a_file_from_another_network_is_learned_again_from_its_example(plain, odd, learned, tmp_path):
    tensors, info = checkpoints.load(learned, "style")
    foreign = {
        name: torch.ones(2) if name.startswith("adapter") else tensor for name, tensor in tensors.items()
    }
    checkpoints.save(tmp_path / "old.safetensors", "style", foreign, info | {"network": "other"})
    with pytest.warns(UserWarning, match="learned again"):
        positions = locolib.walk(tmp_path / "old.safetensors", seconds=10).positions()
    wanted = limb_angles(odd.positions()).mean(0)
    error, unlearned = ((limb_angles(each).mean(0) - wanted).abs() for each in (positions, plain.positions()))
    assert error.mean() < 4 and error.max() < unlearned.max() / 5
