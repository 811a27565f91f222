"""A trace on ECG paper, at 25 mm/s and 10 mm/mV, with its beats, episodes, gaps and noise."""

import io
import math
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecgedge.errors import InputError
from ecgedge.events import Beat, Episode, Event, Gap, Noise
from ecgedge.files import write_bytes
from ecgedge.labels import BEATS, ECTOPIC, LEVELS, NOISE, RHYTHMS, SPANS
from ecgedge.stream.summary.median_beat import resampled, without_wander
from ecgedge.wording import clock

ROW_S, MM_PER_S, MM_PER_MV, MM_PER_INCH = 10, 25, 10, 25.4
SLIVER_S = 0.2  # a watch's 30 s are a little more, which is not worth a row
SCALE = f"{MM_PER_S} mm/s, {MM_PER_MV} mm/mV, baseline wander removed"
COLOURS = {code: label.colour for code, label in (SPANS | RHYTHMS | BEATS | LEVELS).items()}
_DRAWN_RATE_HZ, _LEAD_IN_S = 250, 3
_PULSE_MM, _LABELS_MM, _LINE_MM = 5, 5, 5
_TALLEST_MV, _LONGEST_S = 4.0, 600


class Heat(NamedTuple):
    times_s: np.ndarray
    weights: np.ndarray  # from 0 to 1


class Paper(Figure):
    """Its size in inches is its true size. A notebook shows it without pyplot."""

    def _repr_png_(self) -> bytes:
        return picture(self, "png")


def picture(figure: Figure, file_format: str) -> bytes:
    buffer = io.BytesIO()
    figure.savefig(buffer, format=file_format)
    return buffer.getvalue()


def save_figure(figure: Figure, path: Path) -> None:
    write_bytes(path, picture(figure, path.suffix[1:].lower()))


def paper(
    signal_mv: np.ndarray,
    rate_hz: float,
    events: Sequence[Event],
    start_s: float,
    duration_s: float,
    above: Sequence[str] = (),
    below: Sequence[str] = (),
    heat: Heat | None = None,
) -> Paper:
    """Rows of 10 s, with lines of text `above` and `below`."""
    if not len(signal_mv):
        raise InputError("There is no signal to draw. Use the result of `analyze`, on at least one sample.")
    if min(duration_s, len(signal_mv) / rate_hz - start_s) > _LONGEST_S:
        raise InputError(f"One figure holds at most {_LONGEST_S} s. Draw it in parts.")
    end_s = min(start_s + duration_s, len(signal_mv) / rate_hz)
    if not 0 <= start_s < end_s:
        raise InputError(f"There is no signal from {start_s:g} s: it lasts {len(signal_mv) / rate_hz:g} s.")
    times_s, trace_mv = _trace(signal_mv, rate_hz, start_s, end_s)
    lowest_mv, highest_mv = np.quantile(np.nan_to_num(trace_mv), (0.0005, 0.9995)).clip(-_TALLEST_MV, _TALLEST_MV)
    under_mm, over_mm = (
        5 * math.ceil(max(mv * MM_PER_MV, least) / 5) for mv, least in ((0.1 - lowest_mv, 5), (highest_mv, 10))
    )
    row_mm, rows = under_mm + over_mm + _LABELS_MM, max(math.ceil((end_s - start_s - SLIVER_S) / ROW_S), 1)
    width_mm, height_mm = _PULSE_MM + ROW_S * MM_PER_S, rows * row_mm
    top_mm, bottom_mm = (_LINE_MM * len(lines) + 3 * bool(lines) for lines in (above, below))
    margin_mm = 5 * bool(above or below)
    figure = Paper(((width_mm + 2 * margin_mm) / MM_PER_INCH, (height_mm + top_mm + bottom_mm) / MM_PER_INCH), dpi=150)
    axes = figure.add_axes((0, 0, 1, 1), xlim=(-margin_mm, width_mm + margin_mm), ylim=(height_mm + bottom_mm, -top_mm))
    axes.set_axis_off()
    _grid(axes, width_mm, height_mm)
    shown = sorted(
        (each for each in events if _overlaps(each, start_s, end_s)), key=lambda each: getattr(each, "start", 0)
    )
    for number in range(rows):
        first_s = start_s + number * ROW_S
        row = _Row(axes, first_s, min(first_s + ROW_S, end_s), number * row_mm, row_mm)
        row.trace(times_s, np.clip(trace_mv * MM_PER_MV, -under_mm, over_mm + _LABELS_MM), under_mm)
        row.marks(shown)
        if heat:
            row.heat(heat)
    for number, line in enumerate(above):
        _text(
            axes,
            0,
            _LINE_MM * (number + 1) - top_mm + 1,
            line,
            fontsize=9 if number else 11,
            weight=None if number else "bold",
        )
    for number, line in enumerate(below, 1):
        _text(axes, 0, height_mm + _LINE_MM * number, line, fontsize=8, color="0.35")
    return figure


