"""Read a text table's columns in blocks."""

import re
from collections.abc import Generator, Iterator
from typing import Any

import numpy as np
import pandas as pd

from ecgedge.errors import InputError
from ecgedge.io.layout import MISSING, SPACES, Layout
from ecgedge.io.recording import BLOCK
from ecgedge.io.source import Source


def expected_rows(source: Source) -> int:
    return round(len(source.head_lines) * source.size / len(source.head))


def values_in(source: Source, layout: Layout, column: int) -> Iterator[np.ndarray]:
    """An empty cell is a missing sample; an empty row is nothing."""
    for frame in _frames(source, layout, None):
        values = _numbers(frame[column], layout)
        yield values[frame.notna().any(axis=1).to_numpy()] if frame.shape[1] > 1 else values


def timed_values_in(source: Source, layout: Layout, time: int, column: int) -> Generator[tuple[np.ndarray, np.ndarray]]:
    """Times count from the first row. Clock times are in seconds; numbers keep their unit."""
    origin, clock = None, layout.is_clock(time)
    for frame in _frames(source, layout, [time, column]):
        if frame[time].hasnans:
            frame = frame[frame[time].notna()]
        if len(frame):
            times = _clock_s(frame[time]) if clock else _numbers(frame[time], layout)
            origin = times[0] if origin is None else origin
            yield times - origin, _numbers(frame[column], layout)


def _frames(source: Source, layout: Layout, columns: list[int] | None) -> Iterator[Any]:
    with source.open_text() as file:
        for _ in layout.preamble:
            file.readline()
        try:
            yield from pd.read_csv(
                file,
                sep=r"\s+" if layout.separator == SPACES else layout.separator,
                decimal=layout.decimal,
                header=None,
                names=range(max(map(len, layout.rows))),
                usecols=columns,
                index_col=False,
                na_values=MISSING,
                comment="#",
                # It turns off pandas' fastest tokenizer.
                skipinitialspace=any(" " in line for line in source.head_lines[len(layout.preamble) :]),
                chunksize=BLOCK,
                low_memory=False,
            )
        except pd.errors.ParserError as error:
            raise InputError(f"its rows do not all have the same columns ({str(error).strip()})") from error


def _numbers(cells: Any, layout: Layout) -> np.ndarray:
    if cells.dtype.kind in "iuf":
        return cells.to_numpy(float)
    text = cells.astype(str).str.strip(" \t'").str.replace(layout.decimal, ".").str.replace("−", "-")
    numbers = pd.to_numeric(text, errors="coerce")
    wrong = numbers.isna() & cells.notna() & ~text.isin(MISSING)
    if wrong.any():
        raise InputError(
            f"row {wrong.idxmax() + 1} of its numbers has text in column {cells.name + 1}. Fix or remove that row"
        )
    return numbers.to_numpy(float)


def _clock_s(cells: Any) -> np.ndarray:
    text = cells.str.strip(" '").str.replace(",", ".")
    try:
        if re.fullmatch(r"[\d:.]+", text.iloc[0]):
            return pd.to_timedelta(text if text.iloc[0].count(":") > 1 else "0:" + text).dt.total_seconds().to_numpy()
        return (
            (pd.to_datetime(text, format="ISO8601", utc=True) - pd.Timestamp(0, tz="UTC")).dt.total_seconds().to_numpy()
        )
    except ValueError as error:
        raise InputError(
            "its times are not written as 2024-01-15T10:30:00.004 or 00:00:00.004. Save them so, or as seconds"
        ) from error
