import json

import numpy as np
import pytest
import torch

from locolib.bench.features import FEATURES
from locolib.bench.paper import PaperNetwork
from locolib.cli import COMMANDS, main
from locolib.styles.layers import spline_weights


@pytest.mark.parametrize("phase", [0.0, 0.1, 0.3, 0.6, 0.99])
def test_the_baseline_is_a_phase_functioned_network(phase):
    network, x = PaperNetwork((5, 7, 3)), torch.linspace(-1, 1, 5)
    (first, first_bias), (second, second_bias) = (
        [torch.tensordot(spline_weights(torch.tensor(phase)), torch.tensor(part), 1) for part in layer]
        for layer in network.layers
    )
    expected = torch.nn.functional.elu(x @ first + first_bias) @ second + second_bias
    np.testing.assert_allclose(network(x.numpy(), phase), expected, atol=1e-5)


def test_every_command_that_works_on_motion_is_timed():
    assert set(COMMANDS) - set(FEATURES) == {"data", "train", "export", "bench"}


def test_a_feature_is_reported_for_both_interfaces_and_sizes(capsys):
    assert main(["bench", "--only", "convert", "--json"]) == 0
    results = json.loads(capsys.readouterr().out)
    assert list(results) == ["machine", "commands", "calls"]
    for table in ("commands", "calls"):
        row = results[table]["convert"]
        assert row["growth"] == pytest.approx(row["large s"] / row["s"])
        assert row["large MB"] > 0


def test_an_unknown_benchmark_lists_the_known_ones(capsys):
    assert main(["bench", "--only", "flight"]) == 1
    assert "crowd" in capsys.readouterr().err
