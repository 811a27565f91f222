"""Which parts of a long recording a reader should see."""

from collections.abc import Iterator
from itertools import chain, zip_longest
from typing import NamedTuple

import numpy as np

from ecgedge.events import Episode, Gap, Noise
from ecgedge.labels import ECTOPIC, EPISODES, SPANS
from ecgedge.plot import ROW_S
from ecgedge.result import Result
from ecgedge.wording import length

WHOLE_S = 120  # a recording up to this long is shown whole
_MOST, _EACH_KIND = 24, 3
_LEAD_IN_S, _RUN_BEATS = 3, 8


class Strip(NamedTuple):
    title: str
    start_s: float
    duration_s: float = ROW_S


def strips_of(result: Result) -> list[Strip]:
    """The gravest first. Every kind gets one strip before any gets a second."""
    duration_s = result.summary.duration_s
    if duration_s <= WHOLE_S:
        return [Strip("", 0, duration_s)]
    kinds = [*_episodes(result), *_ectopics(result), *_rates(result), [Strip("Start of the recording", 0)]]
    chosen: dict[float, Strip] = {}
    for strip in filter(None, chain(*zip_longest(*kinds))):
        start_s = int(np.clip(strip.start_s, 0, duration_s - strip.duration_s))
        if start_s in chosen:
            strip = max(strip, chosen[start_s], key=lambda each: each.duration_s)._replace(
                title=f"{chosen[start_s].title}; {strip.title}"
            )
        if start_s in chosen or len(chosen) < _MOST:
            chosen[start_s] = strip._replace(start_s=start_s)
    return list(chosen.values())


def longest_of(result: Result, label: str) -> list[Episode | Gap | Noise]:
    spans: list[Episode | Gap | Noise] = [*result.episodes, *result.gaps, *result.noise]
    named = (each for each in spans if getattr(each, "label", each.type) == label)
    return sorted(named, key=lambda each: each.start - each.end)


def _episodes(result: Result) -> Iterator[list[Strip]]:
    for code, label in SPANS.items():
        longest, rows = longest_of(result, code)[: _EACH_KIND if code in EPISODES else 1], label.strip_rows
        yield [
            Strip(f"{label.words} of {length(each.end - each.start)}", each.start - _LEAD_IN_S * rows, ROW_S * rows)
            for each in longest
        ]


def _ectopics(result: Result) -> Iterator[list[Strip]]:
    for code, label in reversed(ECTOPIC.items()):
        times_s = result.beat_times[(result.beat_labels == code) & result.counted]
        spread_s = [part[len(part) // 2] for part in np.array_split(times_s, _EACH_KIND) if len(part)]
        yield [Strip(f"{label.words.capitalize()} beat ({code})", time_s - ROW_S / 2) for time_s in spread_s]


def _rates(result: Result) -> Iterator[list[Strip]]:
    if len(result.beats) > _RUN_BEATS:
        sums_ms = np.convolve(np.where(result.readable, result.rr_ms, np.nan), np.ones(_RUN_BEATS), "valid")
        for title, pick in (("Fastest", np.nanargmin), ("Slowest", np.nanargmax)) if (sums_ms > 0).any() else ():
            yield [Strip(f"{title} heart rate", result.beat_times[pick(sums_ms) + _RUN_BEATS // 2] - ROW_S / 2)]
