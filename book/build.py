"""Executes the book's notebooks with papermill and builds its pages: `python -m book.build`."""

import os
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal

import tyro
import yaml
from sphinx_external_toc.parsing import parse_toc_yaml

from book import vendor

ROOT = Path(__file__).parent.parent
Budget = Literal["quick", "full"]


def build(
    pages: tuple[str, ...] = (),
    /,
    budget: Budget = "quick",
    out: Path = ROOT / "_build",
    html: bool = True,
    jobs: int = 2,
) -> None:
    """Build the book into OUT/html. The notebooks themselves stay free of outputs.

    Args:
        pages: Only these pages, such as motion-as-data. The default is the whole book.
        budget: How long each chapter trains on the page.
        out: Where the executed notebooks and the pages go.
        html: With --no-html, stop after executing the notebooks.
        jobs: How many notebooks run at once. Each has one thread, unless OMP_NUM_THREADS is set.
    """
    sources = [_find(Path(page).stem) for page in pages or parse_toc_yaml(ROOT / "_toc.yml")]
    stage = _stage(out.resolve() / "src", sources, whole=not pages)
    notebooks = [source for source in sources if source.suffix == ".ipynb"]
    with ThreadPoolExecutor(jobs) as pool:
        succeeded = list(pool.map(lambda source: _execute(source, stage, budget), notebooks))
    if not all(succeeded):
        sys.exit("The book was not built, because a notebook failed.")
    if html:
        _render(stage, strict=not pages)


def _find(name: str) -> Path:
    known = [*ROOT.glob("notebooks/*.ipynb"), *ROOT.glob("book/*.ipynb"), *ROOT.glob("book/*.md")]
    for source in known:
        if source.stem == name:
            return source.relative_to(ROOT)
    sys.exit(f"There is no page {name}; the pages are {', '.join(sorted(page.stem for page in known))}.")


def _stage(stage: Path, sources: list[Path], whole: bool) -> Path:
    shutil.rmtree(stage, ignore_errors=True)
    vendor.provide()
    for folder in ("book", "notebooks"):
        shutil.copytree(ROOT / folder, stage / folder)
    for name in ("_config.yml", "_toc.yml"):
        shutil.copy(ROOT / name, stage)
    if not whole:
        root, *rest = (source.with_suffix("").as_posix() for source in sources)
        chapters = {"chapters": [{"file": page} for page in rest]} if rest else {}
        (stage / "_toc.yml").write_text(yaml.safe_dump({"format": "jb-book", "root": root, **chapters}))
    return stage


def _execute(source: Path, stage: Path, budget: Budget) -> bool:
    command = [sys.executable, "-m", "papermill", ROOT / source, stage / source, "--kernel", "python3"]
    command += ["--cwd", ROOT / source.parent, "--no-progress-bar", "--no-request-save-on-cell-execute"]
    if budget != "quick":  # a notebook's own default needs no second cell on the page
        command += ["--parameters", "budget", budget]
    settings = {"LOCOLIB_STATIC_PAGE": "1", "OMP_NUM_THREADS": "1", "TQDM_DISABLE": "1"}
    log, start = stage / source.with_suffix(".log"), time.perf_counter()
    with log.open("w") as file:
        process = subprocess.Popen(command, env=settings | os.environ, stdout=file, stderr=file)
        _, status, usage = os.wait4(process.pid, 0)  # its usage includes the kernel's
    if status:
        print(f"{source} failed:\n{log.read_text()[-4000:]}", file=sys.stderr, flush=True)
        return False
    gigabytes = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)
    seconds, processor = time.perf_counter() - start, usage.ru_utime + usage.ru_stime
    print(f"{source.stem:32}{seconds:5.0f} s ({processor:.0f} s of CPU), peak {gigabytes:.2f} GB", flush=True)
    return True


def _render(stage: Path, strict: bool) -> None:
    """Run Jupyter Book. Warnings are errors, except in a part of the book, whose links lead nowhere."""
    command = [Path(sys.executable).with_name("jupyter-book"), "build", stage, "--quiet"]
    result = subprocess.run(command + ["-W", "--keep-going"] * strict, stdout=subprocess.DEVNULL)
    if result.returncode:
        sys.exit("Jupyter Book failed.")
    pages = stage.with_name("html")
    shutil.rmtree(pages, ignore_errors=True)
    shutil.move(stage / "_build" / "html", pages)
    print(f"The book is at {(pages / 'index.html').as_uri()}")


if __name__ == "__main__":
    tyro.cli(build)
