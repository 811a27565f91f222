"""The window head's input: trunk columns and beat statistics, each pooled by mean and maximum."""

import numpy as np

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.describe import RESTING, Described
from ecgedge.stream.frontend import View
from ecgedge.stream.history import History
from ecgedge.stream.scaling import compand

BEAT_STATISTICS = (
    "slow",
    "fast",
    "change",
    "small_change",
    "tiny_change",
    "patternless_change",
    "change_between_normals",
    "early",
    "late",
    "s_evidence",
    "v_evidence",
    "is_s",
    "is_v",
    "mismatch",
    "doubt",
    "interval_unknown",
)
FEATURE_COUNT = 2 * len(BEAT_STATISTICS) + 2
# After the statistics, a beat's row has what the heart rate and the means are made from.
_ONE, _KNOWN, _INTERVAL = range(len(BEAT_STATISTICS), len(BEAT_STATISTICS) + 3)
ROW_WIDTH = _INTERVAL + 1


def trunk_input(view: View, first_second: int, stop_second: int) -> np.ndarray:
    seconds = np.arange(first_second, stop_second) * RATE_HZ
    return compand(view.cut(view.ecg_uv, seconds, 0, RATE_HZ), view.level_at(seconds)).reshape(1, 1, -1, 1)


def usable_seconds(view: View, first_second: int, stop_second: int, warmup_s: int) -> np.ndarray:
    """Whether each second's column saw only signal: no gap, and nothing before the start."""
    seconds = np.arange(first_second, stop_second)
    return (seconds >= warmup_s) & ~view.gaps.overlap((seconds - warmup_s) * RATE_HZ, (seconds + 1) * RATE_HZ)


class BeatStatistics:
    def __init__(self) -> None:
        self._ectopic = History(2)

    def rows(self, described: Described, logits: np.ndarray) -> np.ndarray:
        """One row a beat, all of it zero or more, so that a row of zeros adds nothing to a pool."""
        log, earlier = described.log, described.earlier_logs
        known = log > 0
        changes = np.abs(log[:, None] - earlier) * (known[:, None] & (earlier > 0))
        change = changes[:, 0]
        label = logits.argmax(axis=1)
        normals = (label == 0) & (self._ectopic.sums(label) == 0)
        normal, s, v = logits.astype(np.int32).T
        off_resting, off_recent = (log - RESTING) * known, (log - described.recent_log) * known
        rows = np.array(
            (
                2 * off_resting,
                -2 * off_resting,
                2 * change,
                6 * change,
                20 * change,
                12 * changes.min(axis=1),
                10 * change * normals,
                -3 * off_recent,
                3 * off_recent,
                s - normal + 48,
                v - normal + 48,
                127 * (label == 1),
                127 * (label == 2),
                2 * described.mismatch,
                96 - described.beats.score,
                127 * ~known,
                np.ones(len(log), bool),
                known,
                described.beats.interval,
            ),
            np.int32,
        )
        rows[:_ONE] = np.minimum(np.maximum(rows[:_ONE], 0), 127)
        return rows.T


def pool(rows: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The sum and the maximum of `rows[start:stop]` for each pair; zeros where that is empty."""
    index = starts[:, None] + np.arange(max((stops - starts).max(), 1))
    padded = np.concatenate((rows, np.zeros((1, rows.shape[1]), rows.dtype)))
    spans = padded[np.where(index < stops[:, None], index, len(rows)).T]
    return spans.sum(axis=0, dtype=np.int32), spans.max(axis=0)


def unsigned(columns: np.ndarray) -> np.ndarray:
    """The trunk's output as rows from 0 to 255, ready to pool."""
    return columns[0, 0].view(np.uint8) ^ 128


def pooled_columns(total: np.ndarray, peak: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """From columns pooled as 0 to 255, back to the trunk's int8."""
    seconds = np.maximum(seconds, 1)[:, None]
    return (np.hstack(((total + seconds // 2) // seconds, peak), dtype=np.int32) - 128).astype(np.int8)[:, None, None]


def pooled_features(total: np.ndarray, peak: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    beats = total[:, _ONE, None]
    density = 24 * beats // np.maximum(seconds, 1)[:, None]
    features = np.hstack((total[:, :_ONE] // np.maximum(beats, 1), peak[:, :_ONE], density, 8 * beats))
    return np.minimum(features, 127).astype(np.int8)[:, None, None]


def pooled_intervals(total: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """How many intervals are known, and their sum."""
    return total[:, _KNOWN], total[:, _INTERVAL]
