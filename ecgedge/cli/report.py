"""What a person wants to know about a recording, printed when it ends."""

from array import array
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rich.table import Table
from rich.text import Text

from ecgedge.cli.common import console, printable
from ecgedge.cli.displays import Display
from ecgedge.events import Beat, Episode, Event, Gap, Summary, Window
from ecgedge.io import Recording
from ecgedge.stream.reasons import finding_words

_RHYTHMS = {
    "normal": ("Normal", "green"),
    "af": ("Atrial fibrillation", "red"),
    "other": ("Other rhythm", "yellow"),
    "unreadable": ("Unreadable", "bright_black"),
}
_ECTOPICS = {"S": "supraventricular (S)", "V": "ventricular (V)"}
_SPANS = {
    "af": "AF episodes",
    "pause": "Pauses",
    "ventricular_run": "Ventricular runs",
    "svt": "Fast atrial runs (SVT)",
    "bigeminy": "Ventricular bigeminy",
    "trigeminy": "Ventricular trigeminy",
    "bradycardia": "Bradycardia",
    "tachycardia": "Tachycardia",
    "gap": "Gaps",
}
_EXAMPLES = 4
_ROWS = 12


def rhythm_text(rhythm: str) -> Text:
    return Text(*_RHYTHMS.get(rhythm, (printable(rhythm), "")))


def clock(seconds: float) -> str:
    minutes, second = divmod(round(seconds), 60)
    hours, minute = divmod(minutes, 60)
    return f"{hours}:{minute:02}:{second:02}" if hours else f"{minute}:{second:02}"


def _listed(examples: list[str], count: int) -> str:
    return ", ".join(examples) + (", ..." if count > len(examples) else "")


def _findings(summary: Summary) -> Text:
    """A probability below its threshold would alarm a healthy wearer, and its absence rules nothing out."""
    named = [f"possible {printable(finding_words(name))} ({chance:.0%})" for name, chance in summary.flagged.items()]
    return Text.assemble(
        "\n".join(named) or "none flagged", ("\nOne lead cannot rule out a heart attack or any other disease", "dim")
    )


