"""The trunk's side of the window model: its input, and its columns pooled for the head."""

import numpy as np

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.frontend import View
from ecgedge.stream.pooling import pool_max, pool_sum
from ecgedge.stream.scaling import compand


def trunk_input(view: View, first_second: int, stop_second: int) -> np.ndarray:
    seconds = np.arange(first_second, stop_second) * RATE_HZ
    return compand(view.cut(view.ecg_uv, seconds, 0, RATE_HZ), view.level_at(seconds)).reshape(1, 1, -1, 1)


def usable_seconds(view: View, first_second: int, stop_second: int, warmup_s: int) -> np.ndarray:
    """Whether each second's column saw only signal: no gap, and nothing before the start."""
    seconds = np.arange(first_second, stop_second)
    return (seconds >= warmup_s) & ~view.gaps.overlap((seconds - warmup_s) * RATE_HZ, (seconds + 1) * RATE_HZ)


def column_rows(columns: np.ndarray, usable: np.ndarray) -> np.ndarray:
    """A row a second: its column from 0 to 255 and then a one, or all zeros if it is not usable."""
    rows = np.ones((len(usable), columns.shape[3] + 1), np.uint8)
    rows[:, :-1] = columns[0, 0].view(np.uint8) ^ 128
    return rows * usable[:, None]


def pool_columns(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each window, its mean and maximum column in the trunk's int8, and how many seconds are usable."""
    total = pool_sum(rows, starts, stops)
    seconds = np.maximum(total[:, -1:], 1)
    pooled = np.concatenate(((total[:, :-1] + seconds // 2) // seconds, pool_max(rows, starts, stops)[:, :-1]), axis=1)
    return (pooled - 128).astype(np.int8)[:, None, None], total[:, -1]
