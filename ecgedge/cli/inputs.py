"""What `ecgedge stream` was pointed at, as recordings."""

import os
from functools import partial
from pathlib import Path

from ecgedge.errors import InputError
from ecgedge.io import Recording, read
from ecgedge.io.live import live_blocks
from ecgedge.io.reading import given_mv_per_value
from ecgedge.limits import checked_rate_hz


def is_live(file: str) -> bool:
    return file == "-" or Path(file).is_fifo() or Path(file).is_char_device()


def live_recording(file: str, rate_hz: float | None, unit: str | None, gain: float | None) -> Recording:
    if rate_hz is None:
        raise InputError("Live samples do not state their sampling rate. Pass --rate HZ.")
    rate_hz, scale = checked_rate_hz(rate_hz), given_mv_per_value(unit, gain) or 1.0
    descriptor = 0 if file == "-" else os.open(file, os.O_RDONLY | getattr(os, "O_NOCTTY", 0))
    return Recording(rate_hz, None, None, None, None, None, file, partial(live_blocks, descriptor, scale))


def chosen_recordings(
    file: str, choice: str | None, rate_hz: float | None, unit: str | None, gain: float | None, lead: str | None
) -> dict[int, Recording]:
    """By their numbers in the file."""
    recordings = dict(enumerate(read(file, rate_hz=rate_hz, unit=unit, gain=gain, lead=lead)))
    if choice is None:
        return recordings
    chosen = {number: each for number, each in recordings.items() if choice == str(number)} or {
        number: each
        for number, each in recordings.items()
        if choice in (Path(each.source).name, Path(each.source).stem)
    }
    if not chosen:
        raise InputError(
            f"{file} has no recording {choice!r}. Pass --recording with a number from 0 to {len(recordings) - 1}."
        )
    return chosen
