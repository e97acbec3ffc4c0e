"""`locolib train`."""

from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import tyro

from locolib.cli.options import Device, choose_device
from locolib.cli.printing import print_table
from locolib.errors import InputError

METHODS = ("styles", "transitions", "mocha")


def train(
    experiment: str | None = None,
    /,
    *,
    data: Annotated[Path | None, tyro.conf.arg(metavar="FOLDER")] = None,
    out: Annotated[Path | None, tyro.conf.arg(aliases=["-o"], metavar="FOLDER")] = None,
    device: Device = "auto",
    seed: int = 0,
) -> None:
    """Retrain a checkpoint that the book uses, or the same model on your own takes.

    Example: locolib train controller --data my_takes --out my_model

    Args:
        experiment: Leave it out to list them all.
        data: A folder of your .bvh or .amc files, with a subfolder for each style.
        out: Where to write. By default over the project's own files, or with --data in runs/EXPERIMENT.
        seed: The same seed on the same device gives the same result.
    """
    from locolib import processes
    from locolib.training import Run

    experiments = _experiments()
    if experiment is None:
        print_table([(name, (each.__doc__ or "").partition("\n")[0]) for name, each in experiments.items()])
        return
    if experiment not in experiments:
        raise InputError(f"There is no experiment {experiment!r}; there are {', '.join(experiments)}.")
    if data and not data.is_dir():
        raise InputError(f"{data} is not a folder.")
    device = choose_device(device)
    out = out or (data and Path("runs", experiment))
    with processes.joined(device):
        if out and processes.rank() == 0:
            out.mkdir(parents=True, exist_ok=True)
        experiments[experiment].run(Run(experiment, device, seed, data, out))
        print(f"Finished {experiment}" + (f"; its files are in {out}." if out else "."))


def _experiments() -> dict[str, Any]:
    found: dict[str, Any] = {}
    for method in METHODS:
        found |= import_module(f"locolib.{method}.experiments").EXPERIMENTS
    return found
