"""The report's charts, as SVG for a page."""

import io
import re
from collections.abc import Sequence
from contextlib import AbstractContextManager
from datetime import datetime
from itertools import product
from typing import Any

import matplotlib
import numpy as np
from markupsafe import Markup, escape
from matplotlib import dates, ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from ecgedge.events import Summary
from ecgedge.labels import AF, BEATS, ECTOPIC, OTHER, RHYTHMS, VT_VF, N
from ecgedge.plot import COLOURS
from ecgedge.result import Result
from ecgedge.stream.summary.intervals import IntervalMeter
from ecgedge.stream.summary.median_beat import BEAT_RATE_HZ, PEAK
from ecgedge.wording import clock

_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "ecgedge",
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "0.6",
}
WIDE_INCHES, NARROW_INCHES = 10.0, 3.6
_INK = "#222222"
_OUTLINED = (AF, VT_VF)
_BINS, _BEAT_BY_BEAT_S, _MOST_DOTS = 400, 300, 500
_TICKS_S = (1, 2, 5, 10, 30, 60, 120, 300, 600, 1800, 3600, 7200, 14400, 28800, 86400, 604800)


def styled() -> AbstractContextManager:
    return matplotlib.rc_context(_STYLE)


def svg(figure: Figure, description: str) -> Markup:
    """At its true size, with coordinates to a hundredth of a point."""
    text = io.StringIO()
    figure.savefig(text, format="svg", dpi=150, metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))
    element = text.getvalue()[text.getvalue().index("<svg") + 4 :]
    element = re.sub(r' xmlns(:xlink)?="[^"]*"| id="[a-z.2]+_\d+"|<style.*?</style>', "", element, flags=re.DOTALL)
    element = re.sub(r"(?<= )(\d+\.\d\d)\d+(?= )", r"\1", element)
    return Markup(f'<svg role="img" aria-label="{escape(description)}" {" ".join(element.split())}')


def _axes(width_inches: float, height_inches: float, bottom_inches: float = 0.45) -> tuple[Figure, Axes]:
    """Margins are fixed: a layout engine would draw each chart twice."""
    figure = Figure((width_inches, height_inches))
    left, bottom = 0.72 / width_inches, bottom_inches / height_inches
    return figure, figure.add_axes((left, bottom, 1 - left - 0.25 / width_inches, 0.96 - bottom))


def over_time(result: Result, width_inches: float) -> Figure:
    """The heart rate, above a ribbon of the rhythm."""
    figure, axes = _axes(width_inches, 2.1, 0.5)
    duration_s = result.summary.duration_s
    rates_bpm = np.where(result.readable, 60_000 / result.rr_ms, np.nan)
    if duration_s <= _BEAT_BY_BEAT_S:
        axes.plot(result.beat_times, rates_bpm, color=_INK, linewidth=1, marker=".", markersize=3)
        for label in ECTOPIC:
            these = (result.beat_labels == label) & result.counted
            axes.plot(result.beat_times[these], rates_bpm[these], "o", color=COLOURS[label], markersize=5)
    else:
        windows = np.array([((each.start + each.end) / 2, each.heart_rate_bpm) for each in result.windows], float)
        firsts = np.unique(np.linspace(0, len(windows) - 1, _BINS).astype(int))
        lowest, highest = (pick.reduceat(windows[:, 1], firsts) for pick in (np.fmin, np.fmax))
        axes.fill_between(windows[firsts, 0], lowest, highest, color=_INK, linewidth=1)
    lowest_bpm, highest_bpm = axes.get_ylim() if result.heart_rate_bpm else (60, 80)
    step_s = next((step for step in _TICKS_S if duration_s / step <= width_inches * 1.2), duration_s)
    axes.set(xlim=(0, duration_s), ylim=(max(lowest_bpm - 5, 0), highest_bpm + 5), ylabel="bpm")
    axes.xaxis.set_major_locator(ticker.MultipleLocator(step_s))
    axes.xaxis.set_major_formatter(lambda seconds, _: clock(max(seconds, 0)))
    axes.tick_params(axis="x", pad=15, length=0)
    axes.grid(color="0.92")
    axes.set_axisbelow(True)
    for label, spans_s in _ribbon(result).items():
        # The outline keeps a short episode visible in a long day.
        style: dict[str, Any] = {"color": COLOURS[label], "linewidth": 0.8 * (label in _OUTLINED), "clip_on": False}
        axes.broken_barh(spans_s, (-0.11, 0.09), transform=axes.get_xaxis_transform(), **style)
    return figure


