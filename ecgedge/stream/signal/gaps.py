"""Stretches with nothing to read: missing, constant, clipped or overloaded."""

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ, clamp, loudest
from ecgedge.stream.compiled import Ints, compiled, helper
from ecgedge.stream.signal.filters import CONSTANT, MISSING, Bands

# The shortest runs that are gaps, in samples.
MISSING_RUN, ABRUPT_RUN, CONSTANT_RUN = 3, 32, 120
EDGE, ABRUPT_SHARE = 4, 16  # a run is abrupt if the signal this near its ends reaches this part of the level
MARGIN = 16  # a gap is widened by this on both sides, where the filters ring
OVERLOAD_LEVELS, OVERLOAD_LOWEST_UV, OVERLOAD_HIGHEST_UV = 8, 4000, 30000

STILL = CONSTANT | MISSING
IN_GAP, UNREAD = 4, 8  # flags beside those. The second is for noise, and for a lead that is off but not still.


@compiled
def mark_gaps(bands: Bands, level_uv: Ints, first: int, stop: int, dead: bool) -> bool:
    """`stop` is a second behind the newest sample: by then a run's length and its second's level are known.

    `dead` is whether the sample before `first` lay in a run that is a gap. The same is returned of the last one.
    """
    ecg_uv, qrs_uv, flags = bands
    for index in range(first, stop):
        level = level_uv[index // RATE_HZ]
        if not flags[index] & STILL:
            dead = False
        elif not flags[index - 1] & STILL:
            dead = _is_dead_run(qrs_uv, flags, index, level)
        if dead or abs(ecg_uv[index]) > clamp(OVERLOAD_LEVELS * level, OVERLOAD_LOWEST_UV, OVERLOAD_HIGHEST_UV):
            for near in range(index - MARGIN, index + MARGIN + 1):
                flags[near] |= IN_GAP
    return dead


@helper
def _is_dead_run(qrs_uv: np.ndarray, flags: np.ndarray, start: int, level: int) -> bool:
    """A dropout or a rail cuts into the signal. A very clean baseline fades to a constant and out of it."""
    length = seen = 0
    while length < CONSTANT_RUN and flags[start + length] & STILL:
        seen |= flags[start + length]
        length += 1
    if length >= (MISSING_RUN if seen & MISSING else CONSTANT_RUN):
        return True
    if length < ABRUPT_RUN:
        return False
    return ABRUPT_SHARE * max(loudest(qrs_uv, start - 1, EDGE + 1), loudest(qrs_uv, start + length, EDGE)) > level


@helper
def touches_gap(flags: np.ndarray, first: int, length: int) -> bool:
    seen = 0
    for index in range(first, first + length):
        seen |= flags[index]
    return seen & IN_GAP != 0


class GapFollower:
    def __init__(self) -> None:
        self._start = 0
        self._open = False

    def ended(self, flags: np.ndarray, first: int) -> list[tuple[int, int]]:
        """Take the flags of the positions from `first` on. Return the gaps that end there, with their margins."""
        in_gap = flags & IN_GAP
        if not (self._open or np.count_nonzero(in_gap)):
            return []
        gaps = []
        for position in (np.diff(in_gap != 0, prepend=self._open).nonzero()[0] + first).tolist():
            if self._open:
                gaps.append((self._start, position))
            self._start, self._open = position, not self._open
        return gaps
