"""`locolib character`."""

from pathlib import Path
from typing import Annotated

import tyro

import locolib
from locolib.cli.options import AS_FOUND, Device, Out, Reading, choose_device
from locolib.cli.outputs import check_output


def character(
    takes: Annotated[list[Path], tyro.conf.arg(metavar="TAKE [TAKE ...]")],
    /,
    *,
    out: Out,
    network: Annotated[Path | None, tyro.conf.arg(metavar="FILE")] = None,
    device: Device = "auto",
    reading: Reading = AS_FOUND,
) -> None:
    """Make a new character for `locolib characterize` from a few takes, with no labels.

    The file also holds the poses of the takes, so that a later network can fit the character again.

    Example: locolib character zombie_walk.bvh zombie_idle.bvh -o zombie.safetensors

    Args:
        takes: One second to ten minutes in all, of any humanoid. The first gives the body.
        out: The .safetensors file to write.
        network: Your own network, from `locolib train mocha --data`.
    """
    from locolib.cli.printing import printable
    from locolib.loading import blaming
    from locolib.mocha import shipped
    from locolib.motion.roles import find_roles

    check_output(out, [*takes, network, reading.mapping], ".safetensors")
    model = shipped.network(network or shipped.NETWORK, choose_device(device, gpu_helps=False))
    clips = [reading.load(path) for path in takes]
    for path, clip in zip(takes, clips, strict=True):
        with blaming(path):
            find_roles(clip)
    locolib.learn_character(clips, out.stem, network=model).save(out)
    seconds = sum(clip.seconds for clip in clips)
    print(
        printable(f"Wrote {out}, which holds the character and the {seconds:.1f} s of poses that it is from.")
    )
