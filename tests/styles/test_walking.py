import pytest
import torch
from torch.testing import assert_close

import locolib
from locolib import Cue, InputError
from locolib.cli import main
from locolib.metrics import jerk, mean_speed, skate, style_signature, total_turn
from locolib.motion.contacts import clearance
from locolib.motion.rig import NAMES, feet
from locolib.motion.root import facing, root_path
from locolib.styles.controller import WARM_UP, start, step
from locolib.styles.features import AXES, POSITIONS, Labelled, placed_at, trajectories
from locolib.styles.model import load_model
from locolib.styles.paths import path_points
from locolib.styles.published import published_roll_out
from locolib.styles.rollout import roll_out
from locolib.styles.scores import distance_to_path


@pytest.fixture(scope="module")
def turning():
    return locolib.walk("masculine", speed=1.2, turn=30, seconds=4)


def test_a_walk_starts_at_the_origin_and_turns_left_as_told(turning):
    positions = turning.positions()
    assert (len(turning), turning.fps, turning.skeleton.names) == (120, 30, NAMES)
    assert positions[0, 0, ::2].norm() < 0.1 and abs(facing(positions[0])) < 0.25
    assert float(total_turn(positions)) == pytest.approx(120, rel=0.05)
    assert positions[-1, 0, 0] > 3
    assert float(mean_speed(positions)) == pytest.approx(1.2, rel=0.05)
    assert skate(positions) < 0.04 and clearance(feet(positions)).min() > -0.002


def test_features_ignore_where_a_clip_stands_and_their_outputs_retrace_its_path(turning):
    take = Labelled.of(turning)
    samples, moved = take.samples(), Labelled.of(turning.moved(1.0, (3.0, 0.0, -2.0))).samples()
    assert_close(samples.inputs, moved.inputs, atol=1e-4, rtol=0)
    assert_close(samples.outputs[:, : AXES.stop], moved.outputs[:, : AXES.stop], atol=1e-4, rtol=0)
    assert_close(samples.outputs[:-1, POSITIONS], samples.inputs[1:, 48:111])
    path = trajectories(take.root)[max(2, int(take.gait.regular.int().argmax())) :, 6]
    point = path[0]
    for move in samples.outputs[:, :3]:
        point = placed_at(point, move)
    assert_close(point, path[len(samples.phase)], atol=1e-3, rtol=0)


def test_the_step_is_pure_and_each_character_of_a_batch_is_on_its_own():
    model = load_model()
    commands, mix = torch.tensor([[0.0, 1.0, 0.0], [0.5, 0.5, 1.0]]), torch.eye(7)[[1, 5]]
    state = start(model.network, commands, mix)
    first, again = (step(model.network, state, commands, model.adapters, mix)[1] for _ in range(2))
    assert torch.equal(first.pose.positions, again.pose.positions)
    held = commands[:, None].expand(-1, WARM_UP + 5, -1)
    both = roll_out(model.network, model.adapters, held, mix[:, None])
    alone = roll_out(model.network, model.adapters.select([5]), held[1:], torch.ones(1, 1, 1))
    assert_close(both.pose.positions[1:], alone.pose.positions, atol=1e-3, rtol=0)


def test_the_published_loop_walks_by_its_own_forecast():
    model = load_model()
    commands = torch.tensor([0.0, 1.1, 0.0]).expand(1, WARM_UP + 60, 3)
    positions = published_roll_out(model.network, model.adapters, commands, torch.eye(7)[[5]]).pose.positions
    assert float(mean_speed(positions)) == pytest.approx(1.1, rel=0.15)


@pytest.mark.parametrize(("angle", "way"), [(180, [0.0, -1.0]), (90, [-1.0, 0.0]), (-90, [1.0, 0.0])])
def test_facing_differs_from_travel(angle, way):
    positions = locolib.walk(facing=angle, speed=0.5, seconds=3).positions()
    assert root_path(positions).yaw.abs().max() < 0.15
    assert_close(positions[-1, 0, ::2] - positions[0, 0, ::2], 1.5 * torch.tensor(way), atol=0.12, rtol=0)
    assert skate(positions) < 0.04


def test_it_stops_and_then_its_feet_stay_still():
    positions = locolib.walk(cues=[Cue(0.5, speed=0)], seconds=4.5).positions()
    assert feet(positions[85:]).diff(dim=0).norm(dim=-1).sum(0).max() < 0.01
    assert clearance(feet(positions[-1])).amin(-1).max() < 0.01


