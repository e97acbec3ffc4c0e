"""A clip to a file, in the format that the file's suffix names."""

from importlib import import_module
from pathlib import Path

from locolib.errors import InputError
from locolib.files import write_atomically
from locolib.motion.clip import Clip

# Each writer turns a clip into bytes. They are imported on use, as the viewer's libraries are slow to load.
_WRITERS = {
    ".bvh": ("locolib.formats.bvh_writer", "write_bvh"),
    ".glb": ("locolib.view.glb", "write_glb"),
    ".html": ("locolib.view.page", "write_html"),
    ".gif": ("locolib.view.gif", "write_gif"),
}
SUFFIXES = tuple(_WRITERS)


def check_suffix(path: str | Path) -> str:
    """The suffix in lower case, if it names a format that can be written."""
    suffix = Path(path).suffix.lower()
    if suffix not in _WRITERS:
        raise InputError(f"{path} must end in {', '.join(SUFFIXES[:-1])} or {SUFFIXES[-1]}.")
    return suffix


def save(clip: Clip, path: str | Path) -> None:
    """Write `.bvh`, `.glb`, `.html` or `.gif`. An existing file is replaced only by a complete one."""
    module, writer = _WRITERS[check_suffix(path)]
    if not len(clip):
        raise InputError(f"{path} was not written, because the clip has no frames.")
    if not (clip.rotations.isfinite().all() and clip.translations.isfinite().all()):
        raise InputError(f"{path} was not written, because the motion holds NaN or infinity.")
    write_atomically(path, getattr(import_module(module), writer)(clip))
