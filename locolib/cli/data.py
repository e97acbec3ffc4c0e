"""`locolib data`."""

from collections import Counter
from typing import Literal

from locolib.cli.printing import print_table


def data(action: Literal["fetch", "status"], /) -> None:
    """Download and check the real motion capture, or show what is here.

    Files come from their public sources, or from the folder or URL in LOCOLIB_MIRROR. They are kept in
    LOCOLIB_CACHE, which is by default your user cache folder.

    Example: locolib data fetch

    Args:
        action: fetch gets what is missing and builds the cache; status checks it and changes nothing.
    """
    from locolib.datasets import cache, fetching, manifest

    if action == "fetch":
        fetching.fetch()
    counts = Counter((entry.source, entry.split) for entry in manifest.entries())
    rows = [
        (name, *(str(counts[name, split]) for split in manifest.SPLITS), source.terms, source.credit)
        for name, source in manifest.SOURCES.items()
    ]
    print_table([("Source", "Train", "Validation", "Test", "Terms", "Credit"), *rows])
    files = Counter(fetching.check_downloads().values())
    print(f"\nFolder: {cache.folder()}")
    print("Files: " + ", ".join(f"{count} {state}" for state, count in files.items()))
    print(
        "Takes: "
        + (f"all {counts.total():,} ready" if cache.is_current() else "not ready; run `locolib data fetch`")
    )
