"""What `ecgedge stream` was pointed at, as recordings."""

import os
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io import Recording
from ecgedge.io.archives import in_folder
from ecgedge.io.live import live_blocks
from ecgedge.io.reading import given_mv_per_value
from ecgedge.limits import checked_rate_hz

PICTURES = (".png", ".pdf", ".svg")


def is_live(file: str) -> bool:
    return file == "-" or Path(file).is_fifo() or Path(file).is_char_device()


def live_recording(file: str, rate_hz: float | None, unit: str | None, gain: float | None) -> Recording:
    if rate_hz is None:
        raise InputError("Live samples do not state their sampling rate. Pass --rate HZ.")
    rate_hz, scale = checked_rate_hz(rate_hz), given_mv_per_value(unit, gain) or 1.0

    def blocks() -> Iterator[np.ndarray]:
        # Opened only now: while the stages compile, a device's buffer could overflow and lose samples unseen.
        yield from live_blocks(0 if file == "-" else os.open(file, os.O_RDONLY | getattr(os, "O_NOCTTY", 0)), scale)

    return Recording(rate_hz, None, None, None, None, None, file, blocks)


def numbered(found: Sequence[Recording | InputError], choice: str | None) -> dict[int, Recording | InputError]:
    """All of them, or those with the chosen number or file name."""
    chosen = {
        number: each
        for number, each in enumerate(found)
        if choice in (None, str(number)) or (isinstance(each, Recording) and _is_named(each, choice))
    }
    if not chosen:
        raise InputError(
            f"There is no recording {choice!r}. Pass --recording with a number from 0 to {len(found) - 1}."
        )
    return chosen


def only_one(found: Sequence[Recording | InputError], choice: str | None) -> Recording:
    first, *others = numbered(found, choice).values()
    if others:
        raise InputError(
            f"There are {len(found)} recordings. Pass --recording with a number from 0 to {len(found) - 1}."
        )
    if isinstance(first, InputError):
        raise first
    return first


def check_out(out: Path, suffixes: Sequence[str], source: Path | str) -> None:
    """Before the work starts."""
    if out.suffix.lower() not in suffixes:
        raise InputError(f"--out must end in {', '.join(suffixes[:-1])} or {suffixes[-1]}.")
    if out.is_dir():
        raise InputError(f"{out} is a folder. Name a file for --out.")
    given = Path(source)
    if out.exists() and given.exists() and any(map(out.samefile, in_folder(given) if given.is_dir() else [given])):
        raise InputError(f"{out} is itself an input. Name another --out.")
    out.parent.mkdir(parents=True, exist_ok=True)


def _is_named(recording: Recording, choice: str | None) -> bool:
    """A number always means the position, even in a folder of files named by numbers."""
    source = Path(recording.source)
    return choice == source.name or (choice == source.stem and not choice.isdecimal())
