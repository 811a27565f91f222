"""Eight statistics of each band of a five-level sym5 decomposition."""

import warnings
from collections.abc import Sequence

import numpy as np
import pywt
from scipy.special import entr

from ecgedge.study.cohort import Case, Form
from ecgedge.study.features import waveform

_BANDS = ("a5", "d5", "d4", "d3", "d2", "d1")


def represent(cases: Sequence[Case], form: Form) -> dict[str, np.ndarray]:
    # Around one beat, the edges reach every coefficient of the fifth level, and PyWavelets says so.
    with warnings.catch_warnings(action="ignore", category=UserWarning):
        bands = pywt.wavedec(waveform.represent(cases, form).astype(float), "sym5", level=len(_BANDS) - 1)
    return {
        f"{lead} {band} {name}": value
        for band, rows in zip(_BANDS, bands, strict=True)
        for name, values in _statistics(rows).items()
        for lead, value in zip(form.leads, values.T, strict=True)
    }


def _statistics(rows: np.ndarray) -> dict[str, np.ndarray]:
    mean, energy, variance = rows.mean(axis=-1), rows**2, rows.var(axis=-1)
    return {
        "mean": mean,
        "median": np.median(rows, axis=-1),
        "sd": np.sqrt(variance),
        "variance": variance,
        "rms": np.sqrt(variance + mean**2),
        "zero_crossings": np.diff(rows > 0).mean(axis=-1),
        "mean_crossings": np.diff(rows > mean[..., None]).mean(axis=-1),
        "entropy": entr(energy / (energy.sum(axis=-1, keepdims=True) + 1e-12)).sum(axis=-1),
    }
