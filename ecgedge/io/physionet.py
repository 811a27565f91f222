"""WFDB records, through the wfdb package. Any of a record's files names it."""

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from pathlib import Path

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import BLOCK, Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, lead_named, mv_per_unit

_SUFFIXES = (".hea", ".dat", ".mat", ".atr")
_BLOCK = 8 * BLOCK  # each call parses the header again


def header_of(path: Path) -> Path | None:
    header = path.with_suffix(".hea") if path.suffix in _SUFFIXES else Path(f"{path}.hea")
    return header if (path.suffix in _SUFFIXES or not path.exists()) and header.is_file() else None


def signal_files(path: Path) -> list[Path]:
    """Those that a header names. It has none if it is no header, or a damaged one."""
    if path.suffix != ".hea":
        return []
    import wfdb

    try:
        return [
            path.with_name(name) for name in dict.fromkeys(each.file_name for each in wfdb.read_header(path).signals)
        ]
    except Exception:  # reading it will say what is wrong
        return []


def recognises(source: Source) -> bool:
    return source.path is not None and source.path.suffix == ".hea"


def read(source: Source, lead: str | None) -> list[Stored]:
    import wfdb

    assert source.path
    path = source.path.resolve()
    header = wfdb.read_header(path)
    signals = wfdb.read_record(path, layout="uniform", stop=1 if header.n_frames else None).metadata.signals
    labels = [signal.name or "" for signal in signals]
    channel = choose_lead(labels, lead)
    date, time = header.base_date, header.base_time
    stored = Stored(
        partial(_blocks, path, channel, header.n_frames),
        header.fs,
        mv_per_unit(signals[channel].units or "mV"),
        lead=lead_named(labels[channel]),
        start_time=datetime.combine(date, time) if date and time else None,
        expected_samples=header.n_frames,
    )
    return [stored]


def _blocks(path: Path, channel: int, count: int | None) -> Iterator[np.ndarray]:
    import wfdb

    for start in range(0, count or 1, _BLOCK):
        stop = min(start + _BLOCK, count) if count else None
        try:
            record = wfdb.read_record(path, layout="uniform", start=start, stop=stop, channels=[channel])
        except (ValueError, RuntimeError) as error:
            raise InputError(f"its signal file is cut off or damaged ({error})") from error
        yield record.signals.values[:, 0]
