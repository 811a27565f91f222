"""What the window head is told about the beats: their timing and labels, and the mean normal beat."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.describe import LOG_TABLE, RESTING, Described
from ecgedge.stream.history import History
from ecgedge.stream.pooling import pool_max, pool_sum
from ecgedge.stream.segment import AFTER, BEFORE

STATISTICS = (
    "slow",
    "fast",
    "change",
    "small_change",
    "tiny_change",
    "patternless_change",
    "change_between_normals",
    "sure_change",
    "early",
    "late",
    "s_evidence",
    "v_evidence",
    "is_s",
    "is_v",
    "mismatch",
    "doubt",
    "unsure",
    "interval_unknown",
)
MEAN_STATISTICS = (
    "level",
    "p_mismatch",
    "p_size",
    "steady",
    "sure_s",
    "sure_v",
    "alternation",
)  # these have no maximum
SURE_SCORE, SURE_MARGIN = 60, 24
REGULAR_CHANGE = 32  # of the statistic "change": 19%
P_POINTS = 17
# The mean beat as (sample, sample subtracted from it, gain). Averaging brings out a P wave that the
# trunk cannot see in noise; differences leave out the baseline.
MEAN_BEAT = (
    *((at + 2, at, 12) for at in range(2, BEFORE - 8, 2)),
    *((at, BEFORE - 9, 1) for at in range(BEFORE - 8, BEFORE + 12)),
    *((at + 5, at, 4) for at in range(BEFORE + 11, BEFORE + AFTER - 5, 5)),
)
_PLUS, _MINUS, _GAIN = np.array(MEAN_BEAT).T
FEATURE_COUNT = 2 * len(STATISTICS) + len(MEAN_BEAT) + 2 + len(MEAN_STATISTICS) + 3

# A beat's row: its statistics, these four, and its waveform if it is a normal beat.
_MAXIMA = len(STATISTICS)
_ONE, _KNOWN, _INTERVAL, _NORMAL, _WAVEFORM = (_MAXIMA + len(MEAN_STATISTICS) + index for index in range(5))
_CHANGE, _IS_S, _IS_V, _UNSURE = map(STATISTICS.index, ("change", "is_s", "is_v", "unsure"))
NO_ROWS = np.empty((0, _WAVEFORM + BEFORE + AFTER), np.int16)


class BeatStatistics:
    def __init__(self) -> None:
        self._ectopic = History(2)
        self._unsure = History(2)

    def rows(self, described: Described, logits: np.ndarray) -> np.ndarray:
        """One row a beat. A row of zeros adds nothing to a pool."""
        beats, log, earlier = described.beats, described.log, described.earlier_logs
        known = log > 0
        changes = np.abs(log[:, None] - earlier) * (known[:, None] & (earlier > 0))
        change = changes[:, 0]
        label = logits.argmax(axis=1)
        is_normal, unsure = label == 0, beats.score <= SURE_SCORE
        normal, s, v = logits.astype(np.int32).T
        off_resting, off_recent = (log - RESTING) * known, (log - described.recent_log) * known
        statistics = (
            2 * off_resting,
            -2 * off_resting,
            2 * change,
            6 * change,
            20 * change,
            12 * changes.min(axis=1),
            10 * change * (self._ectopic.sums(label) + label == 0),
            4 * change * (self._unsure.sums(unsure) + unsure == 0),
            -3 * off_recent,
            3 * off_recent,
            s - normal + 48,
            v - normal + 48,
            127 * (label == 1),
            127 * (label == 2),
            2 * described.mismatch,
            96 - beats.score,
            127 * unsure,
            127 * ~known,
            (LOG_TABLE.take(described.level_uv.astype(np.intp) // 4, mode="clip") - 320) // 2,
            described.p_mismatch,
            described.p_size,
            127 * ((change <= 3) & known),
            127 * ((s - np.maximum(normal, v) > SURE_MARGIN) & ~unsure),
            127 * ((v - np.maximum(normal, s) > SURE_MARGIN) & ~unsure),
            4 * (change - changes[:, 1]),
        )
        rows = np.empty((len(log), NO_ROWS.shape[1]), np.int16)
        rows[:, :_ONE] = np.minimum(np.maximum(statistics, 0), 127).T
        rows[:, _ONE], rows[:, _KNOWN], rows[:, _INTERVAL], rows[:, _NORMAL] = 1, known, beats.interval, is_normal
        rows[:, _WAVEFORM:] = described.segments[:, 0, :, 0] * is_normal[:, None]
        return rows


class Pooled(NamedTuple):
    features: np.ndarray
    interval_count: np.ndarray
    interval_sum: np.ndarray
    credible: np.ndarray  # enough of the beats are sure ones: noise yields few, and doubtful ones
    regular: np.ndarray  # every beat is N, and no interval is far from the one before


def pool_beats(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray, usable_s: np.ndarray) -> Pooled:
    """The head's features for each window of `rows[start:stop]`."""
    total = pool_sum(rows, starts, stops)
    beats, normals, waveform = total[:, _ONE, None], total[:, _NORMAL, None], total[:, _WAVEFORM:]
    means = total[:, :_ONE] // np.maximum(beats, 1)
    mean_beat = (waveform[:, _PLUS] - waveform[:, _MINUS]) * _GAIN // np.maximum(normals, 1)
    maxima = pool_max(rows[:, :_MAXIMA], starts, stops)
    features = (
        means[:, :_MAXIMA],
        maxima,
        mean_beat,
        24 * beats // np.maximum(usable_s, 1)[:, None],
        8 * beats,
        means[:, _MAXIMA:],
        total[:, _IS_S : _IS_V + 1] // 8,
        np.abs(mean_beat[:, :P_POINTS]).sum(axis=1, keepdims=True) // 8,
    )
    clipped = np.minimum(np.maximum(np.concatenate(features, axis=1), -127), 127)
    sure = total[:, _ONE] - total[:, _UNSURE] // 127
    credible = (np.minimum(sure, total[:, _KNOWN]) >= 2) & (3 * sure >= total[:, _ONE]) & (5 * sure >= usable_s)
    regular = (total[:, _NORMAL] == total[:, _ONE]) & (maxima[:, _CHANGE] <= REGULAR_CHANGE)
    given = clipped.astype(np.int8, order="C")[:, None, None]
    return Pooled(given, total[:, _KNOWN], total[:, _INTERVAL], credible, regular)