class Report(Display):
    """Keeps the first few examples of each thing, and a few bytes for each window and ectopic beat."""

    def __init__(self, number: int | None, recording: Recording, brief: bool) -> None:
        self._number, self._recording, self._brief = number, recording, brief
        self._examples: defaultdict[str, list[str]] = defaultdict(list)
        self._counts: Counter[str] = Counter()
        self._beats = 0
        self._ectopic_times_s: defaultdict[str, array[float]] = defaultdict(lambda: array("d"))
        self._af_s: list[tuple[float, float]] = []
        self._first_windows: list[Window] = []
        self._rhythms: list[str] = []
        self._ends_s, self._rates_bpm = array("f"), array("f")

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        for event in events:
            match event:
                case Beat():
                    self._beats += 1
                    if event.label != "N":
                        self._ectopic_times_s[event.label].append(event.t)
                case Episode() | Gap():
                    kind = event.label if isinstance(event, Episode) else "gap"
                    if kind == "af":
                        self._af_s.append((event.start, event.end))
                    length_s = event.end - event.start
                    length = f"{length_s:.1f} s" if length_s < 60 else clock(length_s)
                    self._note(kind, f"{length} from {clock(event.start)}")
                case Window():
                    self._add_window(event)
                case Summary():
                    console().print(*([self._line(event)] if self._brief else self._page(event)), sep="\n")

    def _note(self, kind: str, example: str) -> None:
        self._counts[kind] += 1
        if len(self._examples[kind]) < _EXAMPLES:
            self._examples[kind].append(example)

    def _add_window(self, window: Window) -> None:
        self._rhythms.append(window.rhythm)
        self._ends_s.append(window.end)
        self._rates_bpm.append(window.heart_rate_bpm or np.nan)
        if len(self._first_windows) < _ROWS:
            self._first_windows.append(window)

    def _started(self) -> str | None:
        return f"{self._recording.start_time:%Y-%m-%d %H:%M}" if self._recording.start_time else None

    def _line(self, summary: Summary) -> Text:
        recording, rhythm = self._recording, rhythm_text(summary.rhythm)
        rhythm.align("left", 20)
        rate = f"{summary.heart_rate_bpm:3.0f} bpm" if summary.heart_rate_bpm else ""
        said = f"device: {printable(recording.device_verdict)}" if recording.device_verdict else ""
        lead = f" (lead: {recording.lead})" if recording.lead not in ("I", None) else ""
        why = f"{summary.reason}  " if summary.reason else ""
        return Text.assemble(f"{self._number:>4}  {self._started() or '':16}  ", rhythm, f"{rate:9}{why}{said}{lead}")

    def _page(self, summary: Summary) -> list[Text | Table]:
        recording = self._recording
        about = (
            None if self._number is None else f"Recording {self._number}",
            recording.device,
            self._started(),
            f"{clock(summary.duration_s)} at {recording.rate_hz:.0f} Hz",
            "Lead I" if recording.lead == "I" else None,
        )
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="bold", no_wrap=True)
        for fact in self._facts(summary):
            facts.add_row(*fact)
        title = Text("\n" * bool(self._number) + ", ".join(filter(None, about)) + "\n", "bold")
        return [title, facts, Text(), self._timeline()] if self._rhythms else [title, facts]

    def _facts(self, summary: Summary) -> list[tuple[str, str | Text]]:
        recording, readable = self._recording, summary.heart_rate_bpm is not None
        rhythm = rhythm_text(summary.rhythm)
        if summary.reason:
            rhythm = Text.assemble(rhythm, f": {summary.reason}")
        elif not readable:
            rhythm = Text.assemble(
                rhythm, ": too noisy, or too little signal" if self._rhythms else ": under 8 seconds"
            )
        facts: list[tuple[str, str | Text]] = [("Rhythm", rhythm)]
        if recording.device_verdict:
            facts.append(("Device said", printable(recording.device_verdict)))
        if readable:
            rates = f"from {summary.min_heart_rate_bpm:.0f} to {summary.max_heart_rate_bpm:.0f}"
            facts.append(("Heart rate", f"{summary.heart_rate_bpm:.0f} bpm, {rates}"))
            if summary.sdnn_ms is not None:
                facts.append(("Variability", f"SDNN {summary.sdnn_ms:.0f} ms, RMSSD {summary.rmssd_ms:.0f} ms"))
            facts.append(("Beats", f"{self._beats:,}"))
            facts.append(("Ectopic beats", self._ectopics(summary)))
        facts += [
            (title, f"{count:,}: {_listed(self._examples[key], count)}")
            for key, title in _SPANS.items()
            if (count := self._counts[key])
        ]
        if summary.af_burden:
            facts.append(("AF burden", f"{summary.af_burden:.1%} of the readable time"))
        if summary.findings and recording.lead in ("I", None):
            facts.append(("Findings", _findings(summary)))
        if readable and summary.readable_fraction < 0.995:
            facts.append(("Readable", f"{summary.readable_fraction:.0%}"))
        if recording.lead not in ("I", None):
            facts.append(
                ("Lead", f"{recording.lead}, not Lead I, which the models are made for; no findings are named")
            )
        return facts

    def _ectopics(self, summary: Summary) -> str:
        lines = []
        for label, name in _ECTOPICS.items():
            if count := summary.beats.get(label):
                times_s = np.array(self._ectopic_times_s[label])
                for start_s, end_s in self._af_s if label == "S" else ():
                    times_s = times_s[(times_s <= start_s) | (times_s > end_s)]
                examples = _listed([clock(time_s) for time_s in times_s[:_EXAMPLES].tolist()], count)
                lines.append(f"{count:,} {name} at {examples}")
        if burden := sum(summary.ectopic_burden.values()):
            lines.append(f"{burden:.{1 if burden >= 0.001 else 2}%} of the readable beats")
        return "\n".join(lines) or "none"

    def _timeline(self) -> Table:
        """Every window of a short recording; equal periods of a long one."""
        short = len(self._rhythms) <= _ROWS
        titles = ("Window", "Rhythm", "Confidence") if short else ("Period", "Rhythm", "Share of windows")
        table = Table(*titles, "Heart rate", box=None, pad_edge=False)
        for window in self._first_windows if short else ():
            confidence, rate_bpm = window.probabilities[window.rhythm], window.heart_rate_bpm
            span = f"{clock(window.start)}-{clock(window.end)}"
            table.add_row(
                span, rhythm_text(window.rhythm), f"{confidence:.0%}", f"{rate_bpm:.0f} bpm" if rate_bpm else ""
            )
        bounds = [] if short else np.linspace(0, len(self._rhythms), _ROWS + 1).astype(int).tolist()
        for first, stop in pairwise(bounds):
            (usual, _), *_ = counts = Counter(self._rhythms[first:stop]).most_common()
            shares = ", ".join(f"{count / (stop - first):.0%} {printable(rhythm)}" for rhythm, count in counts)
            rates_bpm = np.array(self._rates_bpm[first:stop])
            rates = "" if np.isnan(rates_bpm).all() else f"{np.nanmin(rates_bpm):.0f}-{np.nanmax(rates_bpm):.0f} bpm"
            span = f"{clock(self._ends_s[first - 1] if first else 0)}-{clock(self._ends_s[stop - 1])}"
            table.add_row(span, rhythm_text(usual), shares, rates)
        return table
