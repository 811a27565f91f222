"""Movesense: the logger's CSV, and the JSON of a streamed ECG."""

import re
from datetime import datetime
from functools import partial

import msgspec
import numpy as np

from ecgedge.io.columns import expected_rows, values_in
from ecgedge.io.documents import decode_json, starts_json
from ecgedge.io.layout import find_layout
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.timing import measure_clock, with_gaps
from ecgedge.io.words import choose_lead

_MV_PER_COUNT = 0.381469726563e-3
_TITLE = re.compile(r"ECG\s+(\d\d\.\d\d\.\d\d\d\d\.\d\d\.\d\d)(\d+)", re.IGNORECASE)
_stored = partial(Stored, mv_per_value=_MV_PER_COUNT, device="Movesense", lead=None)


class _Packet(msgspec.Struct, rename="pascal"):
    samples: list[float]
    timestamp: float


class _Entry(msgspec.Struct):
    ecg: _Packet


class _Stream(msgspec.Struct):
    data: list[_Entry]


def _title(source: Source) -> re.Match[str] | None:
    return _TITLE.search("\n".join(line[:400] for line in source.head_lines[:10]))


def recognises(source: Source) -> bool:
    return bool(_title(source)) or (starts_json(source) and b'"ecg"' in source.head and b'"Samples"' in source.head)


def read(source: Source, lead: str | None) -> list[Stored]:
    choose_lead(["ECG"], lead)
    if title := _title(source):
        # The timestamps are the phone's and jump about, so only the title gives the rate.
        layout = find_layout(source)
        blocks = partial(values_in, source, layout, choose_lead(layout.names, "Sample"))
        start_time = datetime.strptime(title[1], "%d.%m.%y%H.%M.%S")
        return [_stored(blocks, float(title[2]), start_time=start_time, expected_samples=expected_rows(source))]
    packets = [entry.ecg for entry in decode_json(source, _Stream).data]
    times_ms = np.repeat([packet.timestamp for packet in packets], [len(packet.samples) for packet in packets])
    values = np.concatenate([packet.samples for packet in packets])
    clock = measure_clock(times_ms)
    rate_hz = round(1000 / clock.period, 4)
    return [_stored(partial(with_gaps, [(times_ms, values)], clock, rate_hz), rate_hz, expected_samples=len(values))]
