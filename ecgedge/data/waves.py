"""The waves of a real recording: taken out of it, and put in again at other times."""

import numpy as np
from scipy.signal.windows import tukey

from ecgedge.data.record import Record

P_WAVE_S, QRST_S, DONOR_S = (-0.27, -0.05), (-0.08, 0.45), (-0.12, 0.5)  # from the R peak
DONOR_HZ = 128


def offsets_of(span_s: tuple[float, float], rate_hz: float) -> np.ndarray:
    return np.arange(round(span_s[0] * rate_hz), round(span_s[1] * rate_hz))


def samples_at(times_s: np.ndarray, rate_hz: float) -> np.ndarray:
    return np.rint(times_s * rate_hz).astype(int)


def levelled(wave_mv: np.ndarray) -> np.ndarray:
    return (wave_mv - np.linspace(wave_mv[:2].mean(), wave_mv[-2:].mean(), len(wave_mv))) * tukey(len(wave_mv), 0.1)


def mean_wave(record: Record, span_s: tuple[float, float]) -> np.ndarray:
    """Of the first lead, around its beats."""
    assert record.beat_times_s is not None
    index = samples_at(record.beat_times_s, record.rate_hz)[:, None] + offsets_of(span_s, record.rate_hz)
    return levelled(record.leads_mv[0].take(index, mode="clip").mean(axis=0))


def put_in(lead_mv: np.ndarray, beats: np.ndarray, offsets: np.ndarray, wave_mv: np.ndarray) -> None:
    index = beats[:, None] + offsets
    inside = (index >= 0) & (index < len(lead_mv))
    lead_mv += np.bincount(index[inside], np.broadcast_to(wave_mv, index.shape)[inside], len(lead_mv))


def wandering(count: int, spacing: float, rng: np.random.Generator) -> np.ndarray:
    """Straight lines between random values, `spacing` samples apart."""
    knots = np.arange(0, count + spacing, spacing)
    return np.interp(np.arange(count), knots, rng.standard_normal(len(knots)))
