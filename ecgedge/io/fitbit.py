"""Fitbit and Pixel Watch: the Web API's JSON, and the CSV of Google Takeout."""

from datetime import UTC, datetime
from functools import partial

import msgspec
import numpy as np

from ecgedge.io.documents import decode_json, header_line, listed_numbers, rows_by_name, starts_json
from ecgedge.io.recording import Stored, in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, time_of

# Takeout states neither; these are what the Web API gives for the same readings.
_RATE_HZ, _COUNTS_PER_MV = 250.0, 10922.0
_WAVEFORM = "waveformsamples"


class _Reading(msgspec.Struct, rename="camel"):
    waveform_samples: list[float]
    sampling_frequency_hz: float
    scaling_factor: float
    start_time: str | None = None
    result_classification: str | None = None


class _Page(msgspec.Struct, rename="camel"):
    ecg_readings: list[_Reading]


def recognises(source: Source) -> bool:
    return b'"ecgReadings"' in source.head if starts_json(source) else header_line(source, _WAVEFORM) is not None


def read(source: Source, lead: str | None) -> list[Stored]:
    choose_lead(["I"], lead)
    if starts_json(source):
        return [
            Stored(
                in_memory(np.array(reading.waveform_samples)),
                reading.sampling_frequency_hz,
                1 / reading.scaling_factor if reading.scaling_factor else None,
                "Fitbit",
                reading.result_classification,
                start_time=time_of(reading.start_time),
            )
            for reading in decode_json(source, _Page).ecg_readings
        ]
    return [
        Stored(
            partial(listed_numbers, row[_WAVEFORM]),
            _RATE_HZ,
            1 / _COUNTS_PER_MV,
            "Fitbit",
            row.get("resultclassification") or None,
            start_time=_takeout_time(row.get("readingtime", "")),
        )
        for row in rows_by_name(source, _WAVEFORM)
    ]


def _takeout_time(text: str) -> datetime | None:
    try:
        return datetime.strptime(text, "%a %b %d %H:%M:%S UTC %Y").replace(tzinfo=UTC)
    except ValueError:
        return time_of(text)
