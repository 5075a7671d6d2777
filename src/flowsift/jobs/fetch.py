"""Downloading a public dataset."""

import logging
import shutil
import tempfile
import zipfile
import zlib
from contextlib import ExitStack
from pathlib import Path

import pooch

from flowsift.datasets.publications import Download
from flowsift.errors import InputError
from flowsift.progress import Advance, stage
from flowsift.storage import replacing

_CHUNK_BYTES = 1 << 16


def fetch(download: Download, folder: Path) -> Path:
    """Put the archive's file in `folder`, once its checksum is right. A failure leaves nothing."""
    target = folder / download.member
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a folder with -o.")
    if target.exists():
        if target.is_file() and pooch.file_hash(str(target)) == download.sha256:
            return target
        raise InputError(
            f"{target} exists, and is not the published file. Move it, or name another folder "
            "with -o."
        )
    with tempfile.TemporaryDirectory(prefix="flowsift-") as scratch:
        unpacked = _unpack(_retrieve(download.url, scratch), download)
        if (found := pooch.file_hash(str(unpacked))) != download.sha256:
            raise InputError(
                f"{download.url}: {download.member} has the SHA-256 {found}, not the expected "
                f"{download.sha256}. Nothing was kept. Try again, or check whether the publisher "
                "has changed the file."
            )
        folder.mkdir(parents=True, exist_ok=True)
        with replacing(target) as partial:
            shutil.copyfile(unpacked, partial)
    return target


def _retrieve(url: str, scratch: str) -> Path:
    pooch.get_logger().setLevel(logging.WARNING)  # or it prints the archive's own checksum
    try:
        with ExitStack() as stages:
            downloader = pooch.HTTPDownloader(_Progress(stages), chunk_size=_CHUNK_BYTES)
            return Path(pooch.retrieve(url, None, "archive.zip", scratch, downloader=downloader))
    except OSError as error:  # which every error of the HTTP client is
        raise InputError(
            f"{url} could not be downloaded ({error}). Check the connection, or save it with a "
            "browser: flowsift reads the zip file as it is."
        ) from error


def _unpack(archive: Path, download: Download) -> Path:
    try:
        with zipfile.ZipFile(archive) as members:
            return Path(members.extract(download.member, archive.parent))
    except (zipfile.BadZipFile, zlib.error, KeyError) as error:
        raise InputError(
            f"{download.url} is not a sound zip file that holds {download.member}. Nothing was "
            "kept. Try again, or look for a new address on the publisher's page."
        ) from error


class _Progress:
    """The progress bar that Pooch expects, shown as a stage once the size is known."""

    def __init__(self, stages: ExitStack) -> None:
        self.total = 0
        self._stages = stages
        self._advance: Advance | None = None

    def update(self, size: int) -> None:
        if self._advance is None:
            self._advance = self._stages.enter_context(stage("Downloading", self.total or None))
        self._advance(size)

    def reset(self) -> None:
        """Pooch resets a finished bar only to fill it again, which needs no showing."""
        self._advance = lambda size: None

    def close(self) -> None:
        self._stages.close()
