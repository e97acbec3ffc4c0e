import pytest
import torch
from torch.testing import assert_close

import locolib
from locolib.cli import main
from tests.motion.exporters import EXPORTERS, walk


@pytest.fixture
def take(tmp_path):
    EXPORTERS["biped"].load(tmp_path, walk(70))
    return tmp_path / "rig.bvh"


def run(*words):
    return main([str(word) for word in words])


def frames(path):
    return path.read_text().split("Frame Time")[1].splitlines()[1:]


@pytest.mark.parametrize("filling", ["0", "nan", "9999"])
def test_inbetween_ignores_the_gaps_and_keeps_every_other_line(take, tmp_path, filling):
    inside, lines = [*range(2, 30), *range(31, 50)], take.read_text().splitlines()
    for frame in inside:
        lines[frame - 70] = " ".join([filling] * len(lines[-1].split()))
    (tmp_path / "holed.bvh").write_text("\n".join(lines) + "\n")
    assert (
        run(
            "inbetween",
            take,
            tmp_path / "holed.bvh",
            "--gap",
            "2:30",
            "--gap",
            "31:50",
            "-o",
            tmp_path / "out",
        )
        == 0
    )
    made = frames(tmp_path / "out/rig.bvh")
    assert made == frames(tmp_path / "out/holed.bvh")
    assert [frame for frame, line in enumerate(frames(take)) if line != made[frame]] == inside


def test_upsample_keeps_the_keys_of_a_file(take, tmp_path):
    keys = locolib.load(take)[::30]
    keys.save(tmp_path / "keys.bvh")
    assert run("upsample", tmp_path / "keys.bvh", "--fps", 30, "-o", tmp_path / "out.bvh") == 0
    made = locolib.load(tmp_path / "out.bvh")
    assert len(made) == 61 and made.fps == pytest.approx(30)
    assert_close(made[::30].positions(), keys.positions(), atol=1e-5, rtol=0)


def test_join_chains_clips_and_closes_the_loop(take, tmp_path):
    assert run("join", take, take, "--loop", "--seconds", 0.5, "-o", tmp_path / "out.bvh") == 0
    made = locolib.load(tmp_path / "out.bvh")
    assert len(made) == 2 * (70 + 15)
    assert made.skeleton.spelling.channels == locolib.load(take).skeleton.spelling.channels
    assert torch.all(made.positions().diff(dim=0).norm(dim=-1) < 0.25)


@pytest.mark.parametrize(
    ("words", "reason"),
    [
        (["inbetween", "--gap", "10-20"], "START:STOP"),
        (["inbetween", "--gap", "20:10"], "reversed"),
        (["inbetween", "--gap=-3:10"], "within 1:69"),
        (["inbetween", "--gap", "0:70"], "within 1:69"),
        (["inbetween"], "gap"),
        (["upsample", "--fps", "0"], "own 30 fps"),
        (["join"], "two or more"),
        (["join", "--loop", "--seconds", "9"], "at most 3 seconds"),
    ],
)
def test_a_refusal_is_one_sentence_and_writes_nothing(take, tmp_path, capsys, words, reason):
    assert run(words[0], take, *words[1:], "-o", tmp_path / "out.bvh") == 1
    (sentence,) = capsys.readouterr().err.splitlines()
    assert reason in sentence
    assert not (tmp_path / "out.bvh").exists()
