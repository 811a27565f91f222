"""A live trace in the terminal, with marked beats, heart rate and rhythm."""

import time
from collections import deque
from collections.abc import Sequence

import numpy as np
from rich.live import Live
from rich.text import Text

from ecgedge.cli.common import console
from ecgedge.cli.displays import Display
from ecgedge.cli.summary import STYLES, rhythm_text
from ecgedge.events import Alert, Beat, Event, Summary, Window
from ecgedge.labels import BEATS, LEVELS, Attention
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.signal.filters import Conditioner
from ecgedge.wording import alert_line, clock

_SPAN_S = 8
_HEIGHT = 9
_FRAME_S = 0.08
_DOTS = np.array([[1, 8], [2, 16], [4, 32], [64, 128]])  # of a Braille character, by row and column
_BRAILLE = 0x2800


class Monitor(Display):
    def __init__(self, report: Display, rate_hz: float) -> None:
        self._report = report
        self._conditioner = Conditioner(rate_hz)
        self._trace_uv = np.zeros(_SPAN_S * RATE_HZ, np.float32)
        self._now_s = 0.0
        self._beats: deque[Beat] = deque(maxlen=64)
        self._window: Window | None = None
        self._alerted = False
        self._drawn_s = 0.0
        self._live = Live(
            Text("Waiting for samples. Ctrl-C ends."), console=console(), auto_refresh=False, transient=True
        )

    def __enter__(self) -> "Monitor":
        self._live.start(refresh=True)
        return self

    def __exit__(self, *_: object) -> None:
        self._live.stop()

    def show(self, events: Sequence[Event], samples_mv: np.ndarray | None = None) -> None:
        for event in events:
            if isinstance(event, Beat):
                self._beats.append(event)
            elif isinstance(event, Window):
                self._window = event
            elif isinstance(event, Alert):
                self._alert(event)
            elif isinstance(event, Summary):
                self._live.stop()
        self._report.show(events)
        if samples_mv is None:
            return
        new_uv = self._conditioner.push(samples_mv).ecg_uv
        self._trace_uv = np.concatenate((self._trace_uv, new_uv))[-len(self._trace_uv) :]
        self._now_s += len(new_uv) / RATE_HZ
        if time.monotonic() - self._drawn_s >= _FRAME_S:
            self._drawn_s = time.monotonic()
            self._live.update(self._frame(min(self._live.console.width - 1, 200)), refresh=True)

    def _alert(self, alert: Alert) -> None:
        """It stays above the trace. The last window is out of date, so it is no longer shown."""
        words = f"{alert_line(alert)}: {LEVELS['urgent'].words}"
        self._live.console.print(Text.assemble((" URGENT ", STYLES[Attention.URGENT]), " ", (words, "bold red")))
        self._live.console.bell()
        self._window, self._alerted = None, True

    def _frame(self, width: int) -> Text:
        marks = Text(" " * width)
        for beat in self._beats:
            column = int((1 - (self._now_s - beat.t) / _SPAN_S) * width)
            if 0 <= column < width:
                mark = Text(
                    beat.label, "bold red" if BEATS[beat.label].ectopic else STYLES[BEATS[beat.label].attention]
                )
                marks = marks[:column] + mark + marks[column + 1 :]
        window = self._window
        rate = f"{window.heart_rate_bpm:.0f}" if window and window.heart_rate_bpm else "--"
        rhythm = rhythm_text(window.rhythm) if window else "Listening" * (not self._alerted)
        status = Text.assemble(f"{clock(self._now_s)}   {rate} bpm   ", rhythm, ("   Ctrl-C ends", "dim"))
        return Text("\n").join((status, Text(plot(self._trace_uv, width, _HEIGHT)), marks))


def plot(trace_uv: np.ndarray, width: int, height: int) -> str:
    """Each column of dots spans the extremes of its samples, so no QRS falls between columns."""
    starts = np.linspace(0, len(trace_uv), 2 * width, endpoint=False).astype(int)
    rows = (trace_uv.max() - trace_uv) / max(np.ptp(trace_uv), 200) * (4 * height - 1)
    following = np.append(rows[starts[1:]], rows[-1])
    top = np.minimum(np.minimum.reduceat(rows, starts), following).round()
    bottom = np.maximum(np.maximum.reduceat(rows, starts), following).round()
    row = np.arange(4 * height)[:, None]
    dots = ((row >= top) & (row <= bottom)).reshape(height, 4, width, 2)
    codes = _BRAILLE + np.einsum("hrwc,rc->hw", dots, _DOTS)
    return "\n".join("".join(map(chr, line)) for line in codes.tolist())
