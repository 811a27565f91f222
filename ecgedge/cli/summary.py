"""What a person wants to know about a recording, printed when it ends."""

from array import array
from collections import Counter
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from rich.table import Table
from rich.text import Text

from ecgedge.cli.common import console
from ecgedge.cli.displays import Display
from ecgedge.events import Event, Summary, Window
from ecgedge.io import Recording
from ecgedge.labels import RHYTHMS, Attention
from ecgedge.text import printable
from ecgedge.wording import Facts, about, clock, coverage, started

STYLES = dict(zip(Attention, ("bright_black", "green", "yellow", "red", "bold white on red"), strict=True))
_ROWS = 12


def rhythm_text(rhythm: str, attention: str | None = None) -> Text:
    return Text(RHYTHMS[rhythm].words, STYLES[Attention.of(attention) if attention else RHYTHMS[rhythm].attention])


class Closing(Display):
    """Keeps a few bytes for each window."""

    def __init__(self, number: int | None, recording: Recording, brief: bool) -> None:
        self._number, self._recording, self._brief = number, recording, brief
        self._facts = Facts(recording)
        self._first_windows: list[Window] = []
        self._rhythms: list[str] = []
        self._ends_s, self._rates_bpm = array("f"), array("f")

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        self._facts.add(events)
        for event in events:
            match event:
                case Window():
                    self._add_window(event)
                case Summary():
                    console().print(*([self._line(event)] if self._brief else self._page(event)), sep="\n")

    def _add_window(self, window: Window) -> None:
        self._rhythms.append(window.rhythm)
        self._ends_s.append(window.end)
        self._rates_bpm.append(window.heart_rate_bpm or np.nan)
        if len(self._first_windows) < _ROWS:
            self._first_windows.append(window)

    def _line(self, summary: Summary) -> Text:
        recording, rhythm = self._recording, rhythm_text(summary.rhythm, summary.attention)
        rhythm.align("left", 20)
        rate = f"{summary.heart_rate_bpm:3.0f} bpm" if summary.heart_rate_bpm else ""
        said = f"device: {printable(recording.device_verdict)}" if recording.device_verdict else ""
        lead = f" (lead: {recording.lead})" if recording.is_other_lead else ""
        level = summary.attention if Attention.of(summary.attention) > Attention.MINOR else None
        why = "".join(f"{each.strip()}  " for each in (level, coverage(summary), summary.reason) if each)
        return Text.assemble(
            f"{self._number:>4}  {started(recording) or '':16}  ", rhythm, f"{rate:9}{why}{said}{lead}"
        )

    def _page(self, summary: Summary) -> list[Text | Table]:
        facts = Table.grid(padding=(0, 2))
        facts.add_column(style="bold", no_wrap=True)
        for title, lines in self._facts.rows(summary).items():
            text = Text("\n".join(map(printable, lines)))
            if word := {"Rhythm": RHYTHMS[summary.rhythm].words, "Attention": summary.attention}.get(title):
                text.stylize(STYLES[Attention.of(summary.attention)], 0, len(word))
            facts.add_row(title, text)
        number = "" if self._number is None else f"Recording {self._number}, "
        heading = Text("\n" * bool(self._number) + f"{number}{about(self._recording, summary)}\n", "bold")
        return [heading, facts, Text(), self._timeline()] if self._rhythms else [heading, facts]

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
            shares = ", ".join(f"{count / (stop - first):.0%} {rhythm}" for rhythm, count in counts)
            rates_bpm = np.array(self._rates_bpm[first:stop])
            rates = "" if np.isnan(rates_bpm).all() else f"{np.nanmin(rates_bpm):.0f}-{np.nanmax(rates_bpm):.0f} bpm"
            span = f"{clock(self._ends_s[first - 1] if first else 0)}-{clock(self._ends_s[stop - 1])}"
            table.add_row(span, rhythm_text(usual), shares, rates)
        return table
