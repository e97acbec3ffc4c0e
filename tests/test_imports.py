"""Imports point one way, and cheap things stay cheap to import."""

import ast
import subprocess
import sys
from pathlib import Path

import pytest

PACKAGE = Path(__file__).parent.parent / "locolib"
# From the bottom up. A part imports from its own layer and those below, but the METHODS never meet.
BELOW = [{"errors", "files"}, {"motion"}, {"formats"}, {"loading", "saving"}]
METHODS = {"mocha", "styles", "transitions"}
ABOVE = [METHODS | {"view"}, {"examples", "exports", "bench"}, {"cli"}, {"__init__", "__main__"}]
SHARED = {path.stem for path in PACKAGE.iterdir()}.difference(*BELOW, *ABOVE)  # datasets, training and so on
LEVEL = {part: level for level, layer in enumerate([*BELOW, SHARED, *ABOVE]) for part in layer}
# A clip saves and displays itself.
UPWARD = {("motion/clip.py", "saving"), ("motion/clip.py", "view")}


def imported_parts(source):
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            names = [alias.name for alias in node.names]
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, "relative imports would escape this check"
            names = [f"{node.module}.{alias.name}" for alias in node.names]
        else:
            continue
        yield from (name.split(".")[1] for name in names if name.startswith("locolib."))


def wrong_imports(file, source):
    part = file.split("/")[0].removesuffix(".py")
    return {
        other
        for other in imported_parts(source)
        if other != part and (file, other) not in UPWARD
        if LEVEL.get(other, LEVEL["examples"]) > LEVEL[part] or {part, other} <= METHODS
    }


def test_imports_point_one_way():
    files = {path.relative_to(PACKAGE).as_posix(): path.read_text("utf-8") for path in PACKAGE.rglob("*.py")}
    assert {file: wrong for file, source in files.items() if (wrong := wrong_imports(file, source))} == {}


@pytest.mark.parametrize(
    ("file", "source", "culprit"),
    [
        ("motion/root.py", "def late():\n    from locolib import metrics", "metrics"),
        ("styles/network.py", "import locolib.mocha.layers", "mocha"),
        ("view/scene.py", "from locolib import walk", "walk"),
    ],
)
def test_an_upward_or_sideways_import_is_caught(file, source, culprit):
    assert wrong_imports(file, source) == {culprit}


def test_drawing_without_a_notebook_loads_no_widget_library():
    code = "import sys; from locolib.view import strip, write_gif, write_html; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout
    assert "locolib.view.painter" in loaded.split()
    assert not {"anywidget", "ipywidgets", "pythreejs"} & set(loaded.split())
