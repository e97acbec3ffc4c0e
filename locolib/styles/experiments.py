"""What `locolib train` can remake for the style chapters."""

from dataclasses import replace

from locolib.styles.compression import NetworkRanks
from locolib.styles.corpus import STYLES
from locolib.styles.gallery import Gallery, OtherPerformers
from locolib.styles.held_out import HeldOut
from locolib.styles.network import Shape
from locolib.styles.pretraining import PUBLISHED, Pretraining
from locolib.styles.steering import Steering
from locolib.training import Experiment

EXPERIMENTS: dict[str, Experiment] = {
    "controller": Pretraining(),
    "controller-cp": Pretraining(shape=Shape(rank=100)),
    "controller-published": PUBLISHED,
    "controller-plain": replace(PUBLISHED, shape=Shape(width=640, points=1)),
    "network-ranks": NetworkRanks(),
    "steering": Steering(),
    "gallery": Gallery(),
    "other-performers": OtherPerformers(),
    **{f"held-out-{style}": HeldOut(style) for style in STYLES},
}
