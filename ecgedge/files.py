"""Atomic output, and arrays on disk without pickle."""

import io
import os
import shutil
import tempfile
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from ecgedge.errors import InputError


def write_bytes(path: Path, content: bytes) -> None:
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def write_arrays(path: Path, arrays: Mapping[str, np.ndarray]) -> None:
    with replacing(path) as temporary, temporary.open("wb") as file:
        np.savez(file, allow_pickle=False, **arrays)


def arrays_bytes(arrays: Mapping[str, np.ndarray]) -> bytes:
    file = io.BytesIO()
    np.savez(file, allow_pickle=False, **arrays)
    return file.getvalue()


def read_arrays(path: Path, content: bytes | None = None) -> dict[str, np.ndarray]:
    """`content` is the file's bytes, if they have been read."""
    try:
        source = path.open("rb") if content is None else io.BytesIO(content)
        with source as file, np.load(file, allow_pickle=False) as archive:
            return dict(archive)
    except (OSError, ValueError, EOFError, TypeError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} is missing or is not a file of plain arrays: {error}") from error


def require_unused(folder: Path, pattern: str = "*") -> None:
    """Refuse a folder that already has a file of this name, or by default any file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. Name a new folder for --out.")
    if found := next(folder.glob(pattern), None):
        raise InputError(f"{folder} already holds {found.name}. Name a new or empty folder for --out.")


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder whose files move to `folder` only if the block succeeds."""
    folder = folder.resolve()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{folder.name}.", dir=folder.parent) as parent:
        scratch = Path(parent, "new")
        scratch.mkdir()
        yield scratch
        if not folder.exists():
            scratch.rename(folder)
            return
        # The folder itself stays: it may be the working directory or a mount point.
        for path in scratch.iterdir():
            shutil.move(path, folder / path.name)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path. A file that is there when the block succeeds takes the place of `path`."""
    temporary = path.with_name(f".{path.name}.{os.getpid()}")
    try:
        yield temporary
        if temporary.exists():
            temporary.replace(path)
    finally:
        temporary.unlink(missing_ok=True)
