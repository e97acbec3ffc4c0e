"""From the public sources, or a mirror, to the cache."""

import hashlib
import logging
import lzma
import os
import shutil
import tarfile
import warnings
import zlib
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import Any

import pooch
from filelock import FileLock
from tqdm.auto import tqdm

from locolib.datasets import cache, manifest
from locolib.datasets.take import prepared
from locolib.errors import InputError
from locolib.formats.text import FileWarning
from locolib.loading import load
from locolib.motion.clip import Clip


def fetch() -> None:
    """Download what is missing or damaged, then build the cache unless it is current."""
    cache.downloads().mkdir(parents=True, exist_ok=True)
    with FileLock(cache.folder() / "fetch.lock"):
        for file, checksum in _progress(manifest.checksums().items(), "Fetching", "file"):
            _download(file, checksum)
        if cache.is_current():
            return
        with warnings.catch_warnings(action="ignore", category=FileWarning):
            clips = _archived_clips()
            loose = [entry for entry in manifest.entries() if entry.file != manifest.ARCHIVE]
            for entry in _progress(loose, "Reading the others", "take"):
                clips[entry.name] = prepared(load(cache.downloads() / entry.file))
        cache.write(clips)


def check_downloads() -> dict[str, str]:
    """Each file's state. The archive is only looked for, since its takes are checked as they are read."""
    states = {}
    for file, checksum in {manifest.ARCHIVE: None, **manifest.checksums()}.items():
        path = cache.downloads() / file
        sound = path.is_file() and checksum in (None, checksum and pooch.file_hash(str(path)))
        states[file] = "in place" if sound else "damaged" if path.is_file() else "missing"
    return states


def _progress(items: Any, what: str, unit: str, total: int | None = None) -> Any:
    return tqdm(items, what, total, unit=unit, leave=False, disable=None)


def _download(file: str, checksum: str | None) -> Path:
    """Pooch gives a file its name only once it is complete and its checksum is right."""
    mirror = os.environ.get("LOCOLIB_MIRROR", "").removeprefix("file://").rstrip("/")
    address = f"{mirror}/{file}" if mirror else manifest.public_url(file)
    remote = "://" in address
    downloader = pooch.HTTPDownloader(progressbar=file == manifest.ARCHIVE, timeout=30) if remote else _copy
    target = cache.downloads() / file
    pooch.get_logger().setLevel(logging.WARNING)
    try:
        return Path(pooch.retrieve(address, checksum, target.name, target.parent, downloader=downloader))
    except OSError as error:  # the errors of requests are among these
        response = getattr(error, "response", None)
        cause = f"HTTP {response.status_code}" if response is not None else error.strerror or "no connection"
        advice = "check LOCOLIB_MIRROR" if mirror else "try again, or set LOCOLIB_MIRROR to a copy"
        raise InputError(f"Could not fetch {address} ({cause}); {advice}.") from error
    except ValueError as error:
        raise InputError(f"{address} does not match its checksum, so it was not kept.") from error


def _copy(source: str, target: str, _: Any) -> None:
    shutil.copyfile(Path(source).expanduser(), target)


def _archived_clips() -> dict[str, Clip]:
    """Bandai's takes, read in one pass and returned only if all are as the manifest says."""
    names = {entry.name for entry in manifest.entries() if entry.file == manifest.ARCHIVE}
    archive = _download(manifest.ARCHIVE, None)
    clips, digests, failure = {}, {}, None
    for name, content in _progress(_members(archive, names), "Reading Bandai's takes", "take", len(names)):
        digests[name] = hashlib.sha256(content).hexdigest()
        try:
            clips[name] = prepared(load(f"{name}.bvh", content=content))
        except InputError as error:
            failure = error
    joined = "".join(digests[name] for name in sorted(digests))
    if hashlib.sha256(joined.encode()).hexdigest() != manifest.ARCHIVE_TAKES_SHA256:
        archive.unlink()
        raise InputError(f"{manifest.ARCHIVE} does not match its checksum, so it was not kept; fetch again.")
    if failure:
        raise failure
    return clips


def _members(archive: Path, names: set[str]) -> Iterator[tuple[str, bytes]]:
    """Nothing is unpacked to disk. A broken archive just ends early, and so fails its checksum."""
    try:
        with tarfile.open(archive) as members:
            for member in members:
                path = PurePosixPath(member.name)
                file = members.extractfile(member) if member.isfile() else None
                if file and path.suffix == ".bvh" and path.stem in names:
                    yield path.stem, file.read()
    except (tarfile.TarError, lzma.LZMAError, zlib.error, EOFError, OSError):
        return