def _trace(signal_mv: np.ndarray, rate_hz: float, start_s: float, end_s: float) -> tuple[np.ndarray, np.ndarray]:
    first = max(round((start_s - _LEAD_IN_S) * rate_hz), 0)
    piece_mv = np.asarray(signal_mv[first : round((end_s + _LEAD_IN_S) * rate_hz)], float)
    drawn_mv = resampled(without_wander(piece_mv, rate_hz), rate_hz, _DRAWN_RATE_HZ)
    positions = np.arange(len(drawn_mv)) * (len(piece_mv) / len(drawn_mv))
    drawn_mv[~np.isfinite(piece_mv[positions.astype(int)])] = np.nan
    times_s = (first + positions) / rate_hz
    inside = slice(max(times_s.searchsorted(start_s) - 1, 0), times_s.searchsorted(end_s) + 1)
    return times_s[inside], drawn_mv[inside]


def _overlaps(event: Event, start_s: float, end_s: float) -> bool:
    if isinstance(event, Beat):
        return start_s <= event.t < end_s
    return isinstance(event, Episode | Gap | Noise) and event.start < end_s and event.end > start_s


def _text(axes: Axes, x_mm: float, y_mm: float, text: str, **style: object) -> None:
    axes.text(x_mm, y_mm, text, None, parse_math=False, **style)


def _grid(axes: Axes, width_mm: int, height_mm: int) -> None:
    """One broken line for each weight: thousands of separate ones would make a large, slow file."""
    for step_mm, colour, weight in ((1, "#f9e0e0", 0.3), (5, "#eeb0b0", 0.5)):
        upright = [(x, y) for x in range(0, width_mm + 1, step_mm) for y in (0, height_mm, np.nan)]
        level = [(x, y) for y in range(0, height_mm + 1, step_mm) for x in (0, width_mm, np.nan)]
        axes.plot(*np.array(upright + level).T, color=colour, linewidth=weight, zorder=0, snap=False)


class _Row(NamedTuple):
    axes: Axes
    start_s: float
    end_s: float
    top_mm: float
    height_mm: float

    def x_mm(self, time_s: np.ndarray | float) -> np.ndarray:
        return _PULSE_MM + (np.clip(time_s, self.start_s, self.end_s) - self.start_s) * MM_PER_S

    def trace(self, times_s: np.ndarray, heights_mm: np.ndarray, under_mm: float) -> None:
        inside, zero_mm = (times_s >= self.start_s) & (times_s <= self.end_s), self.top_mm + self.height_mm - under_mm
        x_mm = np.append([0, 1, 1, 4, 4, 4.8, np.nan], self.x_mm(times_s[inside]))  # after a 1 mV pulse
        y_mm = np.append(MM_PER_MV * np.array([0, 0, 1, 1, 0, 0, 0]), heights_mm[inside])
        self.axes.plot(x_mm, zero_mm - y_mm, color="#161616", linewidth=0.7, solid_joinstyle="round")
        _text(self.axes, 0.6, self.top_mm + self.height_mm - 0.8, clock(self.start_s), fontsize=7, color="0.3")

    def marks(self, events: Sequence[Event]) -> None:
        free_mm = 14.0  # where the next name may begin
        for event in (each for each in events if _overlaps(each, self.start_s, self.end_s)):
            if isinstance(event, Beat):
                style = {"fontsize": 9, "weight": "bold"} if event.label in ECTOPIC else {"fontsize": 7}
                x_mm = float(self.x_mm(event.t))
                _text(
                    self.axes,
                    x_mm,
                    self.top_mm + 3.6,
                    event.label,
                    ha="center",
                    color=COLOURS[event.label],
                    **style,
                )
            elif isinstance(event, Episode | Gap | Noise):
                name = event.label if isinstance(event, Episode) else event.type
                colour, edges_mm = COLOURS[name], self.x_mm(np.array([event.start, event.end]))
                self.axes.fill_between(
                    edges_mm,
                    self.top_mm,
                    self.top_mm + self.height_mm,
                    color=colour,
                    alpha=0.2 if name == NOISE else 0.1,
                    lw=0,
                )
                words = (name in SPANS and SPANS[name].on_paper) or name.replace("_", " ")
                free_mm = max(min(edges_mm[0] + 1, 235), free_mm)
                y_mm = self.top_mm + self.height_mm - 0.8
                _text(self.axes, free_mm, y_mm, words, fontsize=8, color=colour, weight="bold")
                free_mm += 2 * len(words) + 2

    def heat(self, heat: Heat) -> None:
        times_s = np.linspace(self.start_s, self.end_s, 1000)
        colours = np.tile([1.0, 0.55, 0.0, 0.0], (1, len(times_s), 1))
        colours[0, :, 3] = 0.75 * np.interp(times_s, *heat, left=0, right=0)
        extent = _PULSE_MM, float(self.x_mm(self.end_s)), self.top_mm + self.height_mm, self.top_mm + _LABELS_MM
        self.axes.imshow(colours, extent=extent, aspect="auto", zorder=1)
