"""The stream's step on flat arrays, as an engine runs it."""

from collections.abc import Sequence
from functools import lru_cache

import torch
from jaxtyping import Float
from torch import Tensor, nn
from torch.utils._pytree import tree_flatten, tree_unflatten

from locolib.graphs import Graph, Tensors
from locolib.mocha.character import Character
from locolib.mocha.sixpoint import SixPoints
from locolib.mocha.stream import Role, State, Streamer
from locolib.mocha.supervised import Supervised
from locolib.motion.kinematics import Pose, place_joints
from locolib.motion.rig import PARENTS, RIG


def packed(state: State) -> Float[Tensor, "batch state"]:
    return torch.cat([part.flatten(1) for part in tree_flatten(state)[0] if part.shape[1:].numel()], 1)


def _t_pose(streamer: Streamer) -> Pose:
    rotations = torch.eye(3).repeat(1, len(RIG), 1, 1)
    return streamer.tracked(Pose(rotations, place_joints(PARENTS, rotations, RIG.offsets)))


@lru_cache(maxsize=4)
def stream_graph(network: Supervised, six_points: SixPoints | None = None) -> tuple[Graph, nn.Module]:
    """The graph of a full body's stream, or of one from six points, and the networks that fill it."""
    streamer = Streamer(network, six_points)
    frame, table = _t_pose(streamer), network.tables[:1].cpu()
    leaves, tree = tree_flatten(streamer.at_rest(frame, Role(RIG.offsets[None], table)))
    shapes = [leaf.shape[1:] for leaf in leaves]

    def step(_: nn.Module, state: Tensor, rotations: Tensor, positions: Tensor, **role: Tensor) -> Tensors:
        pieces = iter(state.split([shape.numel() for shape in shapes if shape.numel()], 1))
        parts = [
            next(pieces).unflatten(1, shape) if shape.numel() else state.new_zeros(state.shape[0], *shape)
            for shape in shapes
        ]
        after, pose = streamer.step(tree_unflatten(parts, tree), Pose(rotations, positions), Role(**role))
        return {"next_state": packed(after), "out_rotations": pose.rotations, "out_positions": pose.positions}

    examples = {**frame._asdict(), **Role(RIG.offsets[None], table)._asdict()}
    inputs: dict[str, Sequence[int | str]] = {"state": ("batch", sum(shape.numel() for shape in shapes))}
    inputs |= {name: ("batch", *value.shape[1:]) for name, value in examples.items()}
    networks = nn.ModuleList([network] if six_points is None else [network, six_points])
    networks.training = network.training
    return Graph("mocha" if six_points is None else "mocha-sparse", step, inputs), networks


class Stepper:
    """`Streamer.step` for one performer from `state` on, in ONNX Runtime wherever the shipped graph fits."""

    def __init__(self, streamer: Streamer, state: State, role: Role) -> None:
        self._streamer, self._state, self._role, self._run = streamer, state, role, None
        if role.offsets.is_cpu and isinstance(streamer.performer, Supervised):
            graph, networks = stream_graph(streamer.performer, streamer.six_points)
            self._run, self._packed = graph.opened(networks, batch=1), packed(state)

    def __call__(self, frame: Pose) -> Pose:
        if self._run is None:
            self._state, pose = self._streamer.step(self._state, frame, self._role)
            return pose
        self._packed, *parts = self._run(
            state=self._packed, **frame._asdict(), **self._role._asdict()
        ).values()
        return Pose(*parts)


def exported_stream(character: Character, six_points: SixPoints | None = None) -> bytes:
    """The stream as an `.onnx` file, which also holds first inputs: this character, at rest in a T-pose."""
    graph, networks = stream_graph(character.network, six_points)
    streamer = Streamer(character.network, six_points)
    frame, role = _t_pose(streamer), Role(character.skeleton.offsets[None], character.table[None])
    first = {"state": packed(streamer.at_rest(frame, role)), **frame._asdict(), **role._asdict()}
    return graph.filled(networks, inputs=first, offsets=role.offsets[0])
