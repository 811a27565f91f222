"""EDF, EDF+ and BDF, through pyEDFlib."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import BLOCK, Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, lead_named, mv_per_unit


def recognises(source: Source) -> bool:
    return (
        source.path is not None and source.head[:8] in (b"0       ", b"\xffBIOSEMI") and b"\n" not in source.head[:256]
    )


def _open(source: Source) -> Any:
    import pyedflib

    try:
        # Its own check of the file's size prints to standard output, so `read` makes that one.
        return pyedflib.EdfReader(str(source.path), pyedflib.DO_NOT_READ_ANNOTATIONS, pyedflib.DO_NOT_CHECK_FILE_SIZE)
    except OSError as error:
        raise InputError(f"it is not a whole, continuous EDF or BDF file ({str(error).rpartition(': ')[2]})") from error


def read(source: Source, lead: str | None) -> list[Stored]:
    with _open(source) as file:
        if source.size < _stated_size(source.head):
            raise InputError("it is cut off: its header lists more data than it has. Export it again")
        labels = file.getSignalLabels()
        if not labels:
            return []
        channel = choose_lead(labels, lead)
        count = int(file.getNSamples()[channel])
        stored = Stored(
            partial(_blocks, source, channel, count),
            file.getSampleFrequency(channel),
            mv_per_unit(file.getPhysicalDimension(channel)),
            lead=lead_named(labels[channel]),
            start_time=file.getStartdatetime(),
            expected_samples=count,
        )
    return [stored]


def _stated_size(header: bytes) -> int:
    signals = int(header[252:256])
    counts = header[256 + 216 * signals :][: 8 * signals]
    samples = int(header[236:244]) * sum(int(counts[at : at + 8]) for at in range(0, len(counts), 8))
    return 256 * (signals + 1) + samples * (3 if header[0] == 0xFF else 2)


def _blocks(source: Source, channel: int, count: int) -> Iterator[np.ndarray]:
    for start in range(0, count, BLOCK):
        # The library refuses to open a file twice, so it is not held open between blocks.
        with _open(source) as file:
            values = file.readSignal(channel, start, min(BLOCK, count - start))
        yield values
