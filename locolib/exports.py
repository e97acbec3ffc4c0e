"""The models as `.onnx` files.

`python -m locolib.exports [NAME ...]` traces the shipped graphs again, after a change to their torch code.
"""

import sys
from collections.abc import Sequence
from pathlib import Path

from torch import nn
from tqdm.auto import tqdm

from locolib.checkpoints import WEIGHTS
from locolib.files import write_atomically
from locolib.graphs import Graph
from locolib.graphs.exporting import traced
from locolib.mocha import shipped
from locolib.mocha.character import Character, find_character, names
from locolib.mocha.graph import exported_stream, stream_graph
from locolib.styles.graph import CONTROLLER, exported_controller
from locolib.styles.model import load_model
from locolib.styles.pilot import PILOT
from locolib.styles.rollout import EASE, HOLD, STRIDE
from locolib.styles.style import Style
from locolib.styles.walking import find_style
from locolib.transitions.graph import FILLER, exported_filler
from locolib.transitions.weights import load_filler


def controller(styles: Sequence[str | Path | Style] = (), checkpoint: Path | None = None) -> bytes:
    """The locomotion controller, starting with these styles in its bank, or with all that are built in."""
    model = load_model(checkpoint)
    return exported_controller(model, [find_style(style, model) for style in styles or model.speeds])


def filler(checkpoint: Path | None = None) -> bytes:
    return exported_filler(load_filler(checkpoint) if checkpoint else load_filler())


def mocha(
    character: str | Path | Character | None = None, checkpoint: Path | None = None, *, sparse: bool = False
) -> bytes:
    """The stream, starting as this character, or as the first that is built in."""
    network = shipped.network(checkpoint or shipped.NETWORK)
    found = find_character(character or names(network)[0], network)
    return exported_stream(found, shipped.six_points() if sparse else None)


def shipped_graphs() -> dict[str, tuple[Graph, nn.Module]]:
    """Each graph by name, with the network that fills it."""
    pairs = [
        *((graph, load_model().network) for graph in (CONTROLLER, EASE, STRIDE, HOLD)),
        (PILOT, nn.Module()),
        (FILLER, load_filler()),
        stream_graph(shipped.network()),
        stream_graph(shipped.network(), shipped.six_points()),
    ]
    return {graph.name: (graph, network) for graph, network in pairs}


def retrace(names: Sequence[str] = (), folder: Path = WEIGHTS) -> None:
    """Write these graphs, or all, afresh from their torch code."""
    graphs = shipped_graphs()
    for name in tqdm(names or graphs, "Tracing", disable=None):
        write_atomically(folder / f"{name}.onnx", traced(*graphs[name]))


if __name__ == "__main__":
    retrace(sys.argv[1:])
