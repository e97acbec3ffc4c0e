"""Torch functions as ONNX graphs. They ship without weights, which are filled in from the checkpoints."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import onnx
import onnxruntime
import torch
from torch import Tensor, nn

from locolib.checkpoints import WEIGHTS

_WEIGHT = "weight."  # marks the inputs that filling turns into constants


@dataclass(frozen=True)
class Graph:
    """`function(network, **inputs)`, which gives named tensors and never branches on its data."""

    name: str
    function: Callable[..., Mapping[str, Tensor]]
    inputs: Mapping[str, Sequence[int | str]]  # shapes; a named axis may have any length

    @property
    def path(self) -> Path:
        return WEIGHTS / f"{self.name}.onnx"

    def traced(self, network: nn.Module) -> onnx.ModelProto:
        """A fresh export that takes the weights as inputs. It needs onnxscript, and some seconds."""
        free = dict.fromkeys(
            axis for shape in self.inputs.values() for axis in shape if isinstance(axis, str)
        )
        # Lengths that differ, and are not 1, so that the tracer assumes nothing about them.
        lengths: dict[Any, int] = {axis: 11 + 2 * index for index, axis in enumerate(free)}
        inputs = {
            name: torch.zeros([lengths.get(a, a) for a in shape]) for name, shape in self.inputs.items()
        }
        weights = dict(network.state_dict())
        with torch.no_grad():  # this also fills the caches of constants, which tracing must not do
            outputs = list(self.function(network, **inputs))
        axes: dict[Any, Any] = {axis: torch.export.Dim(axis) for axis in free}
        dynamic = [{i: axes[a] for i, a in enumerate(shape) if a in axes} for shape in self.inputs.values()]
        logging.getLogger("torch.onnx").setLevel(logging.ERROR)
        with warnings.catch_warnings(action="ignore"):
            program = torch.onnx.export(
                _Pure(self, network).eval(),
                (list(inputs.values()), list(weights.values())),
                input_names=[*inputs, *(_WEIGHT + name for name in weights)],
                output_names=outputs,
                dynamic_shapes=(dynamic, [{}] * len(weights)),
                opset_version=18,
                verbose=False,
            )
        assert program is not None
        model = program.model_proto
        graph = model.graph
        graph.name = self.name
        graph.ClearField("value_info")
        for part in (model, graph, *graph.node, *graph.input, *graph.output, *graph.initializer):
            part.ClearField("metadata_props")  # stack traces, with the paths of whoever exported
        return model

    def fits(self, network: nn.Module) -> bool:
        """Whether this network's weights have the names and shapes that the shipped graph expects."""
        expected = {
            slot.name: [axis.dim_value for axis in slot.type.tensor_type.shape.dim]
            for slot in onnx.load(self.path).graph.input
            if slot.name.startswith(_WEIGHT)
        }
        return expected == {_WEIGHT + name: [*value.shape] for name, value in network.state_dict().items()}

    def filled(self, network: nn.Module, blank: onnx.ModelProto | None = None) -> bytes:
        """A whole `.onnx` file: the shipped graph, or `blank`, with this network's weights."""
        model = onnx.ModelProto()
        model.CopyFrom(onnx.load(self.path) if blank is None else blank)
        used = {name for node in model.graph.node for name in node.input}
        model.graph.initializer.extend(
            onnx.numpy_helper.from_array(value.cpu().numpy(), _WEIGHT + name)
            for name, value in network.state_dict().items()
            if _WEIGHT + name in used
        )
        del model.graph.input[len(self.inputs) :]
        return model.SerializeToString()


def open_session(model: bytes, **lengths: int) -> onnxruntime.InferenceSession:
    """A session on one thread. Fixing the `lengths` of named axes lets it drop all work on shapes."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 3
    for axis, length in lengths.items():
        options.add_free_dimension_override_by_name(axis, length)
    return onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])


class _Pure(nn.Module):
    """The function with the weights as arguments, so that no optimiser can fold them into the graph."""

    def __init__(self, graph: Graph, network: nn.Module) -> None:
        super().__init__()
        bound, names = _Bound(graph, network), [f"network.{name}" for name in network.state_dict()]
        self.call = lambda inputs, weights: torch.func.functional_call(
            bound, dict(zip(names, weights, strict=True)), (inputs,)
        )

    def forward(self, inputs: list[Tensor], weights: list[Tensor]) -> Any:
        return self.call(inputs, weights)


class _Bound(nn.Module):
    def __init__(self, graph: Graph, network: nn.Module) -> None:
        super().__init__()
        self.graph, self.network = graph, network

    def forward(self, inputs: list[Tensor]) -> Any:
        named = dict(zip(self.graph.inputs, inputs, strict=True))
        return tuple(self.graph.function(self.network, **named).values())
