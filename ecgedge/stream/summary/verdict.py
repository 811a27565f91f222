"""From beats and windows to episodes and the summary, in constant memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from ecgedge.events import Alert, Beat, Episode, Summary, Window
from ecgedge.labels import AF, ECTOPIC, NORMAL, OTHER, PAUSE, RHYTHMS, UNREADABLE, Attention, V
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.rhythm.windows import WHOLE_S
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.af import Stretch, Timeline
from ecgedge.stream.summary.attention import MAJOR_V_SHARE, MajorRates, attention_of
from ecgedge.stream.summary.counts import Counts
from ecgedge.stream.summary.notices import Noticed
from ecgedge.stream.summary.overall import Overall
from ecgedge.stream.summary.reasons import reasons


class Verdict:
    def __init__(self, entries: Mapping[str, ModelEntry]) -> None:
        self.judged_s = 0.0
        self._thresholds = {each.name: each.threshold for each in entries["window"].findings if each.threshold}
        self._timeline, self._counts = Timeline(), Counts()
        self._held: list[Window] = []
        self._episodes: Counter[str] = Counter()
        self._settled_s = self._af_s = self._settled_readable_s = 0.0
        self._live_s = self._readable_s = self._longest_pause_s = 0.0
        self._alerts: dict[str, None] = {}
        self._overall, self._major_rates = Overall(), MajorRates()

    def add_beats(self, beats: Sequence[Beat]) -> None:
        self._counts.waiting.extend(beats)
        self._major_rates.add(beats)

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
        self._held.append(window)
        # Until the recording is known to be a long one, the pooled verdict may overrule its windows.
        return self._release() if window.end > WHOLE_S else []

    @stage("episodes and summary")
    def finish(self, duration_s: float, whole: Window | None) -> list[Episode | Summary]:
        if whole is None:
            episodes = self._release() + self._settle(self._timeline.finish(duration_s))
            whole, readable_s = self._overall.window(duration_s, bool(self._episodes[AF])), self._readable_s
        else:
            readable, in_af = whole.rhythm != UNREADABLE, whole.rhythm == AF
            episodes = self._settle([Stretch(duration_s, readable, in_af)])
            if in_af:
                episodes += self._settle([Episode(AF, 0.0, duration_s)])
            readable_s = self._live_s * duration_s / self.judged_s * readable
        episodes += self._settle(self._counts.interrupt())
        return [*episodes, self._summary(whole, duration_s, readable_s)]

    def _release(self) -> list[Episode]:
        held, self._held = self._held, []
        return self._settle([each for window in held for each in self._timeline.add(window)])

    def _settle(self, settled: Iterable[Stretch | Episode]) -> list[Episode]:
        episodes = []
        for each in settled:
            if isinstance(each, Episode):
                episodes.append(each)
                continue
            episodes += self._counts.settle(each)
            readable_s = (each.end_s - self._settled_s) * each.readable
            self._settled_readable_s += readable_s
            self._af_s += readable_s * each.in_af
            self._settled_s = each.end_s
        for episode in episodes:
            self._episodes[episode.label] += 1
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
            round(self._af_s / self._settled_readable_s, 4) if self._af_s else 0.0,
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
