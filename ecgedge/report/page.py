"""One HTML file with everything in it: no script, and nothing to fetch."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from typing import Any, NamedTuple

import jinja2
import numpy as np
from markupsafe import Markup
from matplotlib.figure import Figure

from ecgedge import labels, wording
from ecgedge.events import Summary
from ecgedge.io import Recording
from ecgedge.plot import COLOURS, SCALE, SLIVER_S
from ecgedge.report import charts
from ecgedge.report.analysed import analysed
from ecgedge.report.strips import WHOLE_S, Strip, longest_of, strips_of
from ecgedge.result import Result
from ecgedge.streaming import Stream
from ecgedge.text import printable

_MOST_SHOWN, _MOST_STRIPS_IN_HISTORY, _MOST_EPISODES = 12, 4, 5
_FIGURE_S = 30


class Entry(NamedTuple):
    number: int
    recording: Recording
    summary: Summary

    @property
    def time(self) -> datetime | None:
        """On the wearer's own clock."""
        return self.recording.start_time and self.recording.start_time.replace(tzinfo=None)


def recording_page(recording: Recording, result: Result) -> str:
    with charts.styled():
        return _render("recording.html", detail=_detail(recording, result, None))


def history_page(entries: Sequence[Entry], failed: Sequence[int], new_stream: Callable[..., Stream]) -> str:
    """Every recording has a row. The latest, and then the gravest, are shown in full."""
    latest_first = sorted(entries, key=lambda each: (each.time or datetime.min, -each.number), reverse=True)
    gravest = sorted(latest_first[1:], key=lambda each: -labels.Attention.of(each.summary.attention))
    shown = {each.number for each in (latest_first[0], *gravest[: _MOST_SHOWN - 1])}
    dated = all(each.time for each in entries)
    times: list[Any] = [each.time if dated else each.number for each in entries]
    pairs = Counter((each.recording.device_verdict, each.summary.rhythm) for each in entries)
    details = {}
    with charts.styled():
        for entry in (each for each in latest_first if each.number in shown):
            with analysed(entry.recording, new_stream) as result:
                details[entry.number] = _detail(entry.recording, result, _MOST_STRIPS_IN_HISTORY)
        chart = _both_widths(
            partial(charts.history, times, [each.summary for each in entries]), "Heart rate of each recording"
        )
    return _render(
        "history.html",
        entries=latest_first,
        failed=failed,
        span=dated and f"{min(times):%Y-%m-%d} to {max(times):%Y-%m-%d}",
        counts=Counter(each.summary.rhythm for each in entries),
        urgent=[each.number for each in latest_first if each.summary.attention == labels.Attention.URGENT.code],
        said=[name for name, _ in Counter(name for name, _ in pairs.elements() if name).most_common(_MOST_SHOWN)],
        pairs=pairs,
        chart=chart,
        details=details,
    )


def _detail(recording: Recording, result: Result, most_strips: int | None) -> dict[str, Any]:
    summary = result.summary
    strips = sorted(strips_of(result)[:most_strips], key=lambda strip: strip.start_s)
    longest = [each for label in labels.EPISODES for each in longest_of(result, label)[:_MOST_EPISODES]]
    figures = {"Poincaré plot": charts.poincare(result), "Median normal beat": charts.median_beat(result)}
    return {
        "about": wording.about(recording, summary),
        "level": summary.attention or summary.rhythm,
        "facts": wording.facts_of(recording, result.events, summary),
        "whole": summary.duration_s <= WHOLE_S,
        "strips": [(strip, _rows(result, strip)) for strip in strips],
        "over_time": _both_widths(partial(charts.over_time, result), "Heart rate and rhythm over time"),
        "charts": {title: charts.svg(figure, title) for title, figure in figures.items() if figure},
        "episodes": sorted(longest, key=lambda each: each.start) if most_strips is None else [],
        "episode_count": len(result.episodes),
    }


def _rows(result: Result, strip: Strip) -> list[Markup]:
    """A printer can break the page between one figure and the next."""
    starts_s = np.arange(strip.start_s, strip.start_s + max(strip.duration_s - SLIVER_S, 1e-3), _FIGURE_S).tolist()
    end_s = strip.start_s + strip.duration_s
    return [
        charts.svg(result.plot(start_s, min(_FIGURE_S, end_s - start_s)), f"ECG from {wording.clock(start_s)}")
        for start_s in starts_s
    ]


def _both_widths(draw: Callable[[float], Figure], description: str) -> Iterable[Markup]:
    """A wide chart scaled down to a phone would have unreadable text."""
    return [charts.svg(draw(inches), description) for inches in (charts.WIDE_INCHES, charts.NARROW_INCHES)]


def _render(template: str, **values: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template(template).render(
        labels=labels, wording=wording, printable=printable, colours=COLOURS, scale=SCALE, **values
    )
