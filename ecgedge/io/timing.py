"""From timestamps to a sampling rate, and from jumps in them to gaps."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import BLOCK
from ecgedge.limits import LONGEST_GAP_S


class Clock(NamedTuple):
    """All in the unit of the timestamps."""

    period: float  # the mean step, gaps left out: rounded timestamps make the median wrong
    usual_step: float  # more than the period where a packet's samples share a timestamp
    longest_step: float


def measure_clock(times: np.ndarray) -> Clock:
    steps = np.diff(times)
    if not (steps > 0).any():
        raise InputError("its timestamps do not advance, so they give no rate. Remove that column and pass --rate")
    usual = float(np.median(steps[steps > 0]))
    longest = 1.75 * max(float(np.quantile(steps, 0.99)), usual)
    # Count whole packets only, from one new timestamp to another.
    moved = steps.nonzero()[0]
    steps = steps[moved[0] + 1 : moved[-1] + 1] if len(moved) > 1 else steps
    jumps = np.abs(steps) > longest
    period = float(np.where(jumps, usual, steps).mean() if (steps == 0).any() else steps[~jumps].mean())
    if period <= 0:
        raise InputError("its timestamps run backwards. Sort the rows by time")
    return Clock(period, max(usual, period), longest)


def with_gaps(blocks: Iterable[tuple[np.ndarray, np.ndarray]], clock: Clock, rate_hz: float) -> Iterator[np.ndarray]:
    """The values of `(times, values)` blocks, with NaN for the samples that a jump in time skipped."""
    last, done = None, 0
    for times, values in blocks:
        if not len(times):
            continue
        steps = np.diff(times, prepend=times[0] if last is None else last)
        last, start = times[-1], 0
        for index in (np.abs(steps) > clock.longest_step).nonzero()[0].tolist():
            missing = round((steps[index] - clock.usual_step) / clock.period)
            if steps[index] < 0 or missing > LONGEST_GAP_S * rate_hz:
                way = "back" if steps[index] < 0 else f"ahead by over {LONGEST_GAP_S // 86400} days"
                raise InputError(f"its timestamps jump {way} at sample {done + index + 1}. Split the file there")
            yield values[start:index]
            yield from (np.full(min(missing - at, BLOCK), np.nan) for at in range(0, missing, BLOCK))
            start = index
        yield values[start:]
        done += len(values)
