"""A sensor, and the fixed-point filters for its rate and scale."""

from dataclasses import dataclass
from math import frexp, isfinite

import numpy as np

from ecgedge.errors import InputError
from ecgedge.limits import checked_rate_hz
from ecgedge.stream.arithmetic import RATE_HZ
from ecgedge.stream.signal import filters

UV_PER_COUNT_RANGE = (0.001, 1000)
_FILTER_BITS, _FINE_BITS = 28, 8


@dataclass(frozen=True)
class Sensor:
    rate_hz: float
    uv_per_count: float

    def __post_init__(self) -> None:
        checked_rate_hz(self.rate_hz)
        lowest, highest = UV_PER_COUNT_RANGE
        if not (isfinite(self.uv_per_count) and lowest <= abs(self.uv_per_count) <= highest):
            raise InputError(f"--uv-per-count must be from {lowest} to {highest}, not {self.uv_per_count}.")


def sensor_constants(sensor: Sensor) -> dict[str, int]:
    fine_per_count = sensor.uv_per_count * 2**_FINE_BITS
    count_bits = 24 - frexp(fine_per_count)[1]
    return {
        "FILTER_BITS": _FILTER_BITS,
        "FINE_BITS": _FINE_BITS,
        "COUNT_BITS": count_bits,
        "COUNT_MULTIPLIER": round(fine_per_count * 2**count_bits),
        "RESAMPLING_STEP": round(sensor.rate_hz / RATE_HZ * 2**32),
        "DELAY_US": round(1e6 * filters.lowpass(sensor.rate_hz)[1]),
    }


def filter_coefficients(sensor: Sensor) -> dict[str, np.ndarray]:
    # Each section gets a gain of one, so that none of them wastes the range.
    sections = filters.lowpass(sensor.rate_hz)[0]
    lowpass = np.array([_section(row[:3] * row[3:].sum() / row[:3].sum(), row[3:]) for row in sections])
    lowpass[:, 1] += 2**_FILTER_BITS - lowpass.sum(axis=1)
    highpasses = np.array([_section(*pair) for pair in filters.HIGHPASSES])
    highpasses[:, 1] -= highpasses[:, :3].sum(axis=1)  # or an offset would leak through
    return {"LOWPASS": lowpass, "ECG_HIGHPASS": highpasses[0], "QRS_HIGHPASS": highpasses[1]}


def _section(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    return np.rint(np.append(numerator, -denominator[1:]) * 2**_FILTER_BITS).astype(np.int64)
