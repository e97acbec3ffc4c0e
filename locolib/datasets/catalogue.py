"""Choosing takes."""

import os
from collections.abc import Collection
from pathlib import Path

from locolib.datasets import cache, manifest
from locolib.datasets.take import Take
from locolib.errors import InputError

Filter = str | Collection[str] | None


def available() -> bool:
    """Whether `takes` can answer without the public sources: from the cache, its downloads or a mirror."""
    files = [manifest.ARCHIVE, *manifest.checksums()]
    return (
        cache.is_current()
        or bool(os.environ.get("LOCOLIB_MIRROR"))
        or all((cache.downloads() / file).is_file() for file in files)
    )


def takes(
    source: Filter = None,
    style: Filter = None,
    content: Filter = None,
    split: Filter = None,
    folder: str | Path | None = None,
) -> list[Take]:
    """The takes that pass every filter, in a fixed order. A filter is one label or several.

    With `folder`, they are the user's own takes instead, and `source` is ignored.
    """
    filters = {"source": source, "style": style, "content": content, "split": split}
    wanted = {
        field: {labels} if isinstance(labels, str) else set(labels)
        for field, labels in filters.items()
        if labels is not None
    }

    def passes(take: Take | manifest.Entry) -> bool:
        return all(getattr(take, field) in labels for field, labels in wanted.items())

    if folder is not None:
        from locolib.datasets.own import own_takes

        wanted.pop("source", None)
        return list(filter(passes, own_takes(Path(folder))))
    for field, labels in wanted.items():
        known = {getattr(entry, field) for entry in manifest.entries()}
        if labels and not labels & known:
            raise InputError(
                f"No take has the {field} {min(labels)!r}; there are {', '.join(sorted(known))}."
            )
    if not available():
        raise InputError("There is no motion capture here yet; run `locolib data fetch` first.")
    if not cache.is_current():
        from locolib.datasets.fetching import fetch

        fetch()
    chosen = list(filter(passes, manifest.entries()))
    clips = cache.read(entry.name for entry in chosen)
    return [
        Take(entry.name, entry.source, entry.style, entry.content, entry.split, clip[entry.skip :])
        for entry, clip in zip(chosen, clips, strict=True)
    ]
