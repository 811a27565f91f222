"""Tell a wrong unit from a bad signal: a heartbeat of a size that no heart makes."""

import numpy as np

from ecgedge.errors import InputError
from ecgedge.events import Beat, Window
from ecgedge.runtime.models import Models
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.engine import Engine
from ecgedge.stream.signal.frontend import View, view_of
from ecgedge.stream.signal.level import LEVEL_FLOOR_UV

OPENING_S = 30  # a watch's first seconds are often unreadable
PLAUSIBLE_QRS_MV = (0.008, 20.0)


class UnitCheck:
    """Keeps the opening seconds until the stream has seen how large their beats are."""

    def __init__(self, rate_hz: float, models: Models) -> None:
        self._rate_hz, self._models = rate_hz, models
        self._opening: list[np.ndarray] = []
        self._wanted = round(OPENING_S * rate_hz)
        self._done = False

    def keep(self, samples_mv: np.ndarray) -> None:
        if self._wanted:
            self._opening.append(samples_mv[: self._wanted].astype(float))
            self._wanted -= len(self._opening[-1])

    def check(self, view: View) -> None:
        if self._done or not (view.stop >= OPENING_S * RATE_HZ or view.last):
            return
        self._done = True
        opening, self._opening = self._opening, []
        level_uv = view.levels_at(np.array([min(OPENING_S * RATE_HZ, view.stop) - 1]))[0]
        if opening and not LEVEL_FLOOR_UV < level_uv < 1000 * PLAUSIBLE_QRS_MV[1]:
            self._diagnose(np.concatenate(opening))

    def _diagnose(self, opening_mv: np.ndarray) -> None:
        """It is a unit mistake only if the same signal at a sane size has a readable rhythm."""
        opening_mv[~(np.abs(opening_mv) < 1e30)] = np.nan
        lag = round(0.04 * self._rate_hz)
        swings_mv = np.abs(opening_mv[lag:] - opening_mv[:-lag])
        swings_mv = swings_mv[swings_mv > 0]
        if not len(swings_mv):
            return
        scale_mv = np.quantile(swings_mv, 0.9) * 10
        view = view_of(opening_mv / scale_mv, self._rate_hz)
        events = Engine(self._models).advance(view, len(opening_mv) / self._rate_hz)
        readable_s = max((each.end for each in events if isinstance(each, Window) and each.heart_rate_bpm), default=0)
        beats = [int(each.t * RATE_HZ) for each in events if isinstance(each, Beat) and each.t < readable_s]
        if not beats:
            return
        size_mv = np.median(view.levels_at(np.array(beats))) / 1000 * scale_mv
        lowest_mv, highest_mv = PLAUSIBLE_QRS_MV
        if not lowest_mv <= size_mv <= highest_mv:
            likely = "volts (--unit V)" if size_mv < lowest_mv else "microvolts (--unit uV) or ADC counts (--gain)"
            raise InputError(
                f"The beats measure about {size_mv:.2g} mV, which no heart makes: the unit is likely wrong. "
                f"Values taken for millivolts may be {likely}."
            )
