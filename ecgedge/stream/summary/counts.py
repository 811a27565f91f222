"""What the beats add up to: counts, the range of the heart rate, its variability, and episodes."""

from collections import deque
from itertools import product
from math import inf

from ecgedge.events import Beat, Episode
from ecgedge.labels import BEAT_CODES, N, Q, counted_as
from ecgedge.stream.summary.af import Stretch
from ecgedge.stream.summary.episodes import EpisodeRules
from ecgedge.stream.summary.variability import Variability


class Counts:
    """Beats wait here until the windows have settled whether they are readable, and whether they are in AF."""

    def __init__(self) -> None:
        self.waiting: deque[Beat] = deque()
        # By whether the beats were readable, and whether they were in AF.
        self._counts = {kind: dict.fromkeys(BEAT_CODES, 0) for kind in product((False, True), (False, True))}
        self.shortest_s, self.longest_s = inf, 0.0
        self.variability = Variability()
        self._rules = EpisodeRules()
        self._last_label = ""

    def settle(self, stretch: Stretch) -> list[Episode]:
        waiting, rules, (end_s, readable, in_af) = self.waiting, self._rules, stretch
        counts = self._counts[readable, in_af]
        while waiting and waiting[0].t <= end_s:
            beat = waiting.popleft()
            label, interval_ms = beat.label, beat.rr_ms
            counts[label] += 1
            if not readable:
                continue
            if interval_ms is None:
                rules.interrupt()
            mean_s = rules.add(beat.t, counted_as(label, in_af))
            if mean_s and not self.shortest_s <= mean_s <= self.longest_s:
                self.shortest_s, self.longest_s = min(self.shortest_s, mean_s), max(self.longest_s, mean_s)
            self.variability.add(interval_ms if label == self._last_label == N and not in_af else None)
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
        return sum(self._counts[True, in_af][code] for in_af in (False, True) for code in BEAT_CODES if code != Q)

    def interrupt(self) -> list[Episode]:
        self._rules.interrupt()
        self._last_label = ""
        return self._ended()

    def _ended(self) -> list[Episode]:
        ended, self._rules.ended = self._rules.ended, []
        return ended
