"""Torch functions as ONNX graphs. They ship without weights, which are filled in from the checkpoints."""

from locolib.graphs.graph import Graph, Loop, Runner, Tensors

__all__ = ["Graph", "Loop", "Runner", "Tensors"]
