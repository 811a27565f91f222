"""Causal conditioning: millivolts at any rate to whole microvolts at the internal rate."""

from functools import lru_cache
from math import floor, nan
from typing import Annotated, Any, NamedTuple

import numpy as np
from scipy import signal

from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.compiled import Bytes, FloatRows, Floats, Int16s, compiled, helper, struct

MAINS_STOP_HZ = 48.0
LOWPASS_ORDER = 6
LOWPASS_STOP_DB = 45.0
LIMIT_UV = 32767
NONSENSE_MV = 1e9  # a sample this large is a missing one

ECG_HIGHPASS = signal.butter(2, 0.5, "highpass", fs=RATE_HZ)  # takes out the baseline's wander
QRS_HIGHPASS = signal.butter(1, 4.0, "highpass", fs=RATE_HZ)  # and then most of the P and T waves

CONSTANT, MISSING = 1, 2  # flags: the raw signal did not move, or was not there

LOWPASS_SECTIONS = LOWPASS_ORDER // 2
_ECG, _QRS = LOWPASS_SECTIONS, LOWPASS_SECTIONS + 1  # the sections after those
_STATE = struct(
    delays=(float, (_QRS + 1, 2)),
    consumed=np.int64,
    produced=np.int64,
    offset_mv=float,
    held_mv=float,
    filtered_mv=float,
    picked_mv=float,
    joined=bool,
)
_State = Annotated[Any, _STATE, 0]


class Bands(NamedTuple):
    ecg_uv: Int16s
    qrs_uv: Int16s
    flags: Bytes

    @classmethod
    def silent(cls, count: int) -> "Bands":
        return cls(np.zeros(count, np.int16), np.zeros(count, np.int16), np.zeros(count, np.uint8))

    def part(self, start: int, stop: int | None = None) -> "Bands":
        return Bands(self.ecg_uv[start:stop], self.qrs_uv[start:stop], self.flags[start:stop])


@lru_cache(maxsize=64)
def lowpass(rate_hz: float) -> tuple[np.ndarray, float]:
    """The anti-alias and mains filter, and its delay in seconds in the middle of the QRS band."""
    stop_hz = min(MAINS_STOP_HZ, rate_hz - 62)  # near 100 Hz, 60 Hz mains folds below 48 Hz
    sections = signal.cheby2(LOWPASS_ORDER, LOWPASS_STOP_DB, stop_hz, fs=rate_hz, output="sos")
    qrs_hz = 15.0
    response = signal.sosfreqz(sections, [qrs_hz], fs=rate_hz)[1][0]
    return sections, float(-np.angle(response) / (2 * np.pi * qrs_hz))


HIGHPASSES = np.array([[np.pad(each, (0, 3 - len(each))) for each in pair] for pair in (ECG_HIGHPASS, QRS_HIGHPASS)])


class Conditioner:
    """Filters and resamples with carried state, so that any chunking gives the same output."""

    def __init__(self, rate_hz: float) -> None:
        sections, self.delay_s = lowpass(rate_hz)
        self._sections = np.concatenate((sections, HIGHPASSES.reshape(2, -1)))
        self._step = rate_hz / RATE_HZ
        self._state = np.zeros(1, _STATE)[0]

    def push(self, raw_mv: np.ndarray) -> Bands:
        bands = Bands.silent(int(len(raw_mv) / self._step) + 2)
        count = _condition(self._state, self._sections, self._step, np.require(raw_mv, float, ("C", "A", "W")), bands)
        return bands.part(0, count)

    def coast(self, count: int) -> Bands:
        """End the signal with `count` internal samples at its last level."""
        bands = Bands.silent(count)
        _coast(self._state, self._sections, bands)
        return bands


@compiled
def _condition(state: _State, sections: FloatRows, step: float, raw_mv: Floats, bands: Bands) -> int:
    """Over missing samples the level is held, and the signal resumes from it, so that no step rings in the filters."""
    count, delays = 0, state.delays
    for sample_mv in raw_mv:
        present = abs(sample_mv) < NONSENSE_MV
        if present and not state.joined:
            state.offset_mv += sample_mv - state.held_mv
        if present:
            state.held_mv = sample_mv
        state.joined = present
        before_mv, filtered_mv = state.filtered_mv, state.held_mv - state.offset_mv
        for section in range(LOWPASS_SECTIONS):
            filtered_mv = _filter(sections, delays, section, filtered_mv)
        state.filtered_mv = filtered_mv
        # The internal samples that lie between the sample before and this one.
        while state.produced * step < state.consumed:
            position = state.produced * step
            constant = state.produced > 0 and sample_mv == state.picked_mv
            bands.flags[count] = MISSING if not present else CONSTANT if constant else 0
            state.picked_mv = sample_mv if present else nan
            resampled_mv = before_mv + (position - floor(position)) * (filtered_mv - before_mv)
            bands.ecg_uv[count], bands.qrs_uv[count] = _split(sections, delays, resampled_mv)
            state.produced += 1
            count += 1
        state.consumed += 1
    return count


@compiled
def _coast(state: _State, sections: FloatRows, bands: Bands) -> None:
    for index in range(len(bands.flags)):
        bands.ecg_uv[index], bands.qrs_uv[index] = _split(sections, state.delays, state.filtered_mv)


@helper
def _split(sections: np.ndarray, delays: np.ndarray, resampled_mv: float) -> tuple[int, int]:
    ecg_uv = _filter(sections, delays, _ECG, 1000 * resampled_mv)
    return _whole(ecg_uv), _whole(_filter(sections, delays, _QRS, ecg_uv))


@helper
def _filter(sections: np.ndarray, delays: np.ndarray, at: int, value: float) -> float:
    """One step of scipy's `sosfilt`, whose call alone would take a fifth of a live push."""
    out = sections[at, 0] * value + delays[at, 0]
    delays[at, 0] = sections[at, 1] * value - sections[at, 4] * out + delays[at, 1]
    delays[at, 1] = sections[at, 2] * value - sections[at, 5] * out
    return out


@helper
def _whole(microvolts: float) -> int:
    return LIMIT_UV if microvolts > LIMIT_UV else -LIMIT_UV if microvolts < -LIMIT_UV else round(microvolts)
