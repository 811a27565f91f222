"""A file on disk or in an archive, as the readers see it."""

import io
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import IO, TextIO

from ecgedge.errors import InputError
from ecgedge.limits import WHOLE_FILE_BYTES

_HEAD_BYTES = 2**16
_ENCODING = "utf-8-sig"


@dataclass(frozen=True)
class Source:
    name: str
    size: int
    open: Callable[[], IO[bytes]]
    path: Path | None = None

    @classmethod
    def of(cls, path: Path) -> "Source":
        return cls(str(path), path.stat().st_size, lambda: path.open("rb"), path)

    @cached_property
    def head(self) -> bytes:
        with self.open() as file:
            return file.read(_HEAD_BYTES)

    @cached_property
    def head_lines(self) -> list[str]:
        """The first lines. A line that the head cuts short is left out, unless it is the only one."""
        lines = _decoded(io.BytesIO(self.head)).read().split("\n")
        return lines[:-1] if self.size > len(self.head) and len(lines) > 1 else lines

    def forget_head(self) -> None:
        """An export can have thousands of recordings, and each keeps its source."""
        for name in ("head", "head_lines"):
            vars(self).pop(name, None)

    def open_text(self) -> TextIO:
        return _decoded(self.open())

    def content(self) -> bytes:
        if self.size > WHOLE_FILE_BYTES:
            raise InputError(f"it is over the limit of {WHOLE_FILE_BYTES // 2**20} MB for this format")
        with self.open() as file:
            return file.read()

    def text(self) -> str:
        return _decoded(io.BytesIO(self.content())).read()


def _decoded(file: IO[bytes]) -> TextIO:
    return io.TextIOWrapper(file, encoding=_ENCODING, errors="replace")
