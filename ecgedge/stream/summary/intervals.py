"""The intervals of a recording's median beat, for its summary, in constant memory."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ecgedge.errors import InputError
from ecgedge.events import Beat, Event, Summary
from ecgedge.labels import N
from ecgedge.runtime.studied import IntervalModel
from ecgedge.stream.summary.median_beat import cut_beats, median_beat
from ecgedge.stream.summary.waves import INTERVALS, delineate, intervals_ms

_KEPT_S = 6  # a beat is reported within 3 s
_MOST_BEATS, _FEWEST_BEATS = 128, 3


class IntervalMeter:
    """Keeps every normal beat, then every second one, and so on, so that they span the recording."""

    def __init__(self, rate_hz: float, model: IntervalModel | None = None) -> None:
        if model and (unknown := [name for name in model.columns if name not in INTERVALS]):
            raise InputError(
                f"That model needs {unknown[0]}, which a stream does not measure. "
                f"Train it with --columns, from {','.join(INTERVALS)}."
            )
        self._rate_hz, self._model = rate_hz, model
        self._recent_mv, self._first = np.empty(0, np.float32), 0
        self._kept: list[tuple[np.ndarray, float]] = []
        self._seen, self._stride = 0, 1

    def add(self, samples_mv: np.ndarray, events: list[Event]) -> list[Event]:
        """Take a push and its events. Give those back, with the intervals in any summary."""
        signal_mv = np.concatenate((self._recent_mv, samples_mv), dtype=np.float32)
        self.keep(signal_mv, events)
        self._recent_mv = signal_mv[-round(_KEPT_S * self._rate_hz) :].copy()
        self._first += len(signal_mv) - len(self._recent_mv)
        return [*events[:-1], self._measured(events[-1])] if events and isinstance(events[-1], Summary) else events

    def median_mv(self) -> np.ndarray | None:
        if len(self._kept) < _FEWEST_BEATS:
            return None
        return median_beat(np.stack([beat_mv for beat_mv, _ in self._kept]), self._rate_hz)

    def keep(self, signal_mv: np.ndarray, events: Iterable[Event]) -> None:
        for event in events:
            if isinstance(event, Beat) and event.label == N and event.rr_ms:
                if not self._seen % self._stride:
                    self._cut(signal_mv, event.t, event.rr_ms)
                self._seen += 1

    def _cut(self, signal_mv: np.ndarray, time_s: float, rr_ms: float) -> None:
        peak = np.array([round(time_s * self._rate_hz) - self._first])
        self._kept += [(beat_mv, rr_ms) for beat_mv in cut_beats(signal_mv[None], self._rate_hz, peak)]
        if len(self._kept) == _MOST_BEATS:
            self._kept, self._stride = self._kept[::2], 2 * self._stride

    def _measured(self, summary: Summary) -> Summary:
        beat_mv = self.median_mv()
        if beat_mv is None or summary.heart_rate_bpm is None:
            return replace(summary, intervals=dict.fromkeys(INTERVALS))
        rr_s = float(np.median([rr_ms for _, rr_ms in self._kept])) / 1000
        intervals = intervals_ms(delineate(beat_mv, rr_s), rr_s) | ({"pr_ms": None} if summary.af_burden > 0.5 else {})
        if not self._model:
            return replace(summary, intervals=intervals)
        found = self._model.findings(intervals)
        flagged = {name: chance for name, chance in found.items() if chance > self._model.thresholds.get(name, 1)}
        return replace(
            summary, intervals=intervals, findings=summary.findings | found, flagged=summary.flagged | flagged
        )
