"""Looking back over earlier beats, a whole block at a time."""

import numpy as np


class History:
    """The last `depth` rows that went through it; zeros at first."""

    def __init__(self, depth: int, *row_shape: int) -> None:
        self._depth = depth
        self._rows = np.zeros((depth, *row_shape), np.int32)

    def extend(self, rows: np.ndarray) -> np.ndarray:
        """Return the remembered rows followed by `rows`."""
        joined = np.concatenate((self._rows, rows), dtype=np.int32)
        self._rows = joined[-self._depth :]
        return joined

    def sums(self, rows: np.ndarray) -> np.ndarray:
        """For each of `rows`, the sum of the `depth` rows before it."""
        joined = self.extend(rows)
        if (count := len(rows)) == 1:  # as in most live pushes
            return np.add.reduce(joined[:-1], keepdims=True, dtype=np.int32)
        totals = joined.cumsum(axis=0, dtype=np.int32)
        return totals[self._depth - 1 : -1] - totals[:count] + joined[:count]

    def lags(self, values: np.ndarray) -> np.ndarray:
        """For each of `values`, the `depth` values before it, nearest first."""
        joined = self.extend(values)
        return joined[np.arange(len(values))[:, None] + np.arange(self._depth - 1, -1, -1)]
