"""New characters, their files, and the two commands."""

import pytest
import torch
from torch.testing import assert_close

import locolib
from locolib import checkpoints, datasets, metrics
from locolib.cli import main
from locolib.mocha.character import find_character, names
from locolib.motion.rig import NAMES

CHEST = NAMES.index("Chest")


@pytest.fixture(scope="module")
def stooper(puppet):
    return locolib.learn_character(puppet(90, stoop=0.7))


def test_a_new_character_stoops_in_the_action_that_it_showed_and_in_others(stooper, puppet):
    for source in puppet(30), puppet(30, stride=0.0, raised="L"):
        pose = locolib.characterize(source, stooper).pose()
        assert float(pose.rotations[:, CHEST, 2, 1].asin().mean()) == pytest.approx(0.7, abs=0.2)
    assert pose.positions[-1, NAMES.index("Hand_L"), 1] > pose.positions[-1, NAMES.index("Hand_R"), 1] + 0.3


def test_a_new_character_has_its_performer_s_body(puppet):
    child = locolib.characterize(puppet(40), "child")
    legs = [
        metrics.leg_length(clip.positions())
        for clip in (child, locolib.characterize(puppet(2), locolib.learn_character(child)))
    ]
    assert_close(legs[0], legs[1])


def test_a_file_for_another_network_is_fitted_again(stooper, tmp_path):
    path = tmp_path / "stooper.safetensors"
    stooper.save(path)
    assert_close(find_character(path).table, stooper.table, atol=0, rtol=0)
    tensors, info = checkpoints.load(path, "character")
    checkpoints.save(path, "character", tensors | {"table": torch.zeros(3, 3)}, info | {"network": "older"})
    with pytest.warns(UserWarning, match="fitted again"):
        assert_close(find_character(path).table, stooper.table)
    checkpoints.save(path, "character", tensors, info | {"lengths": [5]})
    with pytest.raises(locolib.InputError, match="damaged"):
        find_character(path)


def test_too_little_to_learn_from_is_refused(puppet):
    with pytest.raises(locolib.InputError, match="1 to 600 seconds"):
        locolib.learn_character(puppet(10))


def test_the_commands_make_a_character_and_perform_as_it(puppet, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    puppet(60, stoop=0.7).save("stooped.bvh")
    puppet(25, fps=60.0).save("walk.bvh")
    assert main(["character", "stooped.bvh", "-o", "old.safetensors"]) == 0
    assert (
        main(["characterize", "walk.bvh", "stooped.bvh", "--as", "old.safetensors", "--sparse", "-o", "out"])
        == 0
    )
    result = locolib.load("out/walk.bvh")
    assert (len(result), round(result.fps)) == (25, 60)
    assert result.pose().rotations[:, CHEST, 2, 1].min() > 0.4


def test_an_unknown_character_lists_the_known_ones(puppet, tmp_path, capsys):
    puppet(3).save(tmp_path / "walk.bvh")
    assert (
        main(["characterize", str(tmp_path / "walk.bvh"), "--as", "wizard", "-o", str(tmp_path / "o.bvh")])
        == 1
    )
    assert ", ".join(names()) in capsys.readouterr().err
    assert not (tmp_path / "o.bvh").exists()


def test_a_dog_is_refused_by_both_commands(rigs_folder, tmp_path, capsys):
    dog = str(rigs_folder / "dog_quadruped.bvh")
    assert main(["characterize", dog, "--as", "ogre", "-o", str(tmp_path / "o.bvh")]) == 1
    assert main(["character", dog, "-o", str(tmp_path / "o.safetensors")]) == 1
    assert capsys.readouterr().err.count("dog_quadruped.bvh") == 2
    assert not list(tmp_path.iterdir())


def test_another_exporter_s_walk_goes_onto_a_third_rig_with_planted_feet(rigs_folder):
    walk, rig = (locolib.load(rigs_folder / name) for name in ("cmu_mb_walk.bvh", "lafan1_walk.bvh"))
    result = locolib.characterize(walk[:240], "elderly", onto=rig)
    assert (result.skeleton.names, len(result), result.fps) == (rig.skeleton.names, len(walk[:240]), walk.fps)
    assert metrics.skate(metrics.measurable(result)) < 0.04


@pytest.mark.real_data
def test_a_normal_walk_takes_on_a_learned_zombie_s_arms():
    zombie = datasets.takes(style="zombie")[0].clip
    walk = datasets.takes("bandai2", "normal", "walk", "test")[0].clip[:90]
    performed = locolib.characterize(walk, locolib.learn_character(zombie))
    # Medians, as the zombie also stands for a while with its arms down.
    real, before, after = (
        metrics.limb_angles(clip.positions()).quantile(0.5, 0) for clip in (zombie, walk, performed)
    )
    assert (after - real).abs().mean() < 0.25 * (before - real).abs().mean()
