"""The rhythm of a recording that is too long for one pool."""

from operator import add

from ecgedge.events import Window
from ecgedge.labels import AF, NORMAL, OTHER, UNREADABLE

FEWEST_READABLE_WINDOWS = 2


class Overall:
    """The readable windows of a long recording, as one."""

    def __init__(self) -> None:
        self._count = self._normal = 0
        self._rate_sum_bpm = 0.0
        self._sums: list[float] = []
        self._last: Window | None = None

    def add(self, window: Window) -> None:
        self._count += 1
        self._normal += window.rhythm == NORMAL
        self._rate_sum_bpm += window.heart_rate_bpm or 0
        chances = [*window.probabilities.values(), *window.findings.values()]
        self._sums = list(map(add, self._sums, chances)) if self._sums else chances
        self._last = window

    def window(self, duration_s: float, has_af: bool) -> Window:
        if self._last is None or (self._count < FEWEST_READABLE_WINDOWS and not has_af):
            return Window(0.0, duration_s, AF if has_af else UNREADABLE, {}, None)
        means = (round(total / self._count, 4) for total in self._sums)
        probabilities, findings = (
            {name: next(means) for name in each} for each in (self._last.probabilities, self._last.findings)
        )
        # AF too brief to be an episode is still not normal.
        rhythm = AF if has_af else NORMAL if 2 * self._normal > self._count else OTHER
        return Window(0.0, duration_s, rhythm, probabilities, round(self._rate_sum_bpm / self._count, 1), findings)