def _ribbon(result: Result) -> dict[str, list[tuple[float, float]]]:
    """By rhythm, each span's start and length. AF, VT and VF are drawn last, and only where there is an episode."""
    step_s = result.summary.duration_s / _BINS
    rhythms = result.rhythm_at((np.arange(_BINS) + 0.5) * step_s)
    rhythms[rhythms == AF] = OTHER
    firsts = np.append(0, (rhythms[1:] != rhythms[:-1]).nonzero()[0] + 1)
    spans_s: dict[str, list[tuple[float, float]]] = {label: [] for label in RHYTHMS if label != AF}
    for first, count in zip(firsts, np.diff(firsts, append=_BINS), strict=True):
        spans_s[rhythms[first]].append((first * step_s, count * step_s))
    return spans_s | {
        label: [(each.start, each.end - each.start) for each in result.episodes if each.label == label]
        for label in _OUTLINED
    }


def poincare(result: Result) -> Figure | None:
    rr_ms, labels = np.where(result.readable, result.rr_ms, np.nan), np.where(result.counted, result.beat_labels, N)
    known = np.isfinite(rr_ms[:-1] + rr_ms[1:])
    if known.sum() < 3:
        return None
    figure, axes = _axes(NARROW_INCHES, 3.3)
    many = known.sum() > _MOST_DOTS
    for label in BEATS:
        these = known & (labels[:-1] == label)
        style: dict[str, Any] = {
            "markersize": 1.6 if many else 4,
            "alpha": 0.4 if many else 0.8,
            "rasterized": bool(many),
            "mew": 0,
        }
        axes.plot(rr_ms[:-1][these], rr_ms[1:][these], "o", color=_INK if label == N else COLOURS[label], **style)
    # The same wide axes for a steady pulse, so that its small scatter does not look like AF.
    middle_ms, (lowest_ms, highest_ms) = np.nanmedian(rr_ms), np.nanquantile(rr_ms, (0, 0.9999))
    limits_ms = max(min(lowest_ms - 50, middle_ms - 300), 0), max(highest_ms + 50, middle_ms + 300)
    axes.plot(limits_ms, limits_ms, color="0.85", linewidth=0.8, zorder=0)
    axes.set(xlim=limits_ms, ylim=limits_ms, aspect=1, xlabel="RR interval, ms", ylabel="Next RR interval, ms")
    return figure


def median_beat(result: Result) -> Figure | None:
    meter = IntervalMeter(result.rate_hz)
    meter.keep(result.signal_mv, [beat for beat, kept in zip(result.beats, result.readable, strict=True) if kept])
    if (beat_mv := meter.median_mv()) is None:
        return None
    figure, axes = _axes(NARROW_INCHES, 3.3)
    axes.plot((np.arange(beat_mv.shape[1]) - PEAK) * 1000 / BEAT_RATE_HZ, beat_mv[0], color=_INK, linewidth=1.3)
    axes.set(xlabel="From the R peak, ms", ylabel="mV", xticks=range(-400, 601, 200))
    axes.grid(color="0.92")
    return figure


def history(times: Sequence[datetime] | Sequence[int], summaries: Sequence[Summary], width_inches: float) -> Figure:
    """A dot for each recording. One with no heart rate is a tick at the bottom."""
    figure, axes = _axes(width_inches, 2.4)
    for label, rated in product(sorted(RHYTHMS, key=lambda label: label == AF), (False, True)):
        these = [
            (time, each.heart_rate_bpm or 0.03)
            for time, each in zip(times, summaries, strict=True)
            if each.rhythm == label and bool(each.heart_rate_bpm) == rated
        ]
        style: dict[str, Any] = {"marker": "o"} if rated else {"marker": "|", "transform": axes.get_xaxis_transform()}
        style |= {"markersize": 3 if len(times) > _MOST_DOTS else 5, "rasterized": len(times) > _MOST_DOTS}
        if these:
            axes.plot(*zip(*these, strict=True), linestyle="", color=COLOURS[label], alpha=0.8, **style)
    if isinstance(times[0], datetime):
        axes.xaxis.set_major_locator(locator := dates.AutoDateLocator(minticks=2, maxticks=int(width_inches) + 3))
        axes.xaxis.set_major_formatter(dates.ConciseDateFormatter(locator))
    else:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        axes.set_xlabel("Recording")
    axes.set_ylabel("bpm")
    axes.grid(color="0.92")
    return figure
