"""`stream --out`: a file that appears only when it is whole, and holds only recordings that were read to the end."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import IO

import numpy as np

from ecgedge.cli.displays import Display
from ecgedge.cli.inputs import check_out
from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.files import replacing
from ecgedge.io import Recording
from ecgedge.io.writers import ENCODERS, HEADERS, Encoder, WfdbEncoder


class Saver:
    def __init__(self, file: IO[bytes], suffix: str) -> None:
        self._file, self._suffix = file, suffix
        self.worth_keeping = False
        file.write(HEADERS.get(suffix, b""))

    def beside(self, display: Display, number: int, recording: Recording) -> Display:
        return _Saving(display, self._file, ENCODERS[self._suffix](number, recording))


def check(out: Path, file: str, recordings: Mapping[int, Recording | InputError]) -> None:
    check_out(out, list(ENCODERS), file)
    if ENCODERS[out.suffix.lower()] is WfdbEncoder and len(recordings) > 1:
        raise InputError("A WFDB annotation file holds one recording. Pass --recording with its number.")
    if out.suffix.lower() == ".atr" and out.exists() and out.with_suffix(".hea").exists():
        raise InputError(f"{out} holds that record's reference annotations. Name another --out, such as NAME.ann.")


@contextmanager
def saver_of(out: Path | None) -> Iterator[Saver | None]:
    if out is None:
        yield None
        return
    with replacing(out) as temporary:
        with temporary.open("wb") as file:
            yield (saver := Saver(file, out.suffix.lower()))
        if not saver.worth_keeping:
            temporary.unlink()


class _Saving(Display):
    def __init__(self, display: Display, file: IO[bytes], encode: Encoder) -> None:
        self._display, self._file, self._encode, self._start = display, file, encode, file.tell()

    def __enter__(self) -> Display:
        self._display.__enter__()
        return self

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        self._file.write(self._encode(events))
        self._display.show(events, samples_mv)

    def __exit__(self, *error: object) -> None:
        if error[0]:
            self._file.truncate(self._file.seek(self._start))
        self._display.__exit__(*error)
