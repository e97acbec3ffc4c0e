import math

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st
from onnxruntime import InferenceSession

from locolib.motion.rotations import wrap
from locolib.styles.cues import checked_speed
from locolib.styles.pilot import PILOT, steer
from locolib.styles.style import Speeds, Style, mixed
from locolib.styles.walking import find_style

RUNNER, WALKER = Speeds(1.2, 0.8, 0.6, 3.45), Speeds(0.6, 0.4, 0.3, 0.9)
AXIS = st.sampled_from([0.0, -0.0, 1.0, -1.0, 0.3, -0.6, 0.01])
PLAYERS = st.fixed_dictionaries(
    {
        "yaw": st.sampled_from([0.0, 0.02, 1.0, -2.0, 3.1]),
        "move": st.tuples(AXIS, AXIS),
        "aim": st.just((0.0, 0.0)) | st.tuples(AXIS, AXIS),
        "run": st.booleans(),
        "strafe": st.booleans(),
        "weight": st.sampled_from([0.0, 0.4, 1.0]),
    }
)


def inputs(yaw=0.0, move=(0.0, 0.0), aim=(0.0, 0.0), run=False, strafe=False, weight=0.0):
    row = {"command": (0, 0, yaw), "move": move, "aim": aim, "run": run, "strafe": strafe}
    row["mix"] = (1 - weight, weight)
    tensors = {name: torch.tensor([value], dtype=torch.float32) for name, value in row.items()}
    return tensors | {"speeds": torch.tensor([RUNNER, WALKER])}


def settled(**player):
    command = torch.zeros(1, 3)
    for _ in range(90):
        command = steer(**inputs(**player) | {"command": command})
    return command[0].tolist()


@pytest.mark.parametrize(
    ("player", "command"),
    [
        ({}, [0, 0, 0]),
        ({"move": (1, 0)}, [1.2, 0, math.pi / 2]),
        ({"move": (-0.5, 0), "weight": 0.5}, [-0.45, 0, -math.pi / 2]),
        ({"move": (0, 1), "run": True}, [0, 3, 0]),
        ({"move": (1, 0), "strafe": True}, [0.6, 0, 0]),
        ({"move": (0, -1), "strafe": True}, [0, -0.8, 0]),
        ({"move": (1, 0), "aim": (-1, 0)}, [0.8, 0, -math.pi / 2]),
    ],
)
def test_a_held_stick_settles_on_the_styles_own_speed(player, command):
    assert settled(**player) == pytest.approx(command, abs=1e-4)


@settings(max_examples=100)
@given(PLAYERS)
def test_walk_would_accept_every_speed_and_turn(player):
    x, z, yaw = steer(**inputs(**player))[0]
    adapters = find_style("normal").adapters
    styles = [Style("", adapters, torch.ones(1), speeds) for speeds in (RUNNER, WALKER)]
    blend = mixed(styles, [1 - player["weight"], player["weight"]])
    turn, facing = 30 * wrap(yaw - player["yaw"]).rad2deg(), (yaw - torch.atan2(x, z)).rad2deg()
    speed = math.hypot(x, z)
    assert checked_speed(blend, speed, int(turn), float(facing)) == speed


@pytest.fixture(scope="module")
def session():
    return InferenceSession(PILOT.path.read_bytes())


@settings(max_examples=100)
@given(player=PLAYERS)
def test_the_shipped_graph_steers_as_the_function_does(session, player):
    (command,) = session.run(None, {name: tensor.numpy() for name, tensor in inputs(**player).items()})
    assert wrap(torch.tensor(command) - steer(**inputs(**player))).abs().max() < 1e-4
