"""Where the waves of a median beat begin and end, in one lead or in several together."""

from typing import NamedTuple

import numpy as np
from scipy import ndimage

from ecgedge.stream.summary.median_beat import BEAT_RATE_HZ, LENGTH, PEAK

INTERVALS = ("rr_ms", "pr_ms", "qrs_ms", "qt_ms", "qtc_ms")

# Chosen on LUDB's training half. Lengths are in samples of 4 ms.
_ONSET_SPEED, _END_SPEED = 0.06, 0.03  # of the QRS's greatest
_NOISE = 2.0  # times the beat's median speed
_QUIET = 3
_T_SMOOTHING, _T_AREA = 3.0, 32
_P_SMOOTHING, _P_AREA = 2.5, 15
_SMALLEST_P_MV, _SMALLEST_T_MV = 0.02, 0.05


class Marks(NamedTuple):
    """Sample numbers in the beat. A wave that is too small to see has None."""

    p_onset: int | None
    qrs_onset: int
    qrs_end: int
    t_end: int | None


def delineate(beat_mv: np.ndarray, rr_s: float) -> Marks:
    speed = np.linalg.norm(ndimage.gaussian_filter1d(beat_mv, 1.0, order=1), axis=0)
    fastest, floor = speed[PEAK - 20 : PEAK + 21].max(), _NOISE * np.median(speed)
    fast = PEAK - 20 + (speed[PEAK - 20 : PEAK + 21] >= fastest / 2).nonzero()[0]
    onset = int(fast[0]) - _until_quiet(speed[fast[0] : fast[0] - 30 : -1], max(_ONSET_SPEED * fastest, floor))
    end = int(fast[-1]) + _until_quiet(speed[fast[-1] : fast[-1] + 35], max(_END_SPEED * fastest, floor))

    slow_mv = beat_mv - beat_mv[:, onset - 2 : onset + 1].mean(axis=1, keepdims=True)
    slow_mv[:, onset:end] = np.linspace(0, slow_mv[:, end], end - onset).T
    period = round(rr_s * BEAT_RATE_HZ)
    latest = min(onset + round(min(0.58 * np.sqrt(rr_s), 0.8 * rr_s) * BEAT_RATE_HZ), LENGTH - 1)
    t_end = _wave_end(slow_mv, end + 10, latest, _T_SMOOTHING, _T_AREA, _SMALLEST_T_MV)
    # The onset of P is its end with time reversed.
    earliest = max(onset - 85, (t_end or latest) - period + 3, 0)
    last = LENGTH - 1
    p_end = _wave_end(slow_mv[:, ::-1], last - onset + 2, last - earliest, _P_SMOOTHING, _P_AREA, _SMALLEST_P_MV)
    return Marks(p_end and last - p_end, onset, end, t_end)


def intervals_ms(marks: Marks, rr_s: float) -> dict[str, float | None]:
    """QTc is Bazett's."""
    step_ms = 1000 / BEAT_RATE_HZ
    pr_ms = None if marks.p_onset is None else (marks.qrs_onset - marks.p_onset) * step_ms
    qt_ms = None if marks.t_end is None else (marks.t_end - marks.qrs_onset) * step_ms
    values = 1000 * rr_s, pr_ms, (marks.qrs_end - marks.qrs_onset) * step_ms, qt_ms, qt_ms and qt_ms / rr_s**0.5
    return {name: value and float(round(value)) for name, value in zip(INTERVALS, values, strict=True)}


def _until_quiet(speed: np.ndarray, limit: float) -> int:
    """The speed is also low for a moment at each tip of the QRS."""
    loudest = np.lib.stride_tricks.sliding_window_view(speed, _QUIET).max(axis=1)
    return int(np.argmax(loudest <= max(limit, loudest.min())))


def _wave_end(
    beat_mv: np.ndarray, start: int, stop: int, smoothing: float, width: int, smallest_mv: float
) -> int | None:
    """The point with the most area above it just before (Zhang et al., 2006), along the wave's own direction."""
    if stop - start < 12:
        return None
    smooth_mv = ndimage.gaussian_filter1d(beat_mv, smoothing)
    span_mv = smooth_mv[:, start:stop]
    span_mv = span_mv - np.linspace(span_mv[:, 0], span_mv[:, -1], stop - start).T
    sizes_mv = np.linalg.norm(span_mv, axis=0)
    peak = int(sizes_mv.argmax())
    # A dip between two waves stands out from that line too, but not from the baseline.
    if min(sizes_mv[peak], np.linalg.norm(smooth_mv[:, start + peak])) < smallest_mv:
        return None
    wave_mv = span_mv[:, peak] @ smooth_mv
    area = ndimage.uniform_filter1d(wave_mv, width, origin=(width - 1) // 2) - wave_mv
    return start + peak + int(area[start + peak : stop].argmax())
