"""Learn each file's walk and put it back on that rig: `python benchmarks/own_rig_styles.py FILE...`."""

import sys
from pathlib import Path

import locolib
from locolib import results
from locolib.metrics import limb_angles, measurable


def main(files: list[str]) -> None:
    errors = {}
    for file in map(Path, files):
        clip = locolib.load(file)
        walked = locolib.walk(locolib.learn_style(clip), onto=clip)
        own, ours = (limb_angles(measurable(each)).median(0).values for each in (clip, walked))
        errors[file.stem] = {
            "mean": float((own - ours).abs().mean()),
            "worst": float((own - ours).abs().max()),
        }
        print(file.stem, errors[file.stem], flush=True)
    results.record("own-rig-styles", errors)


if __name__ == "__main__":
    main(sys.argv[1:])
