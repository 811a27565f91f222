"""Episodes that follow from beats by rule: ventricular runs, bigeminy and trigeminy, and slow or fast rates."""

from collections import deque
from dataclasses import dataclass
from typing import NamedTuple

from ecgedge.events import Episode
from ecgedge.labels import BRADYCARDIA, FAST_BPM, SLOW_BPM, TACHYCARDIA, VENTRICULAR_RUN, N, V
from ecgedge.stream.summary.streaks import RATE_INTERVALS, SHORTEST_RATE_S

_SLOW_S, _FAST_S = 60 / SLOW_BPM, 60 / FAST_BPM


class _Pattern(NamedTuple):
    labels: str  # the last beats, where any that is not V is an N
    patience: int


# An episode ends when its patience, in beats, has passed without one that continues it.
_VENTRICULAR = {
    VENTRICULAR_RUN: _Pattern("VVV", 1),
    "bigeminy": _Pattern("VNVNV", 2),
    "trigeminy": _Pattern("VNNVNNV", 3),
}
_PATIENCE = {BRADYCARDIA: RATE_INTERVALS, TACHYCARDIA: RATE_INTERVALS}
_PATIENCE |= {name: pattern.patience for name, pattern in _VENTRICULAR.items()}
_LONGEST_PATTERN = max(len(pattern.labels) for pattern in _VENTRICULAR.values())


@dataclass(slots=True)
class _Open:
    start_s: float
    first: int
    end_s: float
    last: int

    @property
    def interval_s(self) -> float:
        return (self.end_s - self.start_s) / (self.last - self.first)


class EpisodeRules:
    """Takes beats one by one, and appends each episode to `ended` once it is over."""

    def __init__(self) -> None:
        self.ended: list[Episode] = []
        self._times_s: deque[float] = deque(maxlen=RATE_INTERVALS + 1)
        self._labels = ""
        self._count = 0
        self._open: dict[str, _Open] = {}

    def add(self, time_s: float, is_v: bool) -> float | None:
        """Return the mean of the last RATE_INTERVALS intervals, once there are as many."""
        times_s = self._times_s
        times_s.append(time_s)
        self._count += 1
        self._labels = (self._labels + (V if is_v else N))[-_LONGEST_PATTERN:]
        for name, pattern in _VENTRICULAR.items() if is_v else ():
            if self._labels.endswith(pattern.labels):
                self._continue(name, len(pattern.labels) - 1)
        mean_s = (time_s - times_s[0]) / RATE_INTERVALS if len(times_s) > RATE_INTERVALS else None
        if mean_s and not _FAST_S <= mean_s <= _SLOW_S:
            self._follow_rate(_rate_label(mean_s))
        if self._open:
            for name in [name for name, run in self._open.items() if self._count - run.last >= _PATIENCE[name]]:
                self._close(name)
        return mean_s

    def interrupt(self) -> None:
        """Beats may be missing here, so nothing carries over."""
        for name in list(self._open):
            self._close(name)
        self._times_s.clear()
        self._labels = ""

    def _follow_rate(self, name: str | None) -> None:
        """An episode runs from its first interval past the limit to its last."""
        times_s = self._times_s
        if name and _rate_label(times_s[-1] - times_s[-2]) == name:
            backs = range(RATE_INTERVALS, 0, -1)
            self._continue(
                name, next(back for back in backs if _rate_label(times_s[-back] - times_s[-back - 1]) == name)
            )

    def _continue(self, name: str, beats_back: int) -> None:
        if run := self._open.get(name):
            run.end_s, run.last = self._times_s[-1], self._count
        else:
            start_s = self._times_s[-1 - beats_back]
            self._open[name] = _Open(start_s, self._count - beats_back, self._times_s[-1], self._count)

    def _close(self, name: str) -> None:
        run = self._open.pop(name)
        sustained = run.end_s - run.start_s >= SHORTEST_RATE_S and _rate_label(run.interval_s) == name
        if sustained or name not in (BRADYCARDIA, TACHYCARDIA):
            self.ended.append(Episode(name, run.start_s, run.end_s))


def _rate_label(interval_s: float) -> str | None:
    return BRADYCARDIA if interval_s > _SLOW_S else TACHYCARDIA if interval_s < _FAST_S else None
