"""Which takes there are, where they come from, and on what terms.

`bandai.tsv` gives the take numbers of each style and content by split. `files.tsv` lists all other files.
"""

import csv
from functools import cache
from pathlib import Path, PurePosixPath
from typing import NamedTuple

SPLITS = ("train", "validation", "test")


class Source(NamedTuple):
    credit: str
    terms: str


class Entry(NamedTuple):
    name: str
    source: str
    style: str
    content: str
    split: str
    file: str  # its path in a mirror; Bandai's takes share one archive
    skip: int = 0  # opening frames, at 30 fps, in which the capture has lost a limb


SOURCES = {
    "bandai1": Source("Bandai Namco Research Motion Dataset 1 (Kobayashi et al. 2023)", "CC BY-NC 4.0"),
    "bandai2": Source("Bandai Namco Research Motion Dataset 2 (Kobayashi et al. 2023)", "CC BY-NC 4.0"),
    "accad": Source("Open Motion Project, ACCAD, The Ohio State University", "CC BY 3.0"),
    "cmu": Source("mocap.cs.cmu.edu, funded by NSF EIA-0196217", "free to use, not to resell"),
    "100style": Source("The 100STYLE Dataset, Ian Mason", "CC BY 4.0"),
}

ARCHIVE = "bandai.tar.xz"
# GitHub may compress an archive differently each time, so the checksum covers the takes and not the archive:
# it is the SHA-256 of their SHA-256 digests, in hexadecimal, joined in order of name.
ARCHIVE_TAKES_SHA256 = "04aaa20f2f93c64970b1d61b08a0e60cae11a8aeff288f4c73211d387573aff4"

_RAW = "https://raw.githubusercontent.com"
_PUBLIC = {  # by a mirror path's first part and suffix
    (ARCHIVE, ".xz"): "https://github.com/BandaiNamcoResearchInc/Bandai-Namco-Research-Motiondataset"
    "/archive/74ead3ba1ae4696404e6086233779f60de8bf9ef.tar.gz",
    ("accad", ".bvh"): _RAW + "/NCCA/BVH/80259392f1d49fb5037fd867b82d5a3d1268286d/bvh/{name}",
    ("cmu", ".amc"): _RAW + "/maxxgx/motion-graphs/45372d896ea84ca1b7f14b69f76d74f60106b8e3"
    "/MotionGraphs/resources/mocap/{subject}/{name}",
    ("cmu", ".bvh"): _RAW + "/leonardo-ono/Java3D_HierarchicArticulatedObjects_RollCharacterAnimationTest"
    "/9fb8a52142af91c804a26d816e3000ccff2f4b0a/src/res/{name}",
    ("100style", ".bvh"): _RAW + "/endomorphosis/RSMT-Realtime-Stylized-Motion-Transition"
    "/97c4bbb93f350149e178fe01ebd14850a341c3ef/output/web_viewer/{name}",
}


def public_url(file: str) -> str:
    path = PurePosixPath(file)
    pattern = _PUBLIC[path.parts[0], path.suffix.replace(".asf", ".amc")]
    return pattern.format(name=path.name, subject=path.stem.partition("_")[0])


@cache
def checksums() -> dict[str, str]:
    """The SHA-256 of every file but the archive."""
    return {row["file"]: row["sha256"] for row in _table("files.tsv")}


@cache
def entries() -> tuple[Entry, ...]:
    """Every take, by source and then by name."""
    found = []
    for row in _table("bandai.tsv"):
        source, style, content = row["source"], row["style"], row["content"]
        found += [
            Entry(
                f"dataset-{source[-1]}_{content}_{style}_{number:03}", source, style, content, split, ARCHIVE
            )
            for split in SPLITS
            for number in _numbers(row[split])
        ]
    for row in _table("files.tsv"):
        path = PurePosixPath(row["file"])
        if row["split"] in SPLITS:
            labels = row["style"], row["content"], row["split"]
            found.append(Entry(path.stem, path.parts[0], *labels, row["file"], int(row["skip"])))
    return tuple(sorted(found, key=lambda entry: (list(SOURCES).index(entry.source), entry.name)))


def _table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader(Path(__file__).with_name(name).read_text().splitlines(), delimiter="\t"))


def _numbers(ranges: str) -> list[int]:
    """ "1-3,7" is 1, 2, 3 and 7, and "-" is none."""
    spans = [span.split("-") for span in ranges.split(",") if span != "-"]
    return [number for span in spans for number in range(int(span[0]), int(span[-1]) + 1)]
