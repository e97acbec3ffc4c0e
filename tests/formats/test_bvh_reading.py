import random
import re
import warnings

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.testing import assert_close

import locolib
from locolib.errors import InputError
from locolib.formats import limits
from locolib.formats.text import FileWarning
from tests.formats.samples import ARM, parse, random_bvh, reference_positions

HEAD, ROWS = ARM.split("0.04\n")
HEAD += "0.04\n"


def test_an_arm_worked_by_hand():
    clip = parse(ARM)
    assert clip.skeleton.names == ("Base", "Upper arm", "Hand")
    assert clip.skeleton.tips == ((2, (0, 2, 0)),)
    assert clip.fps == 25
    # The root's channels replace its OFFSET. It turns Y to -X, and the arm turns back.
    assert_close(clip.positions()[1], torch.tensor([[1.5, -2.5, 3], [-9, -2.5, 1.5], [-9, 17.5, 1.5]]))


@given(st.integers(0, 10**6))
def test_any_hierarchy_matches_an_obvious_reader(seed):
    text = random_bvh(seed)
    np.testing.assert_allclose(parse(text).positions(), reference_positions(text), atol=3e-3)


def test_a_take_of_many_blocks_keeps_every_row_and_blames_the_right_line():
    text = random_bvh(0, frames=3000)
    assert len(text) > 6e5
    np.testing.assert_allclose(parse(text).positions(), reference_positions(text), atol=0.05, rtol=1e-4)
    lines = text.splitlines()
    lines[2899] += " 1"
    with pytest.raises(InputError, match="line 2900: the row has more"):
        parse("\n".join(lines))


SAVED_AS = {
    "crlf": ARM.replace("\n", "\r\n"),
    "cr": ARM.replace("\n", "\r"),
    "crlf twice over": ARM.replace("\n", "\r\r\n"),
    "byte-order mark": "\ufeff" + ARM,
    "blank rows": "\n" + ARM.replace("\n", "\n \t\n\n"),
    "tabs": re.sub(" (?!arm)", "\t", ARM),
    "padding": HEAD + ROWS.replace(" ", "   ").replace("\n", " \n "),
    "no last newline": ARM.rstrip(),
    "end-of-file mark": ARM + "\x1a",
    "braces on the same line": re.sub(r"\s*([{}])", r" \1", ARM),
    "braces with no space": re.sub(r"\s*([{}])", r"\1", ARM),
    "hierarchy on one line": " ".join(HEAD.split()) + "\n" + ROWS,
    "lower case": re.sub(r"[A-Z]{4,}|End Site|Frame|Time|[XYZ]", lambda word: word[0].lower(), ARM),
    "run together at a minus": ARM.replace(" -", "-"),
    "decimal commas": ARM.replace(".", ","),
    "bare points and plus signs": HEAD + ROWS.replace(".0 ", ". ").replace("0.5", "+.5"),
    "a comment on top": "# exported\n" + ARM,
}


@pytest.mark.parametrize("text", SAVED_AS.values(), ids=SAVED_AS)
def test_a_file_as_people_save_it_gives_the_clean_poses(text):
    with warnings.catch_warnings(action="error"):
        clip, clean = parse(text), parse(ARM)
    assert (clip.skeleton.names, clip.skeleton.tips, clip.fps) == (
        clean.skeleton.names,
        clean.skeleton.tips,
        25,
    )
    assert torch.equal(clip.positions(), clean.positions())


@pytest.mark.parametrize("count", ["0", "2", "99999999999999999999", "-1", ""])
def test_the_rows_count_whatever_frames_says(count):
    with pytest.warns(FileWarning, match="but has 3 rows"):
        assert len(parse(ARM.replace("Frames: 3", f"Frames: {count}"))) == 3


def test_a_rig_with_no_frames_gives_its_rest_pose():
    with pytest.warns(FileWarning, match="rest pose"):
        clip = parse(HEAD.replace("Frames: 3", "Frames: 0"))
    assert clip.positions()[:, 2].tolist() == [[5, 35.5, 3.5]]


@pytest.mark.parametrize(
    ("seconds", "fps"),
    [("0.0333", 30), (".0083333", 120), ("0.041667", 24), ("0.033367", 29.97), ("0.08", 12.5), ("2", 0.5)],
)
def test_a_rounded_frame_time_means_the_whole_rate(seconds, fps):
    assert parse(ARM.replace("0.04", seconds)).fps == pytest.approx(fps, rel=2e-5)


