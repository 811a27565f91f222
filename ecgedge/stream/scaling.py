"""Amplitude normalisation: the models see the signal relative to its own recent QRS size."""

import numpy as np

from ecgedge.stream.condition import RATE_HZ

LEVEL_SECONDS = 12
LEVEL_FLOOR_UV = 8
STEPS_PER_LEVEL = 256
COMPAND_LIMIT = 8 * STEPS_PER_LEVEL
GAIN_ONE = 4096
ARTEFACT_UV, ARTEFACT_RATIO = 3000, 5

_STEPS = np.arange(-COMPAND_LIMIT, COMPAND_LIMIT + 1)
# Linear for P waves and logarithmic for large QRS complexes, so that both fit in int8.
COMPAND_TABLE = np.rint(127 * np.arcsinh(_STEPS / 64) / np.arcsinh(COMPAND_LIMIT / 64)).astype(np.int8)


def qrs_level_uv(qrs_uv: np.ndarray) -> np.ndarray:
    """For each second, the typical QRS size so far: a rank among the peaks of the last seconds.

    The rank is high enough for 30 bpm, where half the seconds have no beat, and low enough to ignore
    an artefact of four seconds. Seconds of silence do not count, nor do huge ones once the signal is
    small again: beats come back at once after a longer artefact.
    """
    peaks_uv = np.maximum.reduceat(np.abs(qrs_uv), np.arange(0, len(qrs_uv), RATE_HZ))
    seconds = np.arange(len(peaks_uv))
    padded_uv = np.concatenate((np.zeros(LEVEL_SECONDS - 1, np.float32), peaks_uv))
    recent_uv = padded_uv[seconds[:, None] + np.arange(LEVEL_SECONDS)]
    if peaks_uv.max() > ARTEFACT_UV:
        limit_uv = np.maximum(ARTEFACT_RATIO * recent_uv[:, -2:].max(axis=1, keepdims=True), ARTEFACT_UV)
        recent_uv *= recent_uv <= limit_uv
    recent_uv.sort(axis=1)
    rank = (recent_uv > 0).sum(axis=1) * 3 // 8
    return np.maximum(recent_uv[seconds, -1 - rank], LEVEL_FLOOR_UV)


def compand(rows_uv: np.ndarray, level_uv: np.ndarray) -> np.ndarray:
    """Each row over its level, as int8. A negative level inverts the row."""
    # Within the table's range these float32 products are exact, so integer code gets the same.
    gain = (STEPS_PER_LEVEL * GAIN_ONE / level_uv.astype(np.float64)).astype(np.int32) / np.float32(GAIN_ONE)
    steps = (rows_uv * gain.astype(np.float32)[:, None]).astype(np.intp)
    steps += COMPAND_LIMIT
    return COMPAND_TABLE.take(steps, mode="clip")
