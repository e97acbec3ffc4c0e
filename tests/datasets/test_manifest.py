import csv
from collections import Counter

import pytest

from locolib import datasets
from locolib.datasets import manifest
from locolib.motion import rig


def test_every_take_is_in_one_split_only():
    assert len({entry.name for entry in manifest.entries()}) == len(manifest.entries())


def test_every_style_and_content_of_the_main_set_is_in_all_three_splits():
    counts = Counter((e.style, e.content, e.split) for e in manifest.entries() if e.source == "bandai2")
    assert len(counts) == 7 * 10 * 3 and min(counts.values()) >= 2


@pytest.mark.parametrize("source", ["bandai1", "accad", "cmu"])
def test_the_smaller_sets_hold_out_walks_and_runs(source):
    found = {(entry.content, entry.split) for entry in manifest.entries() if entry.source == source}
    assert found >= {(content, split) for content in ("walk", "run") for split in manifest.SPLITS}


def test_public_addresses_are_those_that_the_mirror_records(mirror):
    if not (mirror / "SOURCES.tsv").exists():
        pytest.skip("this mirror does not record its sources")
    rows = csv.DictReader((mirror / "SOURCES.tsv").read_text().splitlines(), delimiter="\t")
    recorded = {
        row["file"]: "https://raw.githubusercontent.com/{repo}/{commit}/{path}".format(**row) for row in rows
    }
    assert {file: manifest.public_url(file) for file in manifest.checksums()} == recorded


@pytest.mark.real_data
@pytest.mark.parametrize("source", manifest.SOURCES)
def test_real_walks_are_on_the_books_rig_with_their_feet_on_the_floor(source):
    walks = datasets.takes(source, content="walk", split="test")
    assert walks
    for take in walks:
        assert (take.clip.skeleton.names, take.clip.fps) == (rig.NAMES, 30)
        positions = take.clip.positions()
        assert abs(rig.feet(positions)[..., 1].flatten(1).amin(1).median() - rig.TOE_HEIGHT) < 0.05, take.name
        assert (positions[1] - positions[0]).norm(dim=-1).max() < 0.25, f"{take.name} opens with a jump"