def test_a_blend_lies_between_its_styles_and_a_switch_does_not_pop():
    old, half, young = (
        locolib.walk(locolib.blend("elderly", "youthful", w), seconds=3).positions() for w in (0, 0.5, 1)
    )
    apart = (style_signature(old) - style_signature(young)).norm()
    assert all(
        0.25 < (style_signature(half) - style_signature(end)).norm() / apart < 0.8 for end in (old, young)
    )
    switched = locolib.walk("elderly", cues=[Cue(1, style="youthful")], seconds=5).positions()
    assert (style_signature(switched[60:]) - style_signature(young)).norm() < 0.25 * apart
    assert jerk(switched[25:60]) < 1.5 * max(jerk(old), jerk(young))


def test_a_path_that_crosses_itself_is_followed_in_order_to_its_end():
    path = torch.tensor([[0.0, 0], [0, 3], [1.5, 3], [1.5, 1.5], [-1.5, 1.5]])
    hips = locolib.walk(path=path).positions()[:, 0, ::2]
    assert distance_to_path(hips, path).mean() < 0.06
    nearest = torch.cdist(path, hips).min(1)
    assert nearest.values.max() < 0.3 and (nearest.indices.diff() > 0).all()
    assert (hips[-1] - path[-1]).norm() < 0.08


def test_onto_a_larger_body_the_path_stays_in_metres(turning):
    from dataclasses import replace

    skeleton = replace(turning.skeleton, offsets=1.3 * turning.skeleton.offsets)
    giant = replace(turning, skeleton=skeleton, translations=1.3 * turning.translations)
    assert_close(
        locolib.walk(path=[(0, 2)], onto=giant).positions()[-1, 0, ::2],
        torch.tensor([0.0, 2]),
        atol=0.1,
        rtol=0,
    )


@pytest.mark.parametrize(
    "text",
    [
        "x,z\n0,1.5\n-2,3\n",
        "\ufeffMy path, with x and z\r\n\r\nZ;X\r\n1,5;0\r\n;\r\n3;\u22122\r\n",
        "# z x\n1.5 0\n# the corner\n3 -2\n",
        "0\t1.5\n-2\t3",
        'name,"X (cm)",y,"Z (cm)",\na, 0,9,150,\nb,-200,9,3e2,\n',
        "x  z\n0  1.5\n-2   3\n",
        'x,z\n0,"1,5"\n-2,3\n',
    ],
)
def test_path_files_as_people_save_them(tmp_path, text):
    (tmp_path / "path.csv").write_text(text, encoding="utf-8")
    assert path_points(tmp_path / "path.csv").tolist() == [[0, 1.5], [-2, 3]]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "header"),
        ("x,z\n", "rows of numbers"),
        ("x,y\n1,2\n", "x,z"),
        ("x,z\n1,2\n3,far\n", "line 3: z is 'far'"),
        ("x,z\n1,nan\n", "line 2"),
        ("x,z\n#N/A,2\n", "line 2"),
        ("x,z\n1,\n", "z is empty"),
        ("x,z\n1,5,2,5\n", "decimal points"),
        ("x,z\n0,0\n", "at least 0.1 m"),
        ("x,z\n0,1e9\n", "must be in metres"),
    ],
)
def test_bad_paths_are_refused_with_the_cause(tmp_path, text, cause):
    (tmp_path / "path.csv").write_text(text)
    with pytest.raises(InputError, match=cause):
        locolib.walk(path=tmp_path / "path.csv")


@pytest.mark.parametrize(
    ("options", "allowed"),
    [
        ({"style": "moonwalk"}, "active, elderly"),
        ({"speed": 9.0}, "0 to 3"),
        ({"speed": -1.0}, "0 to 3"),
        ({"speed": float("nan")}, "0 to 3"),
        ({"speed": 2.0, "facing": 180.0}, "facing of 180"),
        ({"turn": 500.0}, "-120 to 120"),
        ({"seconds": 0.0}, "one frame to 3600"),
        ({"seconds": float("inf")}, "one frame to 3600"),
        ({"cues": [Cue(-1.0, speed=1.0)]}, "from 0 to"),
        ({"path": [(0, 1)], "turn": 5.0}, "cannot be combined"),
    ],
)
def test_what_it_cannot_do_is_refused_with_what_it_can(options, allowed):
    with pytest.raises(InputError, match=allowed):
        locolib.walk(**options)


def test_the_command_writes_what_the_call_returns(tmp_path):
    (tmp_path / "cues.csv").write_text("Time;Heading;Style\n0,5;90;\n1;;Elderly\n")
    assert (
        main(["walk", "--cues", str(tmp_path / "cues.csv"), "--seconds", "2", "-o", str(tmp_path / "a.bvh")])
        == 0
    )
    expected = locolib.walk(cues=[Cue(0.5, heading=90), Cue(1, style="elderly")], seconds=2).positions()
    assert_close(locolib.load(tmp_path / "a.bvh").positions(), expected, atol=1e-3, rtol=0)
    assert float(facing(expected[-1])) == pytest.approx(1.57, abs=0.2)
