"""Filters without delay, and the median beat, for a signal that is already whole."""

from fractions import Fraction
from functools import lru_cache

import numpy as np
from scipy import signal

from ecgedge.stream.signal.filters import NONSENSE_MV

BEAT_RATE_HZ = 250
BEFORE_S, AFTER_S = 0.4, 0.7
PEAK, LENGTH = round(BEFORE_S * BEAT_RATE_HZ), round((BEFORE_S + AFTER_S) * BEAT_RATE_HZ)


def resampled(samples: np.ndarray, rate_hz: float, new_rate_hz: float) -> np.ndarray:
    """Along the last axis, without delay."""
    ratio = Fraction(new_rate_hz / rate_hz).limit_denominator(400)
    return signal.resample_poly(samples, ratio.numerator, ratio.denominator, axis=-1, padtype="edge")


def without_wander(lead_mv: np.ndarray, rate_hz: float) -> np.ndarray:
    """High-passed at 0.5 Hz, with a straight line across each gap."""
    known = (np.abs(lead_mv) < NONSENSE_MV).nonzero()[0]
    if len(known) < 2:
        return np.zeros(len(lead_mv))
    if len(known) < len(lead_mv):
        lead_mv = np.interp(np.arange(len(lead_mv)), known, lead_mv[known])
    return signal.sosfiltfilt(_highpass(rate_hz), lead_mv, padtype="even", padlen=min(len(lead_mv) - 1, round(rate_hz)))


@lru_cache(maxsize=64)
def _highpass(rate_hz: float) -> np.ndarray:
    return signal.butter(2, 0.5, "highpass", fs=rate_hz, output="sos")


def cut_beats(leads_mv: np.ndarray, rate_hz: float, peaks: np.ndarray) -> np.ndarray:
    """`[beat, lead, sample]` around those sample numbers, without the beats that touch an end or a gap."""
    offsets = np.arange(-round(BEFORE_S * rate_hz), round(AFTER_S * rate_hz) + 2)
    inside = peaks[(peaks + offsets[0] >= 0) & (peaks + offsets[-1] < leads_mv.shape[1])]
    beats_mv = leads_mv[:, inside[:, None] + offsets].swapaxes(0, 1).astype(float)
    return beats_mv[np.isfinite(beats_mv).all(axis=(1, 2))]


def median_beat(beats_mv: np.ndarray, rate_hz: float) -> np.ndarray | None:
    """`[lead, LENGTH]` at BEAT_RATE_HZ, with the R peak at PEAK."""
    if not len(beats_mv):
        return None
    median_mv = np.median(beats_mv - beats_mv.mean(axis=2, keepdims=True), axis=0)
    return resampled(median_mv - np.median(median_mv, axis=1, keepdims=True), rate_hz, BEAT_RATE_HZ)[:, :LENGTH]
