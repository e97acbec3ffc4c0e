"""A character is a body and a matrix: the built-in ones, new ones from takes, and their files."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import torch
from jaxtyping import Float
from torch import Tensor

from locolib import checkpoints
from locolib.datasets.take import prepared
from locolib.errors import InputError
from locolib.mocha import shipped
from locolib.mocha.adaptation import fit_table
from locolib.mocha.bodies import body, measured_stretch, proportions, size_of
from locolib.mocha.library import postures_of
from locolib.mocha.supervised import Supervised
from locolib.mocha.tracking import posture_of
from locolib.motion.clip import Clip
from locolib.motion.kinematics import Pose, place_joints
from locolib.motion.retarget import rig_positions
from locolib.motion.rig import PARENTS, RIG
from locolib.motion.rotations import axes_to_matrix
from locolib.motion.skeleton import Skeleton

KIND = "character"
SHORTEST, LONGEST = 1.0, 600.0  # seconds of takes that a character is made from


@dataclass(frozen=True, eq=False)
class Character:
    """Someone to perform as. A learned one keeps its takes, so that a later network can fit it again."""

    name: str
    stretch: Float[Tensor, " 21"] = field(repr=False)  # of each bone of the book's rig
    head: float = field(repr=False)
    table: Float[Tensor, "context 190"] = field(repr=False)
    network: Supervised = field(repr=False)
    takes: tuple[Tensor, ...] = field(default=(), repr=False)  # each [time, 21, 6]: axes in the facing frame

    @property
    def skeleton(self) -> Skeleton:
        return body(self.stretch, self.head)

    def save(self, path: str | Path) -> None:
        """Write a `.safetensors` file, which holds the poses of the takes as well."""
        if not self.takes:
            raise InputError(f"{self.name} is built in, so it needs no file; use its name.")
        tensors = {"stretch": self.stretch, "table": self.table, "takes": torch.cat(self.takes).half()}
        lengths = [len(take) for take in self.takes]
        checkpoints.save(path, KIND, tensors, {"network": _identity(self.network), "lengths": lengths})


def names(network: Supervised | None = None) -> tuple[str, ...]:
    """The built-in characters."""
    return (network or shipped.network()).size.characters


def find_character(character: Character | str | Path, network: Supervised | None = None) -> Character:
    """A built-in character by name, or a learned one from its file."""
    if isinstance(character, Character):
        return character
    network = network or shipped.network()
    known = {name.casefold(): index for index, name in enumerate(names(network))}
    if isinstance(character, str) and (index := known.get(character.strip().casefold())) is not None:
        name = names(network)[index]
        return Character(name, *proportions(name), network.tables[index].detach(), network)
    if Path(character).is_file() or Path(character).suffix.lower() == ".safetensors":
        return _load(Path(character), network)
    choices = ", ".join(names(network))
    raise InputError(f"There is no character {str(character)!r}; give a character file or one of {choices}.")


def learn_character(
    takes: Clip | Sequence[Clip], name: str = "character", *, network: Supervised | None = None
) -> Character:
    """A character with the style of these takes, on any humanoid rig, and the body of the first.

    It needs no labels. Actions that the takes do not show get the nearest built-in style in their posture.
    """
    clips = [takes] if isinstance(takes, Clip) else list(takes)
    seconds = sum(clip.seconds for clip in clips)
    if not SHORTEST - 0.01 <= seconds <= LONGEST:
        raise InputError(
            f"A character is made from {SHORTEST:g} to {LONGEST:g} seconds of takes, not {seconds:.1f}."
        )
    if not all(clip.rotations.isfinite().all() and clip.translations.isfinite().all() for clip in clips):
        raise InputError("A take to learn from has lost frames, so cut them out first.")
    clips = [clip.to("cpu") for clip in clips if len(clip)]
    # Rounded as the file will round them, so that fitting again gives the same character.
    axes = [postures_of(prepared(clip).pose())[..., :6].half().float() for clip in clips]
    return _fitted(name, measured_stretch(rig_positions(clips[0][:300])), axes, network or shipped.network())


def _fitted(name: str, stretch: Tensor, takes: Sequence[Tensor], network: Supervised) -> Character:
    rotations = [axes_to_matrix(take) for take in takes]
    postures = [posture_of(Pose(each, place_joints(PARENTS, each, RIG.offsets))) for each in rotations]
    table = fit_table(network, [take.to(network.tables.device) for take in postures])
    return Character(name, stretch, _skull(stretch), table, network, tuple(takes))


def _skull(stretch: Tensor) -> float:
    """Heads vary less than legs do."""
    return float(size_of(RIG.offsets * stretch[:, None])) ** 0.5


def _identity(network: Supervised) -> str:
    return checkpoints.identity(network.state_dict())


def _load(path: Path, network: Supervised) -> Character:
    tensors, info = checkpoints.load(path, KIND)
    try:
        stretch, table, takes = tensors["stretch"], tensors["table"], tensors["takes"].split(info["lengths"])
        whole = stretch.shape == (21,) and bool((stretch > 0).all()) and min(map(len, takes)) > 0
        whole = whole and takes[0].shape[1:] == (21, 6)
        current = info["network"] == _identity(network)
    except (KeyError, TypeError, ValueError, RuntimeError):
        whole = False
    if not whole or (current and table.shape != network.tables.shape[1:]):
        raise InputError(f"{path} is damaged: it lacks part of a character.")
    if current:
        return Character(path.stem, stretch, _skull(stretch), table.to(network.tables), network, tuple(takes))
    warnings.warn(f"{path} was made for another network, so it is fitted again from its takes.", stacklevel=3)
    return _fitted(path.stem, stretch, takes, network)
