"""Whether the heart rate has been past a limit for long enough to matter."""

from typing import Any

import numpy as np

from ecgedge.stream.compiled import helper, struct

SHORTEST_RATE_S = 15
RATE_INTERVALS = 8
SECOND_US = 1_000_000

# It begins with an interval past the limit, and lasts while its mean is past it, and one of the last few.
STREAK = struct(start_us=np.int64, count=np.int64, misses=np.int64, reported=bool)


@helper
def follow_streak(streak: Any, time_us: int, interval_us: int, limit_us: int, sign: int) -> None:
    """Take a beat; an interval that is not known is 0. `sign` is 1 for a slow rate, and -1 for a fast one."""
    if not streak.count:
        streak.start_us, streak.reported = time_us - interval_us, False
    streak.count += 1
    streak.misses = 0 if sign * (interval_us - limit_us) > 0 else streak.misses + 1
    past = sign * (time_us - streak.start_us - streak.count * limit_us) > 0
    if not (interval_us and past and streak.misses < RATE_INTERVALS):
        streak.count = streak.misses = 0


@helper
def becomes_long(streak: Any, now_us: int) -> bool:
    """True once in a streak."""
    if streak.reported or streak.misses or not streak.count or now_us - streak.start_us < SHORTEST_RATE_S * SECOND_US:
        return False
    streak.reported = True
    return True
