"""The filtered signal, with enough context on both sides that later stages need not know the chunking."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.compiled import Bytes, Int16s, Ints, helper
from ecgedge.stream.signal.filters import Bands, Conditioner
from ecgedge.stream.signal.gaps import MARGIN, mark_gaps
from ecgedge.stream.signal.level import LEVEL_FLOOR_UV, LEVEL_SECONDS, close_levels
from ecgedge.stream.stopwatch import stage

# How far past a beat, in internal samples, the stream must be before the beat is final.
NEXT_BEAT_WAIT = 160  # the classifier wants the following interval
REFRACTORY = 26  # a stronger candidate this near replaces that next beat
CANDIDATE_CONTEXT = 158  # NeuroKit2's moving averages, and the longest QRS region they can yield
DELAY = NEXT_BEAT_WAIT + REFRACTORY + CANDIDATE_CONTEXT

_HISTORY_S = LEVEL_SECONDS + 6  # also more than the longest interval between beats, and than the first window
_OPEN_ENDED = 2**62


class View(NamedTuple):
    """The signal around `[start, stop)`, the positions whose events are now final. Before position 0 it is silent."""

    start: int
    stop: int
    end: int  # of the recording; beyond reach until it is known
    origin: int  # the position that the arrays begin at; a whole second
    ecg_uv: Int16s
    qrs_uv: Int16s
    flags: Bytes
    level_uv: Ints  # one a second
    states: Bytes  # one a second; all are `ecg` until the sentinel has judged the view
    delay_s: float  # of the filters

    @property
    def last(self) -> bool:
        return self.stop == self.end

    def seconds(self, positions: np.ndarray) -> np.ndarray:
        """When something at these positions happened in the input signal."""
        return np.maximum(positions / RATE_HZ - self.delay_s, 0)

    def levels_at(self, positions: np.ndarray) -> np.ndarray:
        return self.level_uv[(positions - self.origin) // RATE_HZ]


@helper
def level_at(view: View, position: int) -> int:
    return view.level_uv[(position - view.origin) // RATE_HZ]


class Frontend:
    def __init__(self, delay_s: float) -> None:
        self._delay_s = delay_s
        self._origin = -_HISTORY_S * RATE_HZ
        self._bands, self._level_uv = Bands.silent(-self._origin), np.full(_HISTORY_S, LEVEL_FLOOR_UV, np.int64)
        self._count = 0
        self._stop = -MARGIN
        self._dead = False

    @stage("level and gaps")
    def add(self, new: Bands) -> None:
        forgotten_s = max(self._stop // RATE_HZ - _HISTORY_S - self._origin // RATE_HZ, 0)
        self._origin += forgotten_s * RATE_HZ
        bands = self._bands = Bands(
            *map(np.concatenate, zip(self._bands.part(forgotten_s * RATE_HZ), new, strict=True))
        )
        known_uv = self._level_uv[forgotten_s:]
        self._level_uv = np.empty(len(bands.flags) // RATE_HZ, np.int64)
        self._level_uv[: len(known_uv)] = known_uv
        close_levels(bands.qrs_uv, self._level_uv, len(known_uv))
        marked = len(bands.flags) - RATE_HZ
        self._dead = mark_gaps(bands, self._level_uv, marked - len(new.flags), marked, self._dead)
        self._count += len(new.flags)

    def advance(self) -> View | None:
        """The part that became final since the last call, if any."""
        stop = self._count - DELAY
        return self._view(stop, _OPEN_ENDED) if stop > max(self._stop, 0) else None

    def finish(self, coasting: Bands) -> View:
        """`coasting` is the DELAY samples that follow the recording's end."""
        end = self._count
        self.add(coasting)
        return self._view(end, end)

    def _view(self, stop: int, end: int) -> View:
        start, self._stop = self._stop, stop
        states = np.zeros(len(self._level_uv), np.uint8)
        return View(start, stop, end, self._origin, *self._bands, self._level_uv, states, self._delay_s)


def view_of(samples_mv: np.ndarray, rate_hz: float) -> View:
    """A whole recording at once."""
    conditioner = Conditioner(rate_hz)
    frontend = Frontend(conditioner.delay_s)
    frontend.add(conditioner.push(samples_mv))
    return frontend.finish(conditioner.coast(DELAY))
