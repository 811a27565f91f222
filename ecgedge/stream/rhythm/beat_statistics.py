"""What each beat adds to a window: statistics of its timing and its label, and its shape if it is normal."""

from typing import Annotated, Any, NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import LOG_UNIT, RESTING, clamp, log_of
from ecgedge.stream.beats.features import CHANNELS, Described, NoteRows
from ecgedge.stream.beats.labelling import BEAT_N, BEAT_S, BEAT_V
from ecgedge.stream.beats.segments import BEAT_AFTER, BEAT_BEFORE, BeatRows
from ecgedge.stream.compiled import Int8Rows, Int16Rows, Ints, compiled, helper, struct
from ecgedge.stream.signal.frontend import View, level_at

SURE_SCORE = 60  # of the detector, above which a beat is sure
SURE_MARGIN = 24  # of a label's logit over the others
STEADY_STEP = 3
CLEAN_BEATS = 3  # an interval's change lies between these
YES = 127  # a statistic that holds or does not


class Statistics(NamedTuple):
    """Each is held to 0 to 127. The head gets the mean of each, and the maximum of the first MAXIMA."""

    slow: int
    fast: int
    change: int
    small_change: int
    tiny_change: int
    patternless_change: int
    change_between_normals: int
    sure_change: int
    early: int
    late: int
    s_evidence: int
    v_evidence: int
    is_s: int
    is_v: int
    mismatch: int
    doubt: int
    unsure: int
    interval_unknown: int
    level: int
    p_mismatch: int
    p_size: int
    steady: int
    sure_s: int
    sure_v: int
    alternation: int


STATISTICS = len(Statistics._fields)
MAXIMA = Statistics._fields.index("level")
YES_OR_NO = ("is_s", "is_v", "unsure", "interval_unknown", "steady", "sure_s", "sure_v")

# The mean beat as (sample, sample subtracted from it, gain). Averaging brings out a P wave that the
# trunk cannot see in noise; differences leave out the baseline.
_P_WAVE = [(at + 2, at, 12) for at in range(2, BEAT_BEFORE - 8, 2)]
_QRS = [(at, BEAT_BEFORE - 9, 1) for at in range(BEAT_BEFORE - 8, BEAT_BEFORE + 12)]
_T_WAVE = [(at + 5, at, 4) for at in range(BEAT_BEFORE + 11, BEAT_BEFORE + BEAT_AFTER - 5, 5)]
MEAN_BEAT, P_POINTS = np.array(_P_WAVE + _QRS + _T_WAVE), len(_P_WAVE)

# A beat's row: its statistics, these, and then its points of the mean beat if it is normal.
FIELD_BEATS, FIELD_NORMALS, FIELD_INTERVAL, FIELD_POINTS = range(STATISTICS, STATISTICS + 4)
NO_ROWS = np.empty((0, FIELD_POINTS + len(MEAN_BEAT)), np.int16)

_STATE = struct(logs=(np.int64, 3), since_ectopic=np.int64, since_unsure=np.int64)
_State = Annotated[Any, _STATE, 0]


class BeatStatistics:
    def __init__(self) -> None:
        self._state = np.zeros(1, _STATE)[0]
        self._state["since_ectopic"] = self._state["since_unsure"] = CLEAN_BEATS

    def rows(self, view: View, described: Described, labels: np.ndarray, logits: np.ndarray) -> np.ndarray:
        rows = np.zeros((len(logits), NO_ROWS.shape[1]), np.int16)
        signal = described.signal.reshape(len(rows), -1)
        _fill_rows(view, self._state, described.beats, described.notes, signal, labels, logits, rows)
        return rows


@compiled
def _fill_rows(
    view: View,
    state: _State,
    beats: BeatRows,
    notes: NoteRows,
    signal: Int8Rows,
    labels: Ints,
    logits: Int8Rows,
    rows: Int16Rows,
) -> None:
    logs = state.logs  # of the last three intervals
    for row in range(len(beats)):
        beat, now, label = beats[row], notes[row], labels[row]
        n, s, v = logits[row, BEAT_N], logits[row, BEAT_S], logits[row, BEAT_V]
        log, unsure = now.log, beat.score <= SURE_SCORE
        off_resting, off_recent = log - RESTING if log else 0, log - now.recent if log else 0
        change, change_2, change_3 = _change(log, logs[0]), _change(log, logs[1]), _change(log, logs[2])
        logs[0], logs[1], logs[2] = log, logs[0], logs[1]
        state.since_ectopic = min(state.since_ectopic + 1, CLEAN_BEATS) if label == BEAT_N else 0
        state.since_unsure = 0 if unsure else min(state.since_unsure + 1, CLEAN_BEATS)
        statistics = Statistics(
            slow=2 * off_resting,
            fast=-2 * off_resting,
            change=2 * change,
            small_change=6 * change,
            tiny_change=20 * change,
            patternless_change=12 * min(change, min(change_2, change_3)),
            change_between_normals=(state.since_ectopic == CLEAN_BEATS) * 10 * change,
            sure_change=(state.since_unsure == CLEAN_BEATS) * 4 * change,
            early=-3 * off_recent,
            late=3 * off_recent,
            s_evidence=s - n + 48,
            v_evidence=v - n + 48,
            is_s=YES * (label == BEAT_S),
            is_v=YES * (label == BEAT_V),
            mismatch=2 * now.mismatch,
            doubt=96 - beat.score,
            unsure=YES * unsure,
            interval_unknown=YES * (log == 0),
            level=(log_of(level_at(view, beat.position) // 4 * LOG_UNIT) - 320) // 2,
            p_mismatch=now.p_mismatch,
            p_size=now.p_size,
            steady=YES * (log > 0) * (change <= STEADY_STEP),
            sure_s=YES * (not unsure) * (s - max(n, v) > SURE_MARGIN),
            sure_v=YES * (not unsure) * (v - max(n, s) > SURE_MARGIN),
            alternation=4 * (change - change_2),
        )
        for index in range(STATISTICS):
            rows[row, index] = clamp(statistics[index], 0, YES)
        rows[row, FIELD_BEATS], rows[row, FIELD_NORMALS], rows[row, FIELD_INTERVAL] = 1, label == BEAT_N, beat.interval
        for point in range(len(MEAN_BEAT) if label == BEAT_N else 0):
            plus, minus = MEAN_BEAT[point, 0] * len(CHANNELS), MEAN_BEAT[point, 1] * len(CHANNELS)
            rows[row, FIELD_POINTS + point] = signal[row, plus] - signal[row, minus]


@helper
def _change(log: int, earlier: int) -> int:
    return abs(log - earlier) if log and earlier else 0
