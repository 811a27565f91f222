"""Integer arithmetic that the stages share."""

import numpy as np

from ecgedge.stream.compiled import helper

RATE_HZ = 128  # of every stage after the filters. A position counts these samples.
SUBSAMPLES = 16  # R peaks and intervals are in these parts of a sample

# Intervals are compared as logarithms, 64 steps an octave, so that a ratio is a difference.
LOG_UNIT = SUBSAMPLES // 2
LOG_TABLE = np.rint(64 * np.log2(np.arange(8 * RATE_HZ).clip(min=1))).astype(np.int64)
RESTING_INTERVAL = 100  # samples: 77 bpm
RESTING = int(LOG_TABLE[RESTING_INTERVAL * SUBSAMPLES // LOG_UNIT])


@helper
def clamp(value: int, low: int, high: int) -> int:
    return low if value < low else high if value > high else value


@helper
def divide(total: int, count: int) -> int:
    """Rounding towards zero, as C does."""
    return int(total / count)


@helper
def mean_or(total: int, count: int, otherwise: int) -> int:
    return total // count if count else otherwise


@helper
def log_of(subsamples: int) -> int:
    """0 for an unknown interval."""
    return LOG_TABLE[clamp(subsamples // LOG_UNIT, 0, len(LOG_TABLE) - 1)]


@helper
def loudest(band_uv: np.ndarray, first: int, length: int) -> int:
    size = 0
    for index in range(first, first + length):
        size = max(size, abs(band_uv[index]))
    return size


@helper
def mean_of(band_uv: np.ndarray, first: int, length: int) -> int:
    total = 0
    for index in range(first, first + length):
        total += band_uv[index]
    return divide(total, length)


@helper
def put_features(wide: tuple[int, ...], features: np.ndarray) -> None:
    for index in range(len(wide)):
        features[index] = clamp(wide[index], -127, 127)


@helper
def largest(logits: np.ndarray) -> int:
    """A decision is the largest logit; the first label wins a tie."""
    best = 0
    for label in range(1, len(logits)):
        best = label if logits[label] > logits[best] else best
    return best
