import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


def pytest_configure(config):
    config.addinivalue_line("markers", "real_data: needs the real motion capture")


def pytest_runtest_setup(item):
    from locolib import datasets

    if item.get_closest_marker("real_data") and not datasets.available():
        pytest.skip("no real motion capture: run `locolib data fetch` or set LOCOLIB_MIRROR")


@pytest.fixture(scope="session")
def mirror():
    """The folder of raw capture files that LOCOLIB_MIRROR names."""
    folder = os.environ.get("LOCOLIB_MIRROR")
    if not folder or not Path(folder).is_dir():
        pytest.skip("LOCOLIB_MIRROR is not a folder")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def rigs_folder(mirror):
    """BVH files as other exporters write them, in `rigs` beside the mirror."""
    if not (mirror.parent / "rigs").is_dir():
        pytest.skip("no folder of other exporters' files beside LOCOLIB_MIRROR")
    return mirror.parent / "rigs"
