"""Real motion capture on the book's rig: the manifest, fetching, the cache and the fixed splits."""

from locolib.datasets.catalogue import available, takes
from locolib.datasets.take import Take

__all__ = ["Take", "available", "takes"]