REFUSED = {
    "line 1: the file is empty": " \n",
    "line 1: the file is UTF-16": ARM.encode("utf-16"),
    "line 1: this is not a BVH": "x,z\n1,2\n",
    "line 25: the row is cut short, with 8 of its 9": ARM.replace(" -90.0", ""),
    "line 26: the row is cut short": ARM[:-12],
    "line 24: the row is cut short": ARM.replace(" 0.0\n1.5", "\n0.0 1.5"),
    "line 25: 'NaN' is not a finite": ARM.replace("90.0", "NaN"),
    "line 26: '-inf' is not a finite": ARM.replace("-40.0", "-inf"),
    "line 26: '1e999' is not a finite": ARM.replace("50.0", "1e999"),
    "line 26: '1e39' is past the limit": ARM.replace("50.0", "1e39"),
    "line 26: 'true' is not a number": ARM.replace("50.0", "true"),
    "line 26: '-1.#IND' is not a number": ARM.replace("50.0", "-1.#IND"),
    "line 12: 'nan' is not a finite": ARM.replace("0 20 0", "0 nan 0"),
    "line 12: an OFFSET needs three": ARM.replace("0 20 0", "0 20"),
    "line 23: the frame time is 0": ARM.replace("0.04", "0.000"),
    "line 23: 'Frame Time:' is missing": ARM.replace("Frame Time: 0.04\n", ""),
    "line 23: there are no rows": HEAD,
    "line 20: unbalanced braces": ARM.replace("}\nMOTION", "MOTION"),
    "line 21: unbalanced braces": ARM.replace("MOTION", "}\nMOTION"),
    "line 11: unbalanced braces": ARM.replace("Hand\n    {", "Hand"),
    "line 21: a second ROOT": ARM.replace("MOTION", "ROOT Other\n{\n}\nMOTION"),
    "line 9: CHANNELS says 2 but names 3": ARM.replace("CHANNELS 3", "CHANNELS 2"),
    "line 9: 'Wrotation' is not a channel": ARM.replace("3 Xrot", "3 Wrot"),
    "line 9: a joint lists the same channel twice": ARM.replace("3 Xrot", "3 Zrot"),
}


@pytest.mark.parametrize(("message", "text"), REFUSED.items(), ids=list(REFUSED))
def test_a_broken_file_is_refused_with_its_line_and_cause(message, text):
    with pytest.raises(InputError, match=f"^take.bvh, {message}"):
        parse(text)


def test_input_past_the_limits_is_refused(tmp_path):
    joint = "JOINT a\n{\nOFFSET 0 1 0\nCHANNELS 0\n"
    with pytest.raises(InputError, match="nested deeper than the limit"):
        parse(ARM.replace("  JOINT Upper", joint * 100_000 + "}\n" * 100_000 + "JOINT Upper"))
    with pytest.raises(InputError, match="more joints than the limit"):
        parse(ARM.replace("  JOINT Upper", (joint + "}\n") * 100_000 + "JOINT Upper"))
    with pytest.raises(InputError, match="name is longer than the limit"):
        parse(ARM.replace("Hand", "x" * 100_000))
    with (tmp_path / "huge.bvh").open("wb") as file:
        file.truncate(limits.FILE_BYTES + 1)
    with pytest.raises(InputError, match="the limit is 2 GB"):
        locolib.load(tmp_path / "huge.bvh")


@pytest.mark.filterwarnings("ignore::locolib.formats.text.FileWarning")
def test_a_mangled_file_is_either_read_or_refused_cleanly():
    dice, words, refused = random.Random(0), re.split("( |\n)", ARM), 0
    for _ in range(400):
        mangled = list(words)
        mangled[dice.randrange(len(words))] = dice.choice([*words, "\0", "é", "-", "[", "1e400", ","])
        try:
            assert parse("".join(mangled)).positions().isfinite().all()
        except InputError:
            refused += 1
    assert 100 < refused < 400


def test_unread_frames_may_hold_anything(tmp_path):
    (tmp_path / "gap.BVH").write_text(ARM.replace("90.0", "nan"))
    clip = locolib.load(tmp_path / "gap.BVH", unread=[(1, 2), (7, 9)], unit="m", up="Y", floor=0.0)
    assert_close(clip.positions(), parse(ARM).positions()[[0, 0, 2]])
