"""How much a recording should concern its wearer. docs/streaming.md has the table."""

from collections.abc import Iterable, Sequence
from types import SimpleNamespace

from ecgedge.events import Beat
from ecgedge.labels import EPISODES, MAJOR_FAST_BPM, MAJOR_SLOW_BPM, Attention, finding
from ecgedge.stream.summary.streaks import SECOND_US, becomes_long, follow_streak

MAJOR_V_SHARE = 0.1
_SLOW_MS, _FAST_MS = 60_000 // MAJOR_SLOW_BPM, 60_000 // MAJOR_FAST_BPM


class MajorRates:
    """Whether the rate was ever very slow or very fast for long. The urgent rates have alerts."""

    def __init__(self) -> None:
        self.seen = False
        self._slow, self._fast = (SimpleNamespace(start_us=0, count=0, misses=0, reported=False) for _ in range(2))

    def add(self, beats: Sequence[Beat]) -> None:
        slow, fast = self._slow, self._fast
        for beat in () if self.seen else beats:
            if slow.count or fast.count or (beat.rr_ms and not _FAST_MS <= beat.rr_ms <= _SLOW_MS):
                time_us, interval_us = round(beat.t * SECOND_US), round((beat.rr_ms or 0) * 1000)
                for streak, limit_ms, sign in ((slow, _SLOW_MS, 1), (fast, _FAST_MS, -1)):
                    follow_streak(streak, time_us, interval_us, 1000 * limit_ms, sign)
                    self.seen |= becomes_long(streak, time_us)


def attention_of(episodes: Iterable[str], flagged: Iterable[str], major: bool, alerted: bool) -> Attention:
    """Of what was found, whatever the rhythm is."""
    levels = [EPISODES[code].attention for code in episodes]
    levels += [
        label.attention for label in map(finding, flagged) if label.of_rhythm and label.attention > Attention.MINOR
    ]
    return max([*levels, *[Attention.MAJOR] * major, *[Attention.URGENT] * alerted], default=Attention.UNKNOWN)
