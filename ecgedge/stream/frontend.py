"""Conditioned signal with enough context on both sides that later stages need not know the chunking."""

from dataclasses import dataclass

import numpy as np

from ecgedge.stream.condition import RATE_HZ, Bands, Conditioner
from ecgedge.stream.gaps import MARGIN, NO_GAPS, Gaps, find_gaps, splice
from ecgedge.stream.scaling import LEVEL_SECONDS, qrs_level_uv
from ecgedge.stream.stopwatch import stage

# How far past a beat, in internal samples, the stream must be before the beat is final.
NEXT_BEAT_WAIT = 160  # the classifier wants the following interval
REFRACTORY = 26  # a stronger candidate this near replaces that next beat
CANDIDATE_CONTEXT = 158  # NeuroKit2's moving averages, and the longest QRS region they can yield
DELAY = NEXT_BEAT_WAIT + REFRACTORY + CANDIDATE_CONTEXT

_HISTORY_SECONDS = LEVEL_SECONDS + 6  # a window's hop, and the levels of its seconds
_OPEN_ENDED = 2**62


@dataclass(frozen=True, slots=True)
class View:
    """The signal around `[start, stop)`, the internal samples whose events are now final."""

    start: int
    stop: int
    end: int  # of the recording; beyond reach until it is known
    origin: int  # the sample that the arrays begin at; a whole second
    ecg_uv: np.ndarray
    qrs_uv: np.ndarray
    level_uv: np.ndarray  # one a second
    gaps: Gaps
    delay_s: float  # of the filters

    @property
    def last(self) -> bool:
        return self.stop == self.end

    def seconds(self, positions: np.ndarray) -> np.ndarray:
        """When something at these positions happened in the input signal."""
        return np.maximum(positions / RATE_HZ - self.delay_s, 0)

    def level_at(self, positions: np.ndarray) -> np.ndarray:
        return self.level_uv[(positions - self.origin) // RATE_HZ]

    def cut(self, band_uv: np.ndarray, positions: np.ndarray, before: int, after: int) -> np.ndarray:
        """One row of `band_uv` around each position."""
        length, step = before + after, band_uv.itemsize
        # sliding_window_view does the same, but its checks cost a live push more than the copy.
        rows = np.ndarray((len(band_uv) - length + 1, length), band_uv.dtype, band_uv, 0, (step, step))
        return rows[positions - (self.origin + before)]


class Frontend:
    def __init__(self, rate_hz: float) -> None:
        self._conditioner = Conditioner(rate_hz)
        self._origin = -_HISTORY_SECONDS * RATE_HZ
        silence = np.zeros(-self._origin, np.float32)
        self._pieces = [Bands(silence, silence, silence.astype(np.uint8))]
        self._count = 0
        self._stop = -MARGIN
        self._gaps = NO_GAPS

    @stage("conditioning")
    def feed(self, samples_mv: np.ndarray) -> None:
        self._pieces.append(self._conditioner.push(samples_mv))
        self._count += len(self._pieces[-1].activity)

    def advance(self) -> View | None:
        """The part that became final since the last call, if any."""
        stop = self._count - DELAY
        return self._view(stop, _OPEN_ENDED) if stop > max(self._stop, 0) else None

    def finish(self) -> View:
        self._pieces.append(self._conditioner.coast(DELAY))
        return self._view(self._count, self._count)

    @stage("level and gaps")
    def _view(self, stop: int, end: int) -> View:
        bands = Bands(*map(np.concatenate, zip(*self._pieces, strict=True)))
        level_uv = qrs_level_uv(bands.qrs_uv)
        fresh = find_gaps(bands, level_uv, self._origin)
        self._gaps = splice(self._gaps, fresh, self._stop, self._origin)
        signal = bands.ecg_uv, bands.qrs_uv, level_uv
        view = View(self._stop, stop, end, self._origin, *signal, self._gaps, self._conditioner.delay_s)

        self._origin = (stop // RATE_HZ - _HISTORY_SECONDS) * RATE_HZ
        self._pieces = [Bands(*(band[self._origin - view.origin :] for band in bands))]
        self._stop = stop
        return view


def view_of(samples_mv: np.ndarray, rate_hz: float) -> View:
    """A whole recording at once."""
    frontend = Frontend(rate_hz)
    frontend.feed(samples_mv)
    return frontend.finish()
