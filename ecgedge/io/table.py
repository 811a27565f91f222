"""Plain CSV or text: a column of samples, with or without a header and a time column."""

import re
from collections.abc import Iterator
from contextlib import closing
from datetime import UTC, datetime
from functools import partial

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.columns import expected_rows, timed_values_in, values_in
from ecgedge.io.documents import listed_numbers
from ecgedge.io.layout import Layout, find_layout
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.timing import measure_clock, with_gaps
from ecgedge.io.words import SECONDS_PER_UNIT, TIME_WORDS, choose_lead, lead_named, mv_per_unit, time_of, words_of
from ecgedge.limits import RATE_RANGE_HZ

_ROW_OF_SAMPLES = re.compile(r"\s*\[?(?:[-+.\deE]++[,;\s]++){100}")
_YEAR_2001_S = 1e9


def recognises(source: Source) -> bool:
    return b"\0" not in source.head


def read(source: Source, lead: str | None) -> list[Stored]:
    filled = [line for line in source.head_lines if line.strip()]
    if len(filled) == 1 and _ROW_OF_SAMPLES.match(filled[0]):
        return [Stored(partial(_row, source), None, None, lead=None)]
    return [read_table(source, find_layout(source), lead)]


def _row(source: Source) -> Iterator[np.ndarray]:
    text = source.text().strip()
    decimal_comma = re.search(r"\d,\d+[;\s]+-?\d", text)
    return listed_numbers(text.replace(",", ".") if decimal_comma else text)


def read_table(source: Source, layout: Layout, lead: str | None) -> Stored:
    numbers = {index: layout.numbers(index) for index in range(len(layout.names))}
    named_times = [index for index in numbers if TIME_WORDS & set(words_of(layout.names[index]))]
    rising = [index for index, values in numbers.items() if values is not None and _rises(values)]
    clocks = [index for index in numbers if layout.is_clock(index)]
    signals = [
        index
        for index, values in numbers.items()
        if index not in rising + clocks and (values is not None or (layout.names[index] and not layout.column(index)))
    ]
    signals = [index for index in signals if index not in named_times] or signals
    if not signals:
        raise InputError("it has no column of samples, and is not an export that ecgedge knows. See docs/devices.md")
    column = signals[choose_lead([layout.names[index] for index in signals], lead)]
    name = layout.names[column]
    stored = partial(
        Stored, mv_per_value=mv_per_unit(name), lead=lead_named(name), expected_samples=expected_rows(source)
    )

    # A column that counts 1, 2, 3 is an index, unless its header gives it a unit of time.
    times = [index for index in named_times if index != column and numbers[index] is not None] + clocks
    times += [index for index in rising if not layout.names[index]]
    times = [index for index in times if _stated_unit_s(layout, index) or not _counts(numbers[index])]
    if not times:
        return stored(partial(values_in, source, layout, column), None)

    time = times[0]
    timed = partial(timed_values_in, source, layout, time, column)
    with closing(timed()) as blocks:
        clock = measure_clock(next(blocks)[0])
    unit_s = _stated_unit_s(layout, time) or _only_possible_unit_s(clock.period)
    rate_hz = round(1 / (clock.period * unit_s), 4)
    return stored(lambda: with_gaps(timed(), clock, rate_hz), rate_hz, start_time=_start(layout, time, unit_s, clocks))


def _rises(values: np.ndarray) -> bool:
    """Like a clock or a counter; a signal that drifts upwards does not rise this evenly."""
    steps = np.diff(values)
    moves = steps[steps != 0]
    return len(moves) > 1 and bool(
        (moves > 0).all() and np.median(moves) >= 0.4 * np.quantile(moves, 0.75) and len(values) > 20
    )


def _counts(values: np.ndarray | None) -> bool:
    return values is not None and len(values) > 1 and np.mean(np.diff(values) == 1) > 0.99


def _stated_unit_s(layout: Layout, index: int) -> float | None:
    if layout.is_clock(index):
        return 1.0
    return next((SECONDS_PER_UNIT[word] for word in words_of(layout.names[index]) if word in SECONDS_PER_UNIT), None)


def _only_possible_unit_s(period: float) -> float:
    """Units of time are a thousand apart and the accepted rates are not, so at most one fits."""
    for unit_s in SECONDS_PER_UNIT.values():
        if RATE_RANGE_HZ[0] <= 1 / (period * unit_s) <= RATE_RANGE_HZ[1]:
            return unit_s
    raise InputError(
        f"its time column steps by {period:.4g}, which is not a rate of {RATE_RANGE_HZ[0]} to "
        f"{RATE_RANGE_HZ[1]:,} Hz in s, ms, µs or ns. Is it an ECG?"
    )


def _start(layout: Layout, time: int, unit_s: float, clocks: list[int]) -> datetime | None:
    if clocks:
        return time_of(layout.column(clocks[0])[0])
    numbers = layout.numbers(time)
    first_s = 0.0 if numbers is None else numbers[0] * unit_s
    return datetime.fromtimestamp(first_s, UTC) if _YEAR_2001_S < first_s < 4 * _YEAR_2001_S else None
