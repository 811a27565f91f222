"""Heart rate variability, in constant memory."""

from math import sqrt

_FEWEST_INTERVALS = 8
_JUMP = 0.15
_PLAUSIBLE = (0.7, 1.4)  # of the recent mean; beyond that, a beat was likely missed or false


class Variability:
    """SDNN and RMSSD of the intervals between normal beats."""

    def __init__(self) -> None:
        self.jumps = False  # whether any interval was far from the one before
        self._recent_ms: float | None = None
        self._last_ms: float | None = None
        self._count = self._steps = 0
        self._sum_ms = self._squares = self._step_squares = 0.0

    def add(self, interval_ms: float | None) -> None:
        last_ms, self._last_ms = self._last_ms, None
        if interval_ms is None:
            return
        recent_ms = self._recent_ms or interval_ms
        self._recent_ms = recent_ms + (interval_ms - recent_ms) / 8
        if not _PLAUSIBLE[0] * recent_ms < interval_ms < _PLAUSIBLE[1] * recent_ms:
            self.jumps = True
            return
        self._last_ms = interval_ms
        self._count += 1
        self._sum_ms += interval_ms
        self._squares += interval_ms * interval_ms
        if last_ms:
            self.jumps |= abs(interval_ms - last_ms) > _JUMP * last_ms
            self._steps += 1
            self._step_squares += (interval_ms - last_ms) ** 2

    @property
    def sdnn_ms(self) -> float | None:
        if self._steps < _FEWEST_INTERVALS:
            return None
        return round(sqrt(max(self._squares - self._sum_ms**2 / self._count, 0) / (self._count - 1)), 1)

    @property
    def rmssd_ms(self) -> float | None:
        return round(sqrt(self._step_squares / self._steps), 1) if self._steps >= _FEWEST_INTERVALS else None
