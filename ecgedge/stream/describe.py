"""The classifier's input: a beat beside the wearer's usual beat, and its timing among its neighbours."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.frontend import NEXT_BEAT_WAIT, View
from ecgedge.stream.history import History
from ecgedge.stream.segment import AFTER, BEFORE, SUBSAMPLES, Beats, has_successor
from ecgedge.stream.stopwatch import stage

# Intervals are compared as logarithms, 64 steps an octave, so that a ratio is a difference.
LOG_UNIT = SUBSAMPLES // 2
LOG_TABLE = np.rint(64 * np.log2(np.arange(8 * RATE_HZ).clip(min=1))).astype(np.int32)


def log_interval(interval: np.ndarray | int) -> np.ndarray:
    """0 for an unknown interval."""
    return LOG_TABLE.take(interval // LOG_UNIT, mode="clip")


RESTING_INTERVAL = 100  # 77 bpm
RESTING = int(log_interval(RESTING_INTERVAL * SUBSAMPLES))
RECENT_BEATS, USUAL_BEATS, LONG_BEATS = 8, 16, 48
WAIT = int(log_interval(NEXT_BEAT_WAIT * SUBSAMPLES))
GROUP, GROUPS = 16, 10
CHANNELS = ("beat", "template", "long_template")
QRS = slice(BEFORE - 12, BEFORE + 20)
P_FIRST, P_STOP, P_LAG = 10, 35, 3
LONGEST_RUN = 32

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
    "longest_of_8",
    "shortest_of_8",
    "run_length",
    "run_first_interval",
    "interval_1_before_run",
    "interval_2_before_run",
    "interval_3_before_run",
    "p_mismatch",
    "long_p_mismatch",
    "usual_p_mismatch",
    "previous_p_mismatch",
    "next_p_mismatch",
    "p_size",
    "template_p_size",
    "long_template_p_size",
    "long_steady_share",
    "patternless_irregularity",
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
    p_mismatch: np.ndarray
    p_size: np.ndarray
    level_uv: np.ndarray

    @staticmethod
    def joined(blocks: Sequence["Described"]) -> "Described":
        beats, *others = zip(*blocks, strict=True)
        return Described(Beats.joined(beats), *map(np.concatenate, others))


class Describer:
    def __init__(self) -> None:
        self._logs = History(LONGEST_RUN + 2)
        self._recent = History(RECENT_BEATS, 2)
        self._long_term = History(LONG_BEATS, 4)
        self._usual = History(USUAL_BEATS, 7)
        self._templates = _Templates()
        self._previous = History(1, BEFORE + AFTER)

    @stage("classifier input")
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
        least_change = np.minimum(np.abs(log[:, None] - earlier[:, :4]).min(axis=1), 16) * paired
        steady = paired & (change <= 4)

        guess = np.where(known, log, np.where(arrived, next_log, RESTING))
        total, count = self._recent.sums(_columns(log, known)).T
        recent = _mean(total, count, guess)
        total, count, steady_total, steady_count = self._long_term.sums(_columns(log, known, log * steady, steady)).T
        long_term = _mean(total, count, guess)
        filled = np.where(known, log, recent)
        next_log = np.where(arrived, next_log, np.where(interrupted, recent, np.maximum(recent, WAIT)))

        # Early beats hardly count towards the template, so it stays a normal beat in bigeminy.
        template, long_template = self._templates.average(beats.waveform, np.where(filled > recent - 8, 8, 1))
        previous = self._previous.extend(beats.waveform)[:-1]
        shapes = np.array((beats.waveform, template, long_template, previous, waiting.waveform[successor]), np.int16)
        mismatch, long_mismatch, previous_mismatch, next_mismatch = _sizes(shapes[1:, :, QRS] - shapes[0, :, QRS], 16)
        # Slopes leave out the baseline, which is often larger than the P wave.
        p_waves = shapes[..., P_FIRST + P_LAG : P_STOP + P_LAG] - shapes[..., P_FIRST:P_STOP]
        p_mismatch, long_p_mismatch, previous_p_mismatch, next_p_mismatch = _sizes(p_waves[1:] - p_waves[0], 4)
        p_size, template_p_size, long_template_p_size = _sizes(p_waves[:3], 4)
        changes, steadies, pairs, mismatches, p_mismatches, patternless, seen = self._usual.sums(
            _columns(change, steady, paired, mismatch, p_mismatch, least_change, np.ones(final, bool))
        ).T
        pairs = np.maximum(pairs, 1)

        features = _columns(
            2 * (filled - recent),
            2 * (filled - long_term),
            2 * (filled - _mean(steady_total, steady_count, long_term)),
            2 * (next_log - recent),
            32 * ~arrived,
            *(2 * (earlier[:, :3] - recent[:, None]) * (earlier[:, :3] > 0)).T,
            filled - RESTING,
            recent - RESTING,
            4 * changes // pairs,
            64 * steadies // pairs,
            4 * seen,
            mismatch,
            long_mismatch,
            mismatches // np.maximum(seen, 1),
            previous_mismatch * known,
            next_mismatch * arrived,
            32 * known,
            *_run_features(2 * (earlier - filled[:, None]) * (earlier > 0)),
            p_mismatch,
            long_p_mismatch,
            p_mismatches // np.maximum(seen, 1),
            previous_p_mismatch * known,
            next_p_mismatch * arrived,
            p_size,
            template_p_size,
            long_template_p_size,
            64 * steady_count // np.maximum(count, 1),
            12 * patternless // pairs,
        )
        segments = np.empty((final, 1, BEFORE + AFTER, len(CHANNELS)), np.int8)
        upright = beats.polarity.astype(np.int8)[:, None]
        for channel, waveform in enumerate((beats.waveform, template, long_template)):
            segments[:, 0, :, channel] = waveform * upright
        features = np.minimum(np.maximum(features, -127), 127).astype(np.int8, order="C")[:, None, None]
        level_uv = view.level_at(beats.position)
        return Described(beats, segments, features, log, earlier[:, :3], recent, mismatch, p_mismatch, p_size, level_uv)


def _run_features(longer: np.ndarray) -> tuple[np.ndarray, ...]:
    """From how much longer each earlier interval is than this one.

    A beat inside a run is not early against its neighbours, so look back to where the run began.
    """
    slower = longer[:, :LONGEST_RUN] > 24
    length, found = slower.argmax(axis=1), slower.any(axis=1)
    padded = np.concatenate((np.zeros((len(longer), 1), longer.dtype), longer), axis=1)
    onset = padded[np.arange(len(longer)), length + np.arange(4)[:, None]] * found
    return longer[:, :8].max(axis=1), longer[:, :8].min(axis=1), 4 * (length + 1) * found, *onset


class _Templates:
    """The wearer's usual beat, over the last group of beats and over several.

    The short one follows a change of posture. The long one outlasts a ventricular run; it forgets a
    whole group at a time, so that firmware need keep only each group's sum.
    """

    def __init__(self) -> None:
        self._depth = GROUP * GROUPS
        self._history = History(self._depth, BEFORE + AFTER + 1)
        self._count = 0

    def average(self, waveforms: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """`[short or long, beat, sample]`"""
        rows = np.ones((len(weights), waveforms.shape[1] + 1), np.int32)
        rows[:, :-1] = waveforms
        totals = self._history.extend(rows * weights.astype(np.int32)[:, None]).cumsum(axis=0, dtype=np.int32)
        beats = np.arange(len(rows))
        last = beats + (self._depth - 1)
        spans = np.array((last - GROUP, last - (self._depth - GROUP) - (self._count + beats) % GROUP))
        self._count += len(rows)
        # The beat itself counts once, which gives the first beat a template.
        sums = (totals[last] + rows - totals[spans]).astype(np.float32)
        return (sums[..., :-1] / sums[..., -1:]).astype(np.int8)


def _columns(*columns: np.ndarray) -> np.ndarray:
    return np.array(columns, np.int32).T


def _mean(total: np.ndarray, count: np.ndarray, default: np.ndarray) -> np.ndarray:
    return np.floor_divide(total, count, out=default.copy(), where=count > 0)


def _sizes(waves: np.ndarray, divisor: int) -> np.ndarray:
    return np.abs(waves).sum(axis=-1) // divisor
