"""Sums and maxima over many overlapping spans of rows at once. An empty span gives zeros."""

import numpy as np


def pool_sum(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    totals = np.zeros((len(rows) + 1, rows.shape[1]), np.int32)
    rows.cumsum(axis=0, dtype=np.int32, out=totals[1:])
    return totals[stops] - totals[starts]


def pool_max(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """For rows with nothing below zero."""
    index = starts + np.arange(max((stops - starts).max(), 1))[:, None]
    padded = np.concatenate((rows, np.zeros((1, rows.shape[1]), rows.dtype)))
    return padded.take(np.where(index < stops, index, len(rows)), axis=0).max(axis=0)
