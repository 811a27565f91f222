"""From beats and windows to episodes and the summary, in constant memory."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from ecgedge.events import Beat, Episode, Gap, Summary, Window
from ecgedge.labels import AF, ECTOPIC, NORMAL, OTHER, PAUSE, UNREADABLE
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.rhythm.windows import WHOLE_S
from ecgedge.stream.stopwatch import stage
from ecgedge.stream.summary.af import Stretch, Timeline
from ecgedge.stream.summary.counts import Counts
from ecgedge.stream.summary.episodes import pauses_in
from ecgedge.stream.summary.overall import Overall
from ecgedge.stream.summary.reasons import reasons


class Verdict:
    def __init__(self, entries: Mapping[str, ModelEntry]) -> None:
        self.judged_s = 0.0
        self._thresholds = {each.name: each.threshold for each in entries["window"].findings if each.threshold}
        self._timeline, self._counts = Timeline(), Counts()
        self._held: list[Window] = []
        self._episodes: Counter[str] = Counter()
        self._settled_s = self._af_s = self._readable_s = self._gap_s = 0.0
        self._overall = Overall()

    def add_gap(self, gap: Gap) -> Gap:
        self._gap_s += gap.end - gap.start
        return gap

    def add_beats(self, beats: Sequence[Beat]) -> dict[int, Episode]:
        """Return the pauses, which wait for no window, by the index of the beat that ends each."""
        self._counts.waiting.extend(beats)
        pauses = pauses_in(beats)
        self._episodes[PAUSE] += len(pauses)
        return pauses

    @stage("episodes and summary")
    def add(self, window: Window, live_s: float) -> list[Episode]:
        """Take the next window, and the seconds outside gaps since the one before."""
        if window.rhythm != UNREADABLE:
            self._overall.add(window)
            self._readable_s += live_s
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
            readable_s = (duration_s - self._gap_s) * readable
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
            self._af_s += (each.end_s - self._settled_s) * (each.in_af and each.readable)
            self._settled_s = each.end_s
        for episode in episodes:
            self._episodes[episode.label] += 1
        return episodes

    def _summary(self, whole: Window, duration_s: float, readable_s: float) -> Summary:
        counted, rate_bpm = self._counts, whole.heart_rate_bpm
        readable = round(min(readable_s / duration_s, 1.0), 4) if duration_s else 0.0
        if rate_bpm is None:
            return Summary(
                duration_s, UNREADABLE, None, counted.counts(), 0.0, readable, probabilities=whole.probabilities
            )
        flagged = {name: chance for name, chance in whole.findings.items() if chance > self._thresholds.get(name, 1)}
        counts = counted.counts(only_readable=True)
        rhythm, reason = self._explained(whole, reasons(rate_bpm, counts | self._episodes, flagged))
        rates_bpm = [rate_bpm, *([60 / counted.longest_s, 60 / counted.shortest_s] if counted.longest_s else [])]
        beats = max(counted.readable_beats, 1)
        return Summary(
            duration_s,
            rhythm,
            rate_bpm,
            counted.counts(),
            round(min(self._af_s / readable_s, 1.0), 4) if readable_s else 0.0,
            readable,
            whole.findings,
            flagged,
            whole.probabilities,
            reason,
            round(min(rates_bpm), 1),
            round(max(rates_bpm), 1),
            {label: round(count / beats, 4) for label, count in counts.items() if label in ECTOPIC},
            counted.variability.sdnn_ms,
            counted.variability.rmssd_ms,
        )

    def _explained(self, whole: Window, found: list[str]) -> tuple[str, str | None]:
        """Any episode rules out `normal`, and `other` has a reason."""
        if whole.rhythm == AF or (whole.rhythm == NORMAL and not self._episodes.total()):
            return whole.rhythm, None
        return OTHER, ", ".join(found) or (
            "irregular intervals" if self._counts.variability.jumps else "no clear sinus rhythm"
        )
