"""EDF, EDF+C and BDF, through edfio. It is given the header and a few records at a time, to bound memory."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, lead_named, mv_per_unit

_EDF, _BDF = b"0       ", b"\xffBIOSEMI"
_START, _KIND, _RECORDS, _SIGNALS = slice(168, 184), slice(192, 197), slice(236, 244), slice(252, 256)
_BLOCK_BYTES = 2**19


class _Frame(NamedTuple):
    header: bytes
    record_bytes: int
    records: int


def recognises(source: Source) -> bool:
    return source.head.startswith((_EDF, _BDF)) and b"\n" not in source.head[:256]


def read(source: Source, lead: str | None) -> list[Stored]:
    frame = _frame(source)
    signals = next(_pieces(source, frame)).signals if frame.records else ()
    if not signals:
        return []
    channel = choose_lead([signal.label for signal in signals], lead)
    signal = signals[channel]
    if signal.physical_min == signal.physical_max or signal.digital_min == signal.digital_max:
        raise InputError("its signal has no calibration: the minimum equals the maximum")
    start_time = None
    with suppress(ValueError):
        start_time = datetime.strptime(frame.header[_START].decode(), "%d.%m.%y%H.%M.%S")
    stored = Stored(
        partial(_blocks, source, frame, channel),
        signal.sampling_frequency,
        mv_per_unit(signal.physical_dimension),
        lead=lead_named(signal.label),
        start_time=start_time,
        expected_samples=frame.records * signal.samples_per_data_record,
    )
    return [stored]


def _frame(source: Source) -> _Frame:
    if source.head[_KIND].endswith(b"+D"):
        raise InputError("it is a discontinuous EDF+D file. Convert it to EDF+C, for example with EDFbrowser")
    signals = int(source.head[_SIGNALS])
    with source.open() as file:
        header = file.read(256 * (signals + 1))
    counts = header[256 + 216 * signals :][: 8 * signals]
    record_bytes = sum(int(counts[at : at + 8]) for at in range(0, len(counts), 8)) * (2 + header.startswith(_BDF))
    stated = int(header[_RECORDS])  # -1 while the recorder has not finished
    if record_bytes <= 0 or source.size < len(header) + max(stated, 0) * record_bytes:
        raise InputError("it is cut off: its header lists more data than it has. Export it again")
    return _Frame(header, record_bytes, stated if stated >= 0 else (source.size - len(header)) // record_bytes)


def _pieces(source: Source, frame: _Frame) -> Iterator[Any]:
    import edfio

    parse = edfio.read_bdf if frame.header.startswith(_BDF) else edfio.read_edf
    header, step = bytearray(frame.header), max(_BLOCK_BYTES // frame.record_bytes, 1)
    with source.open() as file:
        file.seek(len(header))
        for first in range(0, frame.records, step):
            count = min(step, frame.records - first)
            header[_RECORDS] = b"%-8d" % count
            yield parse(bytes(header) + file.read(count * frame.record_bytes), header_encoding="latin-1")


def _blocks(source: Source, frame: _Frame, channel: int) -> Iterator[np.ndarray]:
    return (piece.signals[channel].data for piece in _pieces(source, frame))
