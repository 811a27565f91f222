"""What the beats add up to: counts, the range of the heart rate, its variability, and episodes."""

from collections import deque
from itertools import product
from math import inf, sqrt

from ecgedge.events import Beat, Episode
from ecgedge.labels import BEAT_CODES, N, counted_as
from ecgedge.stream.patterns import Patterns
from ecgedge.stream.timeline import Stretch

_FEWEST_INTERVALS = 8
_JUMP = 0.15
_PLAUSIBLE = (0.7, 1.4)  # of the recent mean; beyond that, a beat was likely missed or false


class Tally:
    """Beats wait here until the windows have settled whether they are readable, and whether they are in AF."""

    def __init__(self) -> None:
        self.waiting: deque[Beat] = deque()
        # By whether the beats were readable, and whether they were in AF.
        self._counts = {kind: dict.fromkeys(BEAT_CODES, 0) for kind in product((False, True), (False, True))}
        self.shortest_s, self.longest_s = inf, 0.0
        self.variability = Variability()
        self._patterns = Patterns()
        self._last_label = ""

    def settle(self, stretch: Stretch) -> list[Episode]:
        waiting, patterns, (end_s, readable, in_af) = self.waiting, self._patterns, stretch
        add_pattern, add_interval, counts = patterns.add, self.variability.add, self._counts[readable, in_af]
        while waiting and waiting[0].t <= end_s:
            beat = waiting.popleft()
            label, interval_ms = beat.label, beat.rr_ms
            counts[label] += 1
            if not readable:
                continue
            if interval_ms is None:
                patterns.interrupt()
            mean_s = add_pattern(beat.t, counted_as(label, in_af))
            if mean_s and not self.shortest_s <= mean_s <= self.longest_s:
                self.shortest_s, self.longest_s = min(self.shortest_s, mean_s), max(self.longest_s, mean_s)
            add_interval(interval_ms if label == self._last_label == N and not in_af else None)
            self._last_label = label
        return self._ended() if readable else self.interrupt()

    def counts(self, only_readable: bool = False) -> dict[str, int]:
        """By label, without the S beats in AF."""
        parts = [(in_af, each) for (readable, in_af), each in self._counts.items() if readable or not only_readable]
        return {
            code: sum(each[code] for in_af, each in parts if counted_as(code, in_af) == code) for code in BEAT_CODES
        }

    @property
    def readable_beats(self) -> int:
        return sum(sum(self._counts[True, in_af].values()) for in_af in (False, True))

    def interrupt(self) -> list[Episode]:
        self._patterns.interrupt()
        self._last_label = ""
        return self._ended()

    def _ended(self) -> list[Episode]:
        ended, self._patterns.ended = self._patterns.ended, []
        return ended


class Variability:
    """SDNN and RMSSD of the intervals between normal beats."""

    def __init__(self) -> None:
        self.jumps = False  # whether any interval was far from the one before
        self._recent_ms: float | None = None
        self._last_ms: float | None = None
        self._count = self._steps = 0
        self._sum_ms = self._squares = self._step_squares = 0.0

    def add(self, interval_ms: float | None) -> None:
        last_ms, self._last_ms = self._last_ms, None
        if interval_ms is None:
            return
        recent_ms = self._recent_ms or interval_ms
        self._recent_ms = recent_ms + (interval_ms - recent_ms) / 8
        if not _PLAUSIBLE[0] * recent_ms < interval_ms < _PLAUSIBLE[1] * recent_ms:
            self.jumps = True
            return
        self._last_ms = interval_ms
        self._count += 1
        self._sum_ms += interval_ms
        self._squares += interval_ms * interval_ms
        if last_ms:
            self.jumps |= abs(interval_ms - last_ms) > _JUMP * last_ms
            self._steps += 1
            self._step_squares += (interval_ms - last_ms) ** 2

    @property
    def sdnn_ms(self) -> float | None:
        if self._steps < _FEWEST_INTERVALS:
            return None
        return round(sqrt(max(self._squares - self._sum_ms**2 / self._count, 0) / (self._count - 1)), 1)

    @property
    def rmssd_ms(self) -> float | None:
        return round(sqrt(self._step_squares / self._steps), 1) if self._steps >= _FEWEST_INTERVALS else None
