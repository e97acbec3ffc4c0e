import json
from dataclasses import replace

import pytest
import torch
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import locolib
from locolib.errors import InputError
from locolib.motion.clip import Clip
from locolib.motion.conventions import describe, understand
from locolib.motion.retarget import to_rig
from locolib.motion.rig import NAMES, mirrored
from locolib.motion.roles import find_roles
from locolib.motion.skeleton import Skeleton
from locolib.motion.stand_ins import humanoid, perform
from tests.motion.exporters import EXPORTERS, MIXAMO, Exporter, both, rehung, walk

LIMB_PARTS = [name for name in NAMES if name[:-2].endswith(("Arm", "Leg", "Hand", "Foot"))]
WALK = walk()


def nameless(clip):
    return replace(clip, skeleton=replace(clip.skeleton, names=("joint",) * len(clip.skeleton)))


@pytest.mark.parametrize(
    ("motion", "without_names"),
    [(None, False), (WALK[::8].moved(yaw=2.0), True), (None, True)],
    ids=["named at rest", "nameless walking", "nameless at rest"],
)
@pytest.mark.parametrize("tool", EXPORTERS)
def test_each_tools_limbs_unit_and_up_axis_are_found(tool, motion, without_names, tmp_path):
    exporter = EXPORTERS[tool]
    clip, truth = exporter.load(tmp_path, motion, nameless=without_names)
    is_heap = motion is None and exporter.rest == "bones"
    if is_heap and without_names:
        with pytest.raises(InputError, match="left one"):
            find_roles(clip)
        return
    roles, facts = find_roles(clip), describe(clip)
    assert [truth[roles[part]] for part in LIMB_PARTS] == LIMB_PARTS
    assert truth[roles["Head"]] == "Head"
    assert (truth[roles["Toes_R"]] == "Toes_R") if "Toes_R" in truth else roles["Toes_R"] == -1
    assert facts["unit"] == exporter.unit
    assert facts["up"] == exporter.up
    assert is_heap or facts["floor"] == 0


@settings(phases=[Phase.generate])
@given(
    leg=st.floats(0.4, 1.2),
    arm=st.floats(0.5, 0.8),
    trunk=st.floats(0.45, 0.8),
    shoulders=st.floats(0.3, 0.55),
    spine=st.integers(1, 6),
    twist=st.booleans(),
    fingers=st.booleans(),
    rest=st.sampled_from(["T", "A", "down", "bones"]),
    yaw=st.floats(-3.1, 3.1),
    first=st.integers(0, 60),
    count=st.integers(1, 30),
)
def test_left_and_right_never_swap(
    leg, arm, trunk, shoulders, spine, twist, fingers, rest, yaw, first, count
):
    sizes = {"arm": arm * leg, "trunk": trunk * leg, "shoulders": shoulders * leg, "hips": 0.22 * leg}
    body = humanoid(leg=leg, spine=spine, twist=twist, fingers=fingers, **sizes)
    roles = find_roles(nameless(perform(WALK[first : first + count].moved(yaw), body, rest)))
    assert [body[roles[part]].name for part in LIMB_PARTS] == LIMB_PARTS


def test_geometry_outranks_names_that_a_mirrored_export_has_kept(tmp_path):
    clip, truth = Exporter(humanoid(), MIXAMO, sides=("Right", "Left")).load(tmp_path, WALK)
    assert [truth[find_roles(clip)[part]] for part in LIMB_PARTS] == LIMB_PARTS


def test_wings_are_not_arms(tmp_path):
    wings = both("Wing", "Chest", "Chest", (0.1, 1.4, -0.1), (0.5, 1.6, -0.3), (0.9, 1.5, -0.4))
    clip, truth = Exporter(humanoid() + wings, MIXAMO).load(tmp_path, WALK)
    assert truth[find_roles(clip)["Hand_L"]] == "Hand_L"


def test_a_body_with_no_front_needs_one_line_of_mapping(tmp_path):
    stumps = rehung(humanoid(), Toes=None) + both("Stump", "Foot_{}", "Foot_{}", (0.1, 0.086, 0.0))
    clip, truth = Exporter(stumps).load(tmp_path, nameless=True)
    with pytest.raises(InputError, match="give Foot_L in a mapping"):
        find_roles(clip)
    (tmp_path / "parts.json").write_text(json.dumps({"Foot_L": clip.skeleton.names[truth.index("Foot_L")]}))
    mapped = locolib.load(tmp_path / "rig.bvh", mapping=tmp_path / "parts.json")
    assert [truth[find_roles(mapped[:1])[part]] for part in LIMB_PARTS] == LIMB_PARTS


def test_a_mapping_outranks_geometry():
    clip = perform(WALK, humanoid())
    roles = find_roles(clip, {"Spine": "Spine2", "Toes_L": None, "Hand_L": "Hand_R"})
    names = clip.skeleton.names
    assert (names[roles["Spine"]], roles["Toes_L"], names[roles["UpperArm_L"]]) == (
        "Spine2",
        -1,
        "UpperArm_R",
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("{", "not JSON"),
        ("[1]", "one JSON object"),
        ('{"Paw": "Hips"}', "the parts are Hips"),
        ('{"Foot_L": "Paw"}', "does not have"),
        ('{"Foot_L": 999}', "does not have"),
        ('{"Foot_L": null}', "cannot do without"),
        ('{"Foot_L": "Head"}', "do not hang from one another"),
        ('{"Toes_L": "Spine2"}', "does not hang from Foot_L"),
        ('{"Head": "Foot_L"}', "two parts"),
    ],
)
def test_a_bad_mapping_is_refused_with_its_cause(text, cause, tmp_path):
    (tmp_path / "parts.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        understand(perform(WALK, humanoid()), mapping=tmp_path / "parts.json")


def still(points, parents):
    points = torch.tensor(points)
    offsets = points - torch.cat([points, torch.zeros(1, 3)])[parents]
    skeleton = Skeleton(("joint",) * len(parents), tuple(parents), offsets)
    return Clip(skeleton, torch.eye(4)[3].expand(1, len(parents), 4), offsets[None], 30.0)


def legged(*hips):
    """A level spine with a pair of hanging legs at each of these points along it."""
    points, parents = [(0.0, 0.6, z) for z in hips], list(range(-1, len(hips) - 1))
    for place, z in enumerate(hips):
        for x in (0.1, -0.1):
            parents += [place, len(points), len(points) + 1]
            points += [(x, 0.6, z), (x, 0.3, z + 0.05), (x, 0.02, z)]
    return still(points, parents)


@pytest.mark.parametrize(
    "creature",
    [
        legged(0.0, 0.6),
        legged(0.0, 0.3, 0.6),
        legged(0.0),
        still([(0.0, 0.0, 0.1 * k) for k in range(30)], list(range(-1, 29))),
        still([(0.0, 0.0, 0.0)], [-1]),
    ],
    ids=["dog", "insect", "bird", "snake", "prop"],
)
def test_other_creatures_load_but_are_refused_with_the_reason(creature):
    loaded = understand(creature)
    assert (describe(loaded)["humanoid"], describe(loaded)["up"]) == (False, "Y")
    with pytest.raises(InputError, match="not a humanoid"):
        to_rig(loaded)


def test_mirroring_commutes_with_retargeting():
    body = humanoid(twist=True)
    there, back = to_rig(perform(mirrored(WALK), body, "A")), mirrored(to_rig(perform(WALK, body, "A")))
    torch.testing.assert_close(there.positions(), back.positions(), atol=1e-3, rtol=0)
