"""The classifier's input: a beat beside the wearer's usual beat, and its timing among its neighbours."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.frontend import NEXT_BEAT_WAIT, View
from ecgedge.stream.history import History
from ecgedge.stream.segment import AFTER, BEFORE, SUBSAMPLES, Beats, has_successor

# Intervals are compared as logarithms, 64 steps an octave, so that a ratio is a difference.
_LOG_UNIT = SUBSAMPLES // 2
LOG_TABLE = np.rint(64 * np.log2(np.arange(8 * RATE_HZ).clip(min=1))).astype(np.int32)


def log_interval(interval: np.ndarray | int) -> np.ndarray:
    """0 for an unknown interval."""
    return LOG_TABLE.take(interval // _LOG_UNIT, mode="clip")


RESTING = int(log_interval(100 * SUBSAMPLES))  # 77 bpm
_WAIT = int(log_interval(NEXT_BEAT_WAIT * SUBSAMPLES))
_GROUP, _GROUPS = 16, 10
CHANNELS = ("beat", "template", "long_template")
_QRS = slice(BEFORE - 12, BEFORE + 20)

FEATURES = (
    "interval_vs_recent",
    "interval_vs_long_term",
    "interval_vs_steady",
    "next_interval_vs_recent",
    "next_beat_awaited",
    "interval_1_before_vs_recent",
    "interval_2_before_vs_recent",
    "interval_3_before_vs_recent",
    "interval",
    "recent_interval",
    "irregularity",
    "steady_share",
    "history",
    "template_mismatch",
    "long_template_mismatch",
    "usual_mismatch",
    "previous_mismatch",
    "next_mismatch",
    "interval_known",
)


class Described(NamedTuple):
    beats: Beats
    segments: np.ndarray  # the CHANNELS, upright
    features: np.ndarray
    # The window model uses these too.
    log: np.ndarray
    earlier_logs: np.ndarray
    recent_log: np.ndarray
    mismatch: np.ndarray


class Describer:
    def __init__(self) -> None:
        self._logs = History(3)
        self._recent = History(8, 2)
        self._long_term = History(48, 4)
        self._usual = History(16, 5)
        self._templates = _Templates()
        self._previous = History(1, _QRS.stop - _QRS.start)

    def describe(self, view: View, waiting: Beats, final: int) -> Described:
        beats = waiting.take(slice(final))
        successor = np.minimum(np.arange(1, final + 1), len(waiting.position) - 1)
        arrived, interrupted = has_successor(view, waiting, final)

        log = log_interval(beats.interval)
        next_log = log_interval(waiting.interval[successor])
        known = log > 0
        earlier = self._logs.lags(log)
        paired = known & (earlier[:, 0] > 0)
        change = np.minimum(np.abs(log - earlier[:, 0]), 32) * paired
        steady = paired & (change <= 4)

        guess = np.where(known, log, np.where(arrived, next_log, RESTING))
        total, count = self._recent.sums(_columns(log, known)).T
        recent = _mean(total, count, guess)
        total, count, steady_total, steady_count = self._long_term.sums(_columns(log, known, log * steady, steady)).T
        long_term = _mean(total, count, guess)
        filled = np.where(known, log, recent)
        next_log = np.where(arrived, next_log, np.where(interrupted, recent, np.maximum(recent, _WAIT)))

        # Early beats hardly count towards the template, so it stays a normal beat in bigeminy.
        template, long_template = self._templates.average(beats.waveform, np.where(filled > recent - 8, 8, 1))
        qrs = beats.waveform[:, _QRS].astype(np.int32)
        mismatch = _distance(qrs, template[:, _QRS])
        changes, steadies, pairs, mismatches, seen = self._usual.sums(
            _columns(change, steady, paired, mismatch, np.ones(final, bool))
        ).T
        pairs = np.maximum(pairs, 1)

        features = _columns(
            2 * (filled - recent),
            2 * (filled - long_term),
            2 * (filled - _mean(steady_total, steady_count, long_term)),
            2 * (next_log - recent),
            32 * ~arrived,
            *(2 * (earlier - recent[:, None]) * (earlier > 0)).T,
            filled - RESTING,
            recent - RESTING,
            4 * changes // pairs,
            64 * steadies // pairs,
            4 * seen,
            mismatch,
            _distance(qrs, long_template[:, _QRS]),
            mismatches // np.maximum(seen, 1),
            _distance(qrs, self._previous.extend(qrs)[:-1]) * known,
            _distance(qrs, waiting.waveform[successor, _QRS]) * arrived,
            32 * known,
        )
        segments = np.empty((final, 1, BEFORE + AFTER, len(CHANNELS)), np.int8)
        upright = beats.polarity.astype(np.int8)[:, None]
        for channel, waveform in enumerate((beats.waveform, template, long_template)):
            segments[:, 0, :, channel] = waveform * upright
        features = np.minimum(np.maximum(features, -127), 127).astype(np.int8, order="C")[:, None, None]
        return Described(beats, segments, features, log, earlier, recent, mismatch)


class _Templates:
    """The wearer's usual beat, over the last group of beats and over several.

    The short one follows a change of posture. The long one outlasts a ventricular run; it forgets a
    whole group at a time, so that firmware need keep only each group's sum.
    """

    def __init__(self) -> None:
        self._depth = _GROUP * _GROUPS
        self._history = History(self._depth, BEFORE + AFTER + 1)
        self._count = 0

    def average(self, waveforms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`[short or long, beat, sample]`"""
        rows = np.ones((len(weights), waveforms.shape[1] + 1), np.int32)
        rows[:, :-1] = waveforms
        totals = self._history.extend(rows * weights.astype(np.int32)[:, None]).cumsum(axis=0, dtype=np.int32)
        beats = np.arange(len(rows))
        last = beats + (self._depth - 1)
        spans = np.array((last - _GROUP, last - (self._depth - _GROUP) - (self._count + beats) % _GROUP))
        self._count += len(rows)
        # The beat itself counts once, which gives the first beat a template.
        sums = (totals[last] + rows - totals[spans]).astype(np.float32)
        return (sums[..., :-1] / sums[..., -1:]).astype(np.int8)


def _columns(*columns: np.ndarray) -> np.ndarray:
    return np.array(columns, np.int32).T


def _mean(total: np.ndarray, count: np.ndarray, default: np.ndarray) -> np.ndarray:
    return np.where(count > 0, total // np.maximum(count, 1), default)


def _distance(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Twice the mean difference between two QRS complexes."""
    return np.abs(first - second).sum(axis=1) // 16
