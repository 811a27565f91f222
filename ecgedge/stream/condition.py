"""Causal conditioning: millivolts at any rate to whole microvolts at the internal rate."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import signal

RATE_HZ = 128
MAINS_STOP_HZ = 48.0
LOWPASS_ORDER = 6
LOWPASS_STOP_DB = 45.0
LIMIT_UV = 32767

MISSING = 2
NONSENSE_MV = 1e9

ECG_HIGHPASS = signal.butter(2, 0.5, "highpass", fs=RATE_HZ)
QRS_HIGHPASS = signal.butter(1, 4.0, "highpass", fs=RATE_HZ)


class Bands(NamedTuple):
    """Conditioned signal. Microvolts are whole numbers held in float32, which is exact."""

    ecg_uv: np.ndarray
    qrs_uv: np.ndarray
    activity: np.ndarray  # of the raw signal: 0 if it moved, 1 if it did not, or MISSING


@lru_cache(maxsize=64)
def lowpass(rate_hz: float) -> tuple[np.ndarray, float]:
    """The anti-alias and mains filter, and its delay in seconds in the middle of the QRS band."""
    stop_hz = min(MAINS_STOP_HZ, rate_hz - 62)  # near 100 Hz, 60 Hz mains folds below 48 Hz
    sections = signal.cheby2(LOWPASS_ORDER, LOWPASS_STOP_DB, stop_hz, fs=rate_hz, output="sos")
    qrs_hz = 15.0
    response = signal.sosfreqz(sections, [qrs_hz], fs=rate_hz)[1][0]
    return sections, float(-np.angle(response) / (2 * np.pi * qrs_hz))


class Conditioner:
    """Filters and resamples with carried state, so that any chunking gives the same output."""

    def __init__(self, rate_hz: float) -> None:
        self._sections, self.delay_s = lowpass(rate_hz)
        self._step = rate_hz / RATE_HZ
        self._lowpass_state = np.zeros((len(self._sections), 2))
        self._ecg_state = np.zeros(2)
        self._qrs_state = np.zeros(1)
        self._consumed = 0
        self._produced = 0
        self._offset_mv = 0.0
        self._held_mv = 0.0
        self._last_raw_mv = np.nan
        self._last_filtered_mv = 0.0
        self._last_picked_mv = np.nan

    def push(self, raw_mv: np.ndarray) -> Bands:
        """Condition at least one new sample."""
        if not (raw_mv.min() > -NONSENSE_MV and raw_mv.max() < NONSENSE_MV):
            raw_mv = np.where(np.abs(raw_mv) < NONSENSE_MV, raw_mv, np.nan)
            joined_mv = self._bridge(raw_mv)
        elif np.isnan(self._last_raw_mv):
            joined_mv = self._bridge(raw_mv)
        else:
            joined_mv = np.subtract(raw_mv, self._offset_mv, dtype=np.float64)
            self._held_mv = float(raw_mv[-1])
        filtered_mv, self._lowpass_state = signal.sosfilt(self._sections, joined_mv, zi=self._lowpass_state)

        # Each output lies between input `after - 1` and input `after`; -1 is the previous push's last.
        last = self._consumed + len(raw_mv) - 1
        position = np.arange(self._produced, last // self._step + 2) * self._step
        position = position[: position.searchsorted(last)]
        whole = np.floor(position)
        after = whole.astype(np.intp) - (self._consumed - 1)
        resampled_uv = filtered_mv.take(after - 1)
        resampled_uv[: after.searchsorted(1)] = self._last_filtered_mv
        if self._step % 1:
            resampled_uv += (position - whole) * (filtered_mv.take(after) - resampled_uv)
        resampled_uv *= 1000

        self._consumed += len(raw_mv)
        self._produced += len(position)
        self._last_raw_mv = float(raw_mv[-1])
        self._last_filtered_mv = filtered_mv[-1]
        if not len(position):  # lfilter does not return its state for empty input
            return Bands(np.empty(0, np.float32), np.empty(0, np.float32), np.empty(0, np.uint8))
        return self._split(resampled_uv, self._activity(raw_mv.take(after)))

    def coast(self, count: int) -> Bands:
        """End the signal with `count` internal samples at its last level."""
        return self._split(np.full(count, 1000 * self._last_filtered_mv), np.zeros(count, np.uint8))

    def _bridge(self, raw_mv: np.ndarray) -> np.ndarray:
        """Hold the level over missing samples and resume from it, so that no step rings in the filters."""
        present = ~np.isnan(raw_mv)
        known_mv = np.concatenate(([self._held_mv], raw_mv[present]))
        held_mv = np.concatenate((known_mv[:1], known_mv[np.cumsum(present)]))
        resumes = present & np.concatenate(([np.isnan(self._last_raw_mv)], ~present[:-1]))
        offset_mv = np.cumsum(np.concatenate(([self._offset_mv], np.diff(held_mv) * resumes)))
        self._held_mv, self._offset_mv = held_mv[-1], offset_mv[-1]
        return held_mv[1:] - offset_mv[1:]

    def _activity(self, picked_mv: np.ndarray) -> np.ndarray:
        constant = np.empty(len(picked_mv), bool)
        constant[0] = float(picked_mv[0]) == self._last_picked_mv
        np.equal(picked_mv[1:], picked_mv[:-1], out=constant[1:])
        self._last_picked_mv = float(picked_mv[-1])
        activity = constant.view(np.uint8)
        activity[np.isnan(picked_mv)] = MISSING
        return activity

    def _split(self, resampled_uv: np.ndarray, activity: np.ndarray) -> Bands:
        ecg_uv, self._ecg_state = signal.lfilter(*ECG_HIGHPASS, resampled_uv, zi=self._ecg_state)
        qrs_uv, self._qrs_state = signal.lfilter(*QRS_HIGHPASS, ecg_uv, zi=self._qrs_state)
        return Bands(_whole(ecg_uv), _whole(qrs_uv), activity)


def _whole(microvolts: np.ndarray) -> np.ndarray:
    whole = np.rint(microvolts, out=microvolts).astype(np.float32)
    return whole.clip(-LIMIT_UV, LIMIT_UV, out=whole)
