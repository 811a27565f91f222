"""Polar H10, as Polar Sensor Logger and ECGLogger save it."""

from dataclasses import replace

from ecgedge.io.documents import header_line
from ecgedge.io.layout import find_layout
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.table import read_table
from ecgedge.io.words import words_of

_HEADERS = (("phonetimestamp", "sensortimestampns"), ("time", "ecg", "hr", "rr", "marker"))


def recognises(source: Source) -> bool:
    return any(header_line(source, *names) is not None for names in _HEADERS)


def read(source: Source, lead: str | None) -> list[Stored]:
    layout = find_layout(source)
    # The same logger writes heart rate and acceleration files, which have no column named ECG.
    stored = read_table(source, layout, lead or next((name for name in layout.names if "ecg" in words_of(name)), "ecg"))
    # ECGLogger does not name its unit, which is millivolts.
    return [replace(stored, device="Polar H10", lead="chest strap", mv_per_value=stored.mv_per_value or 1.0)]
