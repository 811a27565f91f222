"""The head's input: the means and maxima of a window's columns and of its beats' statistics."""

from typing import Annotated, NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import clamp, mean_or
from ecgedge.stream.compiled import Bools, Int8Rows, Int16Rows, Ints, compiled, helper, struct
from ecgedge.stream.rhythm.beat_statistics import (
    FIELD_BEATS,
    FIELD_INTERVAL,
    FIELD_NORMALS,
    FIELD_POINTS,
    MAXIMA,
    MEAN_BEAT,
    P_POINTS,
    STATISTICS,
    YES,
    Statistics,
)

HEAD_FEATURES = 2 * MAXIMA + len(MEAN_BEAT) + 2 + (STATISTICS - MAXIMA) + 3
_CHANGE, _IS_S, _IS_V, _UNSURE, _UNKNOWN = map(
    Statistics._fields.index, ("change", "is_s", "is_v", "unsure", "interval_unknown")
)

# What the decision needs to know of a window, besides the head's logits.
TOTALS = struct(
    beats=np.int64,
    normals=np.int64,
    sure=np.int64,
    intervals=np.int64,  # the known ones
    interval_sum=np.int64,
    largest_change=np.int64,
)
_TotalRows = Annotated[np.ndarray, TOTALS, 1]


class PooledBeats(NamedTuple):
    features: np.ndarray
    totals: np.ndarray  # of TOTALS


def pool_columns(
    columns: np.ndarray, usable: np.ndarray, starts: np.ndarray, stops: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """For each window of `columns[start:stop]`, the head's `signal`, and how many of its seconds are usable."""
    signal, usable_s = np.empty((len(starts), 2 * columns.shape[1]), np.int8), np.empty(len(starts), np.int64)
    _pool_columns(columns, usable, starts, stops, signal, usable_s)
    return signal[:, None, None], usable_s


def pool_beats(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray, usable_s: np.ndarray) -> PooledBeats:
    """For each window of `rows[start:stop]`."""
    features, totals = np.empty((len(starts), HEAD_FEATURES), np.int8), np.empty(len(starts), TOTALS)
    _pool_beats(rows, starts, stops, usable_s, features, totals)
    return PooledBeats(features[:, None, None], totals)


@compiled
def _pool_columns(
    columns: Int8Rows, usable: Bools, starts: Ints, stops: Ints, signal: Int8Rows, usable_s: Ints
) -> None:
    """Each channel's mean, rounded half up, and then each one's maximum. Both keep the trunk's zero point of -128."""
    width = columns.shape[1]
    sums, maxima = np.empty(width, np.int64), np.empty(width, np.int64)
    for window in range(len(starts)):
        count = 0
        for i in range(width):
            sums[i] = maxima[i] = 0
        for second in range(starts[window], stops[window]):
            if usable[second]:
                count += 1
                for i in range(width):
                    sums[i] += columns[second, i] + 128
                    maxima[i] = max(maxima[i], columns[second, i] + 128)
        for i in range(width):
            signal[window, i] = mean_or(sums[i] + count // 2, count, 0) - 128
            signal[window, width + i] = maxima[i] - 128
        usable_s[window] = count


@compiled
def _pool_beats(
    rows: Int16Rows, starts: Ints, stops: Ints, usable_s: Ints, features: Int8Rows, totals: _TotalRows
) -> None:
    sums, maxima = np.empty(rows.shape[1], np.int64), np.empty(rows.shape[1], np.int64)
    for window in range(len(starts)):
        for i in range(len(sums)):
            sums[i] = maxima[i] = 0
        for row in range(starts[window], stops[window]):
            for i in range(len(sums)):
                sums[i] += rows[row, i]
                maxima[i] = max(maxima[i], rows[row, i])
        _head_features(sums, maxima, usable_s[window], features[window])
        total = totals[window]
        total.beats, total.normals, total.sure = (
            sums[FIELD_BEATS],
            sums[FIELD_NORMALS],
            sums[FIELD_BEATS] - sums[_UNSURE] // YES,
        )
        total.intervals, total.interval_sum = sums[FIELD_BEATS] - sums[_UNKNOWN] // YES, sums[FIELD_INTERVAL]
        total.largest_change = maxima[_CHANGE]


@helper
def _head_features(sums: np.ndarray, maxima: np.ndarray, usable_s: int, features: np.ndarray) -> None:
    beats, at, p_size = sums[FIELD_BEATS], 0, 0
    for i in range(MAXIMA):
        at = _put(features, at, mean_or(sums[i], beats, 0))
    for i in range(MAXIMA):
        at = _put(features, at, maxima[i])
    for i in range(len(MEAN_BEAT)):
        point = mean_or(sums[FIELD_POINTS + i] * MEAN_BEAT[i, 2], sums[FIELD_NORMALS], 0)
        p_size += abs(point) if i < P_POINTS else 0
        at = _put(features, at, point)
    at = _put(features, at, 24 * beats // max(usable_s, 1))
    at = _put(features, at, 8 * beats)
    for i in range(MAXIMA, STATISTICS):
        at = _put(features, at, mean_or(sums[i], beats, 0))
    at = _put(features, at, sums[_IS_S] // 8)
    at = _put(features, at, sums[_IS_V] // 8)
    _put(features, at, p_size // 8)


@helper
def _put(features: np.ndarray, at: int, feature: int) -> int:
    features[at] = clamp(feature, -127, 127)
    return at + 1
