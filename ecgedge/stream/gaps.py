"""Stretches with nothing to read: missing, constant, clipped or overloaded."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.condition import MISSING, RATE_HZ, Bands

# The shortest runs that are gaps, in samples.
MISSING_RUN, ABRUPT_RUN, CONSTANT_RUN = 3, 32, 120
EDGE = 4
MARGIN = 16  # the filters ring at the edges of a gap
OVERLOAD_LEVELS = 8
OVERLOAD_RANGE_UV = (4000, 30000)


class Gaps(NamedTuple):
    """Sorted, separate intervals of internal samples, each widened by MARGIN."""

    starts: np.ndarray
    ends: np.ndarray

    def overlap(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether each interval `[start, end)` touches a gap."""
        if not len(self.starts):
            return np.zeros(len(starts), bool)
        return self.starts.searchsorted(ends) > self.ends.searchsorted(starts, "right")

    def length_within(self, start: int, end: int) -> int:
        if not len(self.starts):
            return 0
        return int(np.maximum(np.minimum(self.ends, end) - np.maximum(self.starts, start), 0).sum())


NO_GAPS = Gaps(np.empty(0, np.int64), np.empty(0, np.int64))


def find_gaps(bands: Bands, level_uv: np.ndarray, origin: int) -> Gaps:
    starts, ends = _runs(bands.activity > 0)
    if len(starts):
        lengths, missing = ends - starts, np.maximum.reduceat(bands.activity, starts) == MISSING
        dead = lengths >= np.where(missing, MISSING_RUN, CONSTANT_RUN)
        for index in (~dead & (lengths >= ABRUPT_RUN)).nonzero()[0]:
            dead[index] = _is_abrupt(bands.qrs_uv, starts[index], ends[index], level_uv[starts[index] // RATE_HZ])
        starts, ends = starts[dead], ends[dead]
    size_uv = np.abs(bands.ecg_uv)
    if size_uv.max() > OVERLOAD_RANGE_UV[0]:
        limit_uv = (OVERLOAD_LEVELS * level_uv).clip(*OVERLOAD_RANGE_UV).repeat(RATE_HZ)
        more_starts, more_ends = _runs(size_uv > limit_uv[: len(size_uv)])
        starts, ends = np.concatenate((starts, more_starts)), np.concatenate((ends, more_ends))
    return _merge(starts + (origin - MARGIN), ends + (origin + MARGIN))


def _is_abrupt(qrs_uv: np.ndarray, start: int, end: int, level_uv: float) -> bool:
    """A dropout or a rail cuts into the signal. A very clean baseline fades to a constant and out of it."""
    edges_uv = np.concatenate((qrs_uv[start - 1 : start + EDGE], qrs_uv[end : end + EDGE]))
    return bool(16 * np.abs(edges_uv).max() > level_uv)


def splice(settled: Gaps, fresh: Gaps, at: int, forget_before: int) -> Gaps:
    """Take `settled` before sample `at` and `fresh` from there on. The last forgotten gap is kept too."""
    if not len(settled.starts) and not len(fresh.starts):
        return NO_GAPS
    old = slice(max(settled.ends.searchsorted(forget_before) - 1, 0), settled.starts.searchsorted(at))
    new = slice(fresh.ends.searchsorted(at, "right"), None)
    return _merge(
        np.concatenate((settled.starts[old], np.maximum(fresh.starts[new], at))),
        np.concatenate((np.minimum(settled.ends[old], at), fresh.ends[new])),
    )


def _runs(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0]
    return edges[::2], edges[1::2]


def _merge(starts: np.ndarray, ends: np.ndarray) -> Gaps:
    if not len(starts):
        return NO_GAPS
    starts, ends = np.sort(starts), np.sort(ends)
    apart = starts[1:] > ends[:-1]
    return Gaps(starts[np.append(True, apart)], ends[np.append(apart, True)])
