"""Withings `signal.csv`: one recording a row, in microvolts."""

from functools import partial

from ecgedge.errors import InputError
from ecgedge.io.documents import header_line, listed_numbers, rows_by_name
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, time_of

_COLUMNS = ("frequency", "wearposition", "signal")
_SPREADSHEET_CELL = 32767


def recognises(source: Source) -> bool:
    return header_line(source, *_COLUMNS) is not None


def read(source: Source, lead: str | None) -> list[Stored]:
    choose_lead(["I"], lead)
    rows = rows_by_name(source, *_COLUMNS)
    for row in rows:
        # A spreadsheet cuts a long cell short without a word.
        if len(row["signal"]) == _SPREADSHEET_CELL and row["signal"].count(",") + 1 < _stated_samples(row):
            raise InputError("a spreadsheet cut its samples short. Use the file as Withings exported it")
    return [
        Stored(
            partial(listed_numbers, row["signal"]),
            rate_hz=float(row["frequency"].replace(",", ".")),
            mv_per_value=1e-3,
            device="Withings",
            start_time=time_of(row.get("date")),
        )
        for row in rows
    ]


def _stated_samples(row: dict[str, str]) -> float:
    return float(row["frequency"]) * float(row.get("duration") or 0)
