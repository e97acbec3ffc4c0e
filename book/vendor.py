"""Copies others' JavaScript to where the built book and the playground find it with no network."""

import shutil
import subprocess
import sys
import tarfile
import tempfile
from importlib.metadata import distribution
from pathlib import Path

from locolib.view import web_runtime

VENDOR = Path(__file__).parent / "_static" / "vendor"
_ICONS = "dist/1551f4f60c37af51121f.woff2"
# For each package: a file inside it, and its place in the book.
_FROM_NPM = {
    "requirejs@2.3.8": [("require.js", "require.js")],
    "mathjax@3.2.2": [("es5/tex-svg-full.js", "tex-svg-full.js")],
    "@jupyter-widgets/html-manager@1.0.15": [
        ("dist/embed-amd.js", "embed-amd.js"),
        (_ICONS, f"@jupyter-widgets/{Path(_ICONS).name}"),
        (_ICONS, f"@jupyter-widgets/html-manager/{_ICONS}"),
    ],
    # The playground carries these inside its own page, so they go outside the book.
    web_runtime.PACKAGE: [(f"dist/{path.name}", str(path)) for path in web_runtime.FILES.values()],
}
_FROM_WHEELS = {
    "pythreejs": [("static/index.js", "jupyter-threejs.js"), ("static/three.js", "three.js")],
    "anywidget": [("nbextension/index.js", "anywidget.js")],
}


def provide() -> None:
    """Fetch what is missing. Once everything is there, this needs no network."""
    for package, members in _FROM_NPM.items():
        if not all((VENDOR / target).exists() for _, target in members):
            _unpack(package, members)
    for package, members in _FROM_WHEELS.items():
        for source, target in members:
            shutil.copy(str(distribution(package).locate_file(f"{package}/{source}")), VENDOR / target)


def _unpack(package: str, members: list[tuple[str, str]]) -> None:
    npm = shutil.which("npm") or Path(sys.executable).with_name("npm")  # where set-up puts one
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([npm, "pack", "--loglevel=error", package], cwd=folder, check=True)
        with tarfile.open(next(Path(folder).glob("*.tgz"))) as archive:
            for source, target in members:
                archive.extract(f"package/{source}", folder, filter="data")
                (VENDOR / target).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(Path(folder, "package", source), VENDOR / target)


if __name__ == "__main__":
    provide()
