"""What the beats add up to: counts, the range of the heart rate, its variability, and episodes."""

from collections import deque
from itertools import product
from math import inf

from ecgedge.events import Beat, Episode
from ecgedge.labels import AF, BEAT_CODES, EPISODES, NO_SPELL, N, Q, V, counted_as
from ecgedge.stream.summary.episodes import EpisodeRules
from ecgedge.stream.summary.timeline import Stretch
from ecgedge.stream.summary.variability import Variability


class Counts:
    """Beats wait here, with their spells, until the windows have settled whether they are readable."""

    def __init__(self) -> None:
        self.waiting: deque[tuple[Beat, str]] = deque()
        # By whether the beats were readable, and whether they were in a spell.
        self._counts = {kind: dict.fromkeys(BEAT_CODES, 0) for kind in product((False, True), (False, True))}
        self.shortest_s, self.longest_s = inf, 0.0
        self.variability = Variability()
        self._rules = EpisodeRules()
        self._last_label = ""
        self._af_ms = self._readable_ms = 0.0
        self._spell_until_s = -inf

    def settle(self, stretch: Stretch) -> list[Episode]:
        waiting, rules, (end_s, readable) = self.waiting, self._rules, stretch
        counts = self._counts[readable, False], self._counts[readable, True]
        while waiting and waiting[0][0].t <= end_s:
            beat, spell = waiting.popleft()
            if spell != NO_SPELL:
                self._spell_until_s = max(self._spell_until_s, beat.t + EPISODES[spell].aftermath_s)
            label, interval_ms, in_spell = beat.label, beat.rr_ms, beat.t <= self._spell_until_s
            counts[in_spell][label] += 1
            if not readable:
                continue
            if interval_ms is None:
                rules.interrupt()
            else:
                self._readable_ms += interval_ms
                self._af_ms += interval_ms if spell == AF else 0
            mean_s = rules.add(beat.t, label == V)
            if mean_s and not self.shortest_s <= mean_s <= self.longest_s:
                self.shortest_s, self.longest_s = min(self.shortest_s, mean_s), max(self.longest_s, mean_s)
            self.variability.add(interval_ms if label == self._last_label == N and not in_spell else None)
            self._last_label = label
        return self._ended() if readable else self.interrupt()

    def counts(self, only_readable: bool = False) -> dict[str, int]:
        """By label, without the S beats in a spell."""
        parts = [(spell, each) for (readable, spell), each in self._counts.items() if readable or not only_readable]
        return {
            code: sum(each[code] for spell, each in parts if counted_as(code, spell) == code) for code in BEAT_CODES
        }

    @property
    def af_burden(self) -> float:
        return round(self._af_ms / self._readable_ms, 4) if self._af_ms else 0.0

    @property
    def readable_beats(self) -> int:
        return sum(self._counts[True, spell][code] for spell in (False, True) for code in BEAT_CODES if code != Q)

    def interrupt(self) -> list[Episode]:
        self._rules.interrupt()
        self._last_label = ""
        return self._ended()

    def _ended(self) -> list[Episode]:
        ended, self._rules.ended = self._rules.ended, []
        return ended
