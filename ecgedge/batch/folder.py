"""The folder of results. Only the client writes to it, and only one client at a time."""

import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

import filelock
import msgspec

from ecgedge.batch import parts
from ecgedge.batch.work import COLUMNS, Input
from ecgedge.errors import InputError
from ecgedge.files import replacing, require_unused, write_bytes
from ecgedge.io.writers import csv_bytes
from ecgedge.text import printable

FORMAT = 1
SUMMARY, _BEATS, _MARKER = "summary.csv", "beats", ".ecgedge-batch"


class _Marker(msgspec.Struct):
    format: int


class Results:
    def __init__(self, folder: Path) -> None:
        self._folder, self._beats = folder, folder / _BEATS
        self._parts: dict[str, Path] = {}  # by the name of each file that is done
        self._failed: dict[str, list[parts.Row]] = {}

    def remaining(self, files: Sequence[Input]) -> list[Input]:
        """Forget what came from a file that has changed or gone, or from another model."""
        stamps = {file.name: file.stamp for file in files}
        stored = {
            path: [(each.file, each.stamp) for each in parts.files_in(path)]
            for path in self._beats.glob("part-*.parquet")
        }
        names = [name for found in stored.values() for name, _ in found]
        if 2 * sum(name not in stamps for name in names) > len(names):
            raise InputError(f"{self._folder} mostly holds the results of other files. Name a new folder for --out.")
        for path, found in sorted(stored.items()):
            kept = {name for name, stamp in found if stamps.get(name) == stamp and name not in self._parts}
            if not kept:
                path.unlink()
            elif len(kept) < len(found):
                write_bytes(path, parts.only(path, [each for each in parts.files_in(path) if each.file in kept]))
            self._parts |= dict.fromkeys(kept, path)
        for path in self._beats.glob(".part-*"):  # half written when a run was killed
            path.unlink()
        return [file for file in files if file.name not in self._parts]

    def add(self, files: Sequence[Input], part: bytes | None, failed: Sequence[parts.Done]) -> None:
        self._failed |= {each.file: each.rows for each in failed}
        if part:
            write_bytes(path := self._beats / f"part-{uuid.uuid4().hex}.parquet", part)
            self._parts |= {file.name: path for file in files if file.name not in self._failed}

    def rows(self, files: Sequence[Input]) -> Iterator[parts.Row]:
        """In the order of `files`. Neighbours mostly share a part, so one part at a time is in memory."""
        loaded: tuple[Path | None, Mapping[str, list[parts.Row]]] = None, {}
        for file in files:
            if (path := self._parts.get(file.name)) and path != loaded[0]:
                loaded = path, {each.file: each.rows for each in parts.files_in(path)}
            yield from ({"file": file.name} | row for row in (loaded[1] if path else self._failed)[file.name])

    def write_summary(self, files: Sequence[Input]) -> None:
        columns = dict.fromkeys(COLUMNS)
        for row in self.rows(files):
            columns |= dict.fromkeys(row)
        with replacing(self._folder / SUMMARY) as temporary, temporary.open("wb") as summary:
            summary.write(csv_bytes([list(columns)]))
            for row in self.rows(files):
                cells = map(row.get, columns)
                summary.write(csv_bytes([[printable(cell) if isinstance(cell, str) else cell for cell in cells]]))


def is_result(path: Path) -> bool:
    return path.name == SUMMARY and path.with_name(_MARKER).exists()


@contextmanager
def opened(folder: Path) -> Iterator[Results]:
    if not (folder / _MARKER).exists():
        for name in (SUMMARY, _BEATS):
            require_unused(folder, name)
        folder.mkdir(parents=True, exist_ok=True)
        write_bytes(folder / _MARKER, msgspec.json.encode(_Marker(FORMAT)))
    try:
        if msgspec.json.decode((folder / _MARKER).read_bytes(), type=_Marker).format > FORMAT:
            raise InputError(f"{folder} was written by a newer ecgedge. Upgrade, or name a new folder for --out.")
    except msgspec.DecodeError as error:
        raise InputError(f"{folder / _MARKER} is damaged. Name a new folder for --out.") from error
    (folder / _BEATS).mkdir(exist_ok=True)
    try:
        with filelock.FileLock(folder / f"{_MARKER}.lock", blocking=False):
            yield Results(folder)
    except filelock.Timeout as error:
        raise InputError(f"Another batch is writing to {folder}. Wait for it, or name another --out.") from error
