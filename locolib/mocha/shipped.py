"""Loading the two networks that the commands use."""

from functools import cache
from pathlib import Path

from locolib import checkpoints
from locolib.mocha.sixpoint import SixPoints
from locolib.mocha.supervised import Size, Supervised

NETWORK = checkpoints.WEIGHTS / "mocha.safetensors"
SIX_POINTS = checkpoints.WEIGHTS / "mocha_six_points.safetensors"


@cache
def network(path: Path = NETWORK, device: str = "cpu") -> Supervised:
    """The context network and its built-in characters."""
    tensors, info = checkpoints.load(path, "context network")
    model = Supervised(Size(**info["size"] | {"characters": tuple(info["size"]["characters"])}))
    model.load_state_dict(tensors)
    return model.requires_grad_(False).eval().to(device)


@cache
def six_points(path: Path = SIX_POINTS, device: str = "cpu") -> SixPoints:
    tensors, info = checkpoints.load(path, "six-point network")
    model = SixPoints(**info["size"])
    model.load_state_dict(tensors)
    return model.requires_grad_(False).eval().to(device)
