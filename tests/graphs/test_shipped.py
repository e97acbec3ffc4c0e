"""The graphs in the wheel are what the torch code exports today."""

import subprocess
import sys

import onnx
import pytest
import torch
from torch.testing import assert_close

from locolib.checkpoints import WEIGHTS
from locolib.exports import shipped_graphs
from locolib.graphs import Loop

NAMES = sorted(path.stem for path in WEIGHTS.glob("*.onnx"))


@pytest.fixture(scope="module")
def retraced(tmp_path_factory):
    """In another process, because the tests' shape checks would freeze the free axes."""
    folder = tmp_path_factory.mktemp("graphs")
    code = "import pathlib, locolib.exports; locolib.exports.retrace(folder=pathlib.Path())"
    subprocess.run([sys.executable, "-c", code], cwd=folder, check=True)
    return folder


def probe(graph):
    """Random inputs, at other lengths than the graph was traced with."""
    generator = torch.Generator().manual_seed(0)
    timed = graph.timed if isinstance(graph, Loop) else []
    shapes = {name: ["time"] * (name in timed) + [*shape] for name, shape in graph.inputs.items()}
    return {
        name: torch.rand([3 if isinstance(axis, str) else axis for axis in shape], generator=generator)
        for name, shape in shapes.items()
    }


def frame_of(graph):
    """The graph itself, or the body of the loop that it is."""
    return next((each.g for each in graph.node[0].attribute if each.name == "body"), graph)


def operators(graph):
    return [(node.op_type, [*node.input], [*node.attribute]) for node in frame_of(graph).node]


def constants(graph):
    stored = [tensor for tensor in frame_of(graph).initializer if not tensor.external_data]
    return {tensor.name: torch.tensor(onnx.numpy_helper.to_array(tensor)) for tensor in stored}


def test_every_graph_is_shipped_and_holds_no_weights():
    assert sorted(shipped_graphs()) == NAMES
    assert sum((WEIGHTS / f"{name}.onnx").stat().st_size for name in NAMES) < 1e6


@pytest.mark.parametrize("name", NAMES)
def test_a_graph_equals_a_fresh_export(retraced, name):
    graph, network = shipped_graphs()[name]
    advice = f"run: python -m locolib.exports {name}"
    assert graph.fits(network), advice
    fresh, inputs = (retraced / f"{name}.onnx").read_bytes(), probe(graph)
    new, old = onnx.load_from_string(fresh), onnx.load(graph.path, load_external_data=False)
    if new.producer_version == old.producer_version:  # another exporter may spell the same function otherwise
        assert operators(new.graph) == operators(old.graph), advice
        assert_close(constants(new.graph), constants(old.graph), msg=advice)
    expected = graph.runner(network, fresh)(**inputs)
    assert_close(graph.runner(network)(**inputs), expected, atol=1e-3, rtol=1e-3, msg=advice)
