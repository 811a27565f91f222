"""Amplitude normalisation: the models see the signal relative to its own recent QRS size, its level."""

import numpy as np

from ecgedge.stream.arithmetic import RATE_HZ, loudest
from ecgedge.stream.compiled import Int16s, Ints, compiled, helper

LEVEL_SECONDS = 12
LEVEL_EIGHTHS = 3  # of the way down their ranked peaks
LEVEL_FLOOR_UV = 8
STEPS_PER_LEVEL = 256
COMPAND_LIMIT = 8 * STEPS_PER_LEVEL
GAIN_ONE = 4096
ARTEFACT_UV, ARTEFACT_RATIO = 3000, 5

# Linear for P waves and logarithmic for large QRS complexes, so that both fit in int8. It is odd, so this is its half.
COMPAND_TABLE = np.rint(127 * np.arcsinh(np.arange(COMPAND_LIMIT + 1) / 64) / np.arcsinh(COMPAND_LIMIT / 64)).astype(
    np.int8
)


@compiled
def close_levels(qrs_uv: Int16s, level_uv: Ints, first: int) -> None:
    """Fill in each second from `first` on."""
    peaks_uv = np.empty(len(level_uv), np.int64)  # the newest first
    for second in range(first - LEVEL_SECONDS + 1, len(level_uv)):
        peaks_uv[len(level_uv) - 1 - second] = loudest(qrs_uv, second * RATE_HZ, RATE_HZ)
    for second in range(first, len(level_uv)):
        level_uv[second] = level_of(peaks_uv[len(level_uv) - 1 - second :])


@helper
def level_of(peaks_uv: np.ndarray) -> int:
    """The typical QRS size: a rank among the peaks of the last seconds, which come the newest first.

    The rank is high enough for 30 bpm, where half the seconds have no beat, and low enough to ignore
    an artefact of four seconds. Dead flat seconds do not count, nor do huge ones once the signal is
    small again: beats come back at once after a longer artefact.
    """
    limit_uv, count = max(ARTEFACT_RATIO * max(peaks_uv[0], peaks_uv[1]), ARTEFACT_UV), 0
    ranked = np.empty(LEVEL_SECONDS, np.int64)
    for back in range(LEVEL_SECONDS):
        if 0 < peaks_uv[back] <= limit_uv:
            at = count
            while at > 0 and ranked[at - 1] < peaks_uv[back]:
                ranked[at] = ranked[at - 1]
                at -= 1
            ranked[at] = peaks_uv[back]
            count += 1
    return max(ranked[count * LEVEL_EIGHTHS // 8], LEVEL_FLOOR_UV) if count else LEVEL_FLOOR_UV


@helper
def compand(band_uv: np.ndarray, first: int, baseline: int, level: int, out: np.ndarray) -> None:
    """Fill `out` with a band from `first` on, less `baseline`, over `level`. A negative level inverts it."""
    gain = STEPS_PER_LEVEL * GAIN_ONE // abs(level)
    for index in range(len(out)):
        value = band_uv[first + index] - baseline
        size = COMPAND_TABLE[min(abs(value) * gain // GAIN_ONE, COMPAND_LIMIT)]
        out[index] = -size if (value < 0) != (level < 0) else size
