"""Results in a wearer's words, for the terminal, the report and the plots."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable

import numpy as np

from ecgedge.events import Alert, Beat, Episode, Event, Gap, Noise, Summary, Window
from ecgedge.io import Recording
from ecgedge.labels import (
    BEATS,
    ECTOPIC,
    EPISODES,
    FAST_BPM,
    LEVELS,
    OTHER,
    RHYTHMS,
    SPANS,
    SPELL_CODES,
    TACHYCARDIA,
    UNREADABLE,
    Attention,
    Q,
    counted_as,
    finding,
)
from ecgedge.stream.rhythm.windows import WHOLE_S
from ecgedge.stream.summary.timeline import takes_over_s

NOTICE = "ecgedge is not a medical device."
BEAT_KEY = "Beats: " + ", ".join(f"{code} {label.words}" for code, label in BEATS.items())
_INTERVALS = {"pr_ms": "PR", "qrs_ms": "QRS", "qt_ms": "QT", "qtc_ms": "QTc"}
_EXAMPLES = 4
_MOSTLY_READ = 0.75


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def length(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 60 else clock(seconds)


def started(recording: Recording) -> str | None:
    return f"{recording.start_time:%Y-%m-%d %H:%M}" if recording.start_time else None


def about(recording: Recording, summary: Summary) -> str:
    length = f"{clock(summary.duration_s)} at {recording.rate_hz:.0f} Hz"
    return ", ".join(filter(None, (recording.device, started(recording), length, "Lead I" * (recording.lead == "I"))))


def verdict(summary: Summary) -> str:
    return RHYTHMS[summary.rhythm].words + coverage(summary) + (f": {summary.reason}" if summary.reason else "")


def coverage(summary: Summary) -> str:
    """Where much could not be read, a verdict must not seem to speak for all of it."""
    share = summary.readable_fraction
    if summary.rhythm == UNREADABLE or summary.attention == Attention.URGENT.code or share >= _MOSTLY_READ:
        return ""
    return f" in the {share:.{0 if share >= 0.01 else 1}%} that could be read"


def alert_line(alert: Alert) -> str:
    return f"From {clock(alert.t)}, {EPISODES[alert.label].alert}"


class Facts:
    """Keeps the first few examples of each thing, and a few bytes for each ectopic beat."""

    def __init__(self, recording: Recording) -> None:
        self._recording = recording
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._ectopic_times_s: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._spells_s: list[tuple[float, float]] = []
        self._unreadable_s: list[float] = []  # where such a stretch begins, where it ends, and so on
        self._alerts: list[Alert] = []
        self._beats, self._judged = 0, False

    def add(self, events: Iterable[Event]) -> None:
        for event in events:
            match event:
                case Beat():
                    self._beats += 1
                    if event.label in ECTOPIC:
                        self._ectopic_times_s[event.label].append(event.t)
                case Window():
                    self._judged = True
                    if (event.rhythm == UNREADABLE) != len(self._unreadable_s) % 2:
                        self._unreadable_s.append(takes_over_s(event))
                case Episode() | Gap() | Noise():
                    self._add_span(event.label if isinstance(event, Episode) else event.type, event.start, event.end)
                case Alert():
                    self._alerts.append(event)

    def _add_span(self, kind: str, start_s: float, end_s: float) -> None:
        if kind in SPELL_CODES:
            self._spells_s.append((start_s, end_s + SPANS[kind].aftermath_s))
        self._counts[kind] += 1
        if len(self._examples[kind]) < _EXAMPLES:
            self._examples[kind].append(f"{length(end_s - start_s)} from {clock(start_s)}")

    def rows(self, summary: Summary) -> dict[str, list[str]]:
        """The lines under each title."""
        recording, readable = self._recording, summary.heart_rate_bpm is not None
        cause = ": too noisy, or too little signal" if self._judged else ": under 8 seconds"
        rows = {"Rhythm": [verdict(summary) + cause * (summary.rhythm == UNREADABLE)]}
        if summary.attention:
            rows["Attention"] = self._attention(summary, summary.attention)
        if recording.device_verdict:
            rows["Device said"] = [recording.device_verdict]
        if readable:
            rates = f"from {summary.min_heart_rate_bpm:.0f} to {summary.max_heart_rate_bpm:.0f}"
            rows["Heart rate"] = [f"{summary.heart_rate_bpm:.0f} bpm, {rates}"]
            if summary.sdnn_ms is not None:
                rows["Variability"] = [f"SDNN {summary.sdnn_ms:.0f} ms, RMSSD {summary.rmssd_ms:.0f} ms"]
            if measured := [
                f"{name} {ms:.0f}" for key, name in _INTERVALS.items() if (ms := summary.intervals.get(key))
            ]:
                rows["Intervals"] = [f"{', '.join(measured)} ms, on the median beat"]
            in_noise = f", {count:,} of them in noise and not classified" if (count := summary.beats[Q]) else ""
            rows |= {"Beats": [f"{self._beats:,}{in_noise}"], "Ectopic beats": self._ectopics(summary)}
        for code, label in SPANS.items():
            if count := self._counts[code]:
                rows[label.heading] = [f"{count:,}: {_listed(self._examples[code], count)}"]
        if summary.af_burden:
            rows["AF burden"] = [f"{summary.af_burden:.1%} of the readable time"]
        if summary.findings and not recording.is_other_lead:
            # A probability below its threshold would alarm a healthy wearer, and its absence rules nothing out.
            named = [f"possible {finding(name).words} ({chance:.0%})" for name, chance in summary.flagged.items()]
            rows["Findings"] = [
                *(named or ["none flagged"]),
                "One lead cannot rule out a heart attack or any other disease",
            ]
        if summary.rhythm != UNREADABLE and summary.readable_fraction < 0.995:
            rows["Readable"] = [f"{summary.readable_fraction:.0%}"]
        if recording.is_other_lead:
            rows["Lead"] = [f"{recording.lead}, not Lead I, which the models are made for; no findings are named"]
        return rows

    def _attention(self, summary: Summary, level: str) -> list[str]:
        lines = [f"{level.capitalize()}: {LEVELS[level].words}", *map(alert_line, self._alerts[:_EXAMPLES])]
        if (more := len(self._alerts) - _EXAMPLES) > 0:
            lines.append(f"and {more:,} more")
        # ecgedge cannot know that a wearer is running.
        fast = (summary.heart_rate_bpm or 0) > FAST_BPM or self._counts[TACHYCARDIA]
        if fast and summary.rhythm == OTHER and not self._alerts:
            lines.append("A fast sinus rate is expected in exercise")
        return lines

    def _ectopics(self, summary: Summary) -> list[str]:
        """Those that count: not in an unreadable stretch, and no S in AF, an atrial run or block."""
        lines = []
        for code, label in ECTOPIC.items():
            times_s = np.array(self._ectopic_times_s[code])
            if summary.duration_s > WHOLE_S:
                times_s = times_s[np.searchsorted(self._unreadable_s, times_s) % 2 == 0]
            for start_s, end_s in self._spells_s if counted_as(code, in_spell=True) != code else ():
                times_s = times_s[(times_s < start_s) | (times_s > end_s)]
            if count := len(times_s):
                examples = _listed([clock(time_s) for time_s in times_s[:_EXAMPLES].tolist()], count)
                lines.append(f"{count:,} {label.words} ({code}) at {examples}")
        if burden := sum(summary.ectopic_burden.values()):
            lines.append(f"{burden:.{1 if burden >= 0.001 else 2}%} of the readable beats")
        return lines or ["none"]


def facts_of(recording: Recording, events: Iterable[Event], summary: Summary) -> dict[str, list[str]]:
    facts = Facts(recording)
    facts.add(events)
    return facts.rows(summary)


def _listed(examples: list[str], count: int) -> str:
    return ", ".join(examples) + (", ..." if count > len(examples) else "")
