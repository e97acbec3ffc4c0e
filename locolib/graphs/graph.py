"""Running a shipped graph. This needs only ONNX Runtime, which imports in a blink."""

import hashlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path
from typing import Any

import onnxruntime
import torch
from torch import Tensor, nn

from locolib.checkpoints import WEIGHTS

Tensors = dict[str, Tensor]
Runner = Callable[..., Tensors]  # from named inputs to named outputs
NEXT = "next_"  # the output next_X is the input X of the following frame


def slot(weight: str) -> str:
    """What a graph calls one of the network's tensors."""
    return f"weights[{weight}]"


def layout(network: nn.Module) -> str:
    """A fingerprint of the names and shapes of a network's tensors, whatever their values."""
    shapes = sorted((name, *value.shape) for name, value in network.state_dict().items())
    return "layout " + hashlib.sha256(repr(shapes).encode()).hexdigest()[:16]


@dataclass(frozen=True, eq=False)
class Graph:
    """`function(network, **inputs)`, which gives named tensors and never branches on their values."""

    name: str
    function: Runner
    inputs: Mapping[str, Sequence[int | str]]  # shapes; a named axis may have any length

    @property
    def path(self) -> Path:
        return WEIGHTS / f"{self.name}.onnx"

    def fits(self, network: nn.Module) -> bool:
        """Whether the shipped graph has a place for each of this network's tensors."""
        return self.path.is_file() and layout(network).encode() in self.path.read_bytes()

    def accepts(self, **inputs: Tensor) -> bool:
        """Whether these are inputs of the graph, with the right shapes."""
        return all(
            name in self.inputs and _matches(value.shape, self.inputs[name]) for name, value in inputs.items()
        )

    def in_torch(self, network: nn.Module, **inputs: Tensor) -> Tensors:
        return self.function(network, **inputs)

    def opened(self, network: nn.Module, **lengths: int) -> Runner | None:
        """A kept `runner`, if the network fits, is on the CPU, and is frozen so that it cannot go stale."""
        frozen = all(each.is_cpu and not each.requires_grad for each in network.parameters())
        return _opened(self, network, **lengths) if frozen and not network.training else None

    def fastest(self, network: nn.Module, **lengths: int) -> Runner:
        return self.opened(network, **lengths) or partial(self.in_torch, network)

    def runner(self, network: nn.Module, blank: bytes | None = None, **lengths: int) -> Runner:
        """The shipped graph, or `blank`, in ONNX Runtime on one thread, with the network's weights.

        Fixing the `lengths` of named axes lets it drop its work on shapes.
        """
        blank = blank or self.path.read_bytes()
        weights = {
            slot(name): onnxruntime.OrtValue.ortvalue_from_numpy(value.numpy())
            for name, value in network.state_dict().items()
            if slot(name).encode() in blank
        }
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads, options.log_severity_level = 1, 3
        if weights:
            options.add_external_initializers(list(weights), list(weights.values()))
        if isinstance(self, Loop) or lengths.get("batch") == 1:
            # Packed weights suit many rows; one row is faster through the plain kernel.
            options.add_session_config_entry("session.disable_prepacking", "1")
        for axis, length in lengths.items():
            options.add_free_dimension_override_by_name(axis, length)
        session = onnxruntime.InferenceSession(blank, options, providers=["CPUExecutionProvider"])
        session.weights = weights  # it may read them in place
        names = [output.name for output in session.get_outputs()]

        def run(**inputs: Tensor) -> Tensors:
            arrays = session.run(names, {name: value.detach().numpy() for name, value in inputs.items()})
            return dict(zip(names, map(torch.from_numpy, arrays), strict=True))

        return run

    def filled(self, network: nn.Module, /, **notes: Any) -> bytes:
        """A whole `.onnx` file, weights included, with each note as JSON in its metadata."""
        from locolib.graphs.exporting import filled

        return filled(self, network, notes)


@dataclass(frozen=True, eq=False)
class Loop(Graph):
    """A function of one frame, run over many. Its graph holds the loop too, so a frame costs no call.

    Inputs that are neither `carried` nor `fixed` gain a first axis, time. So do the outputs, but for those
    that are carried, of which only the last is kept.
    """

    carried: Sequence[str] = ()  # each comes back as next_<name>
    fixed: Sequence[str] = ()

    @property
    def timed(self) -> list[str]:
        return [name for name in self.inputs if name not in (*self.carried, *self.fixed)]

    def in_torch(self, network: nn.Module, **inputs: Tensor) -> Tensors:
        """The same loop on any device, network and batch."""
        timed, frames = {name: inputs.pop(name) for name in self.timed}, []
        for values in zip(*timed.values(), strict=True):
            frame = self.function(network, **inputs, **dict(zip(timed, values, strict=True)))
            inputs |= {name: frame.pop(NEXT + name) for name in self.carried}
            frames.append(frame)
        last = {NEXT + name: inputs[name] for name in self.carried}
        return last | {name: torch.stack([frame[name] for frame in frames]) for name in frames[0]}


@lru_cache(maxsize=16)
def _opened(graph: Graph, network: nn.Module, **lengths: int) -> Runner | None:
    return graph.runner(network, None, **lengths) if graph.fits(network) else None


def _matches(shape: Sequence[int], wanted: Sequence[int | str]) -> bool:
    pairs = zip(shape, wanted, strict=False)
    return len(shape) == len(wanted) and all(isinstance(axis, str) or axis == got for got, axis in pairs)
