"""From beats and windows to episodes and the summary, in constant memory."""

from collections import Counter, deque
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import inf

from ecgedge.events import Alert, Beat, Episode, Summary, Window
from ecgedge.labels import AF, ECTOPIC, NO_SPELL, NORMAL, OTHER, PAUSE, RHYTHMS, UNREADABLE, Attention, V
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.rhythm.windows import WHOLE_S
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.attention import MAJOR_V_SHARE, MajorRates, attention_of
from ecgedge.stream.summary.counts import Counts
from ecgedge.stream.summary.notices import Noticed
from ecgedge.stream.summary.overall import Overall
from ecgedge.stream.summary.reasons import reasons
from ecgedge.stream.summary.spells import Spells
from ecgedge.stream.summary.timeline import Stretch, takes_over_s

_ALL_AF = 0.9  # of a short recording, from which the rest is taken for doubt
_BEATS_GIVEN_S = 1  # before a window's end, by when every beat has been


class Verdict:
    def __init__(self, entries: Mapping[str, ModelEntry]) -> None:
        self.judged_s = 0.0
        self._thresholds = {each.name: each.threshold for each in entries["window"].findings if each.threshold}
        self._counts = Counts()
        self._spells = Spells(self._counts.waiting)
        self._stretches: deque[Stretch] = deque()  # until their beats' spells are settled
        self._last_readable: bool | None = None
        self._episodes: Counter[str] = Counter()
        self._live_s = self._readable_s = self._longest_pause_s = 0.0
        self._alerts: dict[str, None] = {}
        self._overall, self._major_rates = Overall(), MajorRates()

    def add_beats(self, beats: Sequence[Beat]) -> None:
        self._spells.add_beats(beats)
        self._major_rates.add(beats)

    @stage("episodes and summary")
    def add_spells(self, spells: Sequence[int]) -> None:
        self._spells.decide(spells)

    def add_noticed(self, event: Noticed) -> Noticed:
        if isinstance(event, Alert):
            self._alerts[event.label] = None
        elif isinstance(event, Episode):
            self._episodes[event.label] += 1
            if event.label == PAUSE:
                self._longest_pause_s = max(self._longest_pause_s, event.end - event.start)
        return event

    @stage("episodes and summary")
    def add(self, window: Window, live_s: float) -> list[Episode]:
        """Take the next window, and the seconds outside gaps and noise since the one before."""
        if window.heart_rate_bpm:
            self._overall.add(window)
        self._live_s += live_s
        self._readable_s += live_s * (window.rhythm != UNREADABLE)
        self.judged_s = window.end
        if self._last_readable is not None:
            self._stretches.append(Stretch(takes_over_s(window), self._last_readable))
        self._last_readable = window.rhythm != UNREADABLE
        self._spells.heed(window.rhythm)
        self._spells.expire(window.end - _BEATS_GIVEN_S)
        # Until the recording is known to be a long one, the pooled verdict may overrule all of that.
        return self._settle() if window.end > WHOLE_S else []

    @stage("episodes and summary")
    def finish(self, duration_s: float, whole: Window | None) -> list[Episode | Summary]:
        self._spells.expire(inf)
        if whole is None:
            self._stretches.append(Stretch(duration_s, bool(self._last_readable)))
            episodes = self._settle(interrupted=True)
            whole, readable_s = self._overall.window(duration_s, bool(self._episodes[AF])), self._readable_s
        else:
            whole = self._as_one(whole, duration_s)
            episodes = self._settle(interrupted=True)
            readable_s = self._live_s * duration_s / self.judged_s * (whole.rhythm != UNREADABLE)
        return [*episodes, self._summary(whole, duration_s, readable_s)]

    def _as_one(self, whole: Window, duration_s: float) -> Window:
        """A short recording is readable throughout or not at all. It can be AF and yet shorter than an episode."""
        waiting, ended = self._counts.waiting, self._spells.ended
        self._stretches = deque([Stretch(duration_s, whole.rhythm != UNREADABLE)])
        af_s = sum(each.end - each.start for each in ended if each.label == AF)
        if whole.rhythm != UNREADABLE and (0 < af_s < _ALL_AF * duration_s or not (af_s or whole.rhythm == AF)):
            return replace(whole, rhythm=AF) if af_s else whole
        spell = NO_SPELL if whole.rhythm == UNREADABLE else AF
        waiting.extend([(waiting.popleft()[0], spell) for _ in range(len(waiting))])
        ended[:] = [Episode(AF, 0.0, duration_s)] * (spell == AF)
        return replace(whole, rhythm=AF) if ended else whole

    def _settle(self, interrupted: bool = False) -> list[Episode]:
        episodes, until_s = self._spells.ended.copy(), self._spells.settled_until_s
        self._spells.ended.clear()
        while self._stretches and self._stretches[0].end_s < until_s:
            episodes += self._counts.settle(self._stretches.popleft())
        episodes += self._counts.interrupt() if interrupted else []
        self._episodes.update(episode.label for episode in episodes)
        return episodes

    def _summary(self, whole: Window, duration_s: float, readable_s: float) -> Summary:
        counted, rate_bpm = self._counts, whole.heart_rate_bpm
        flagged = {name: chance for name, chance in whole.findings.items() if chance > self._thresholds.get(name, 1)}
        counts, beats = counted.counts(only_readable=True), max(counted.readable_beats, 1)
        major = rate_bpm is not None and (self._major_rates.seen or counts[V] > MAJOR_V_SHARE * beats)
        attention = attention_of(self._episodes, flagged, major, bool(self._alerts))
        # Anything that was found rules out `normal`, and what matters rules out `unreadable`.
        overruling = {NORMAL: Attention.MINOR, UNREADABLE: Attention.MAJOR}.get(whole.rhythm)
        rhythm = OTHER if overruling and attention >= overruling else whole.rhythm
        found = reasons(rate_bpm, counts | self._episodes, flagged, self._alerts, self._longest_pause_s)
        summary = Summary(
            duration_s,
            rhythm,
            rate_bpm,
            counted.counts(),
            counted.af_burden,
            round(min(readable_s / duration_s, 1.0), 4) if duration_s else 0.0,
            whole.findings,
            flagged,
            whole.probabilities,
            (", ".join(found) or self._last_resort) if rhythm == OTHER or self._alerts else None,
            attention=None if rhythm == UNREADABLE else max(attention, RHYTHMS[rhythm].attention).code,
        )
        if rate_bpm is None:
            return summary
        rates_bpm = [rate_bpm, *([60 / counted.longest_s, 60 / counted.shortest_s] if counted.longest_s else [])]
        return replace(
            summary,
            min_heart_rate_bpm=round(min(rates_bpm), 1),
            max_heart_rate_bpm=round(max(rates_bpm), 1),
            ectopic_burden={label: round(count / beats, 4) for label, count in counts.items() if label in ECTOPIC},
            sdnn_ms=counted.variability.sdnn_ms,
            rmssd_ms=counted.variability.rmssd_ms,
        )

    @property
    def _last_resort(self) -> str:
        return "irregular intervals" if self._counts.variability.jumps else "no clear sinus rhythm"
