"""The referee's input: how a doubtful candidate fits the shape and the pulse of the beats before it."""

from typing import NamedTuple

import numpy as np

from ecgedge.stream.arithmetic import (
    RATE_HZ,
    RESTING,
    RESTING_INTERVAL,
    SUBSAMPLES,
    divide,
    log_of,
    mean_or,
    put_features,
)
from ecgedge.stream.compiled import Int8Rows, Ints, compiled, helper
from ecgedge.stream.signal.frontend import CANDIDATE_CONTEXT, REFRACTORY, View, level_at
from ecgedge.stream.signal.level import compand
from ecgedge.stream.stopwatch import stage

DOUBT = 64  # the detector's word stands when its score is this far from zero
MEMORY = 12 * RATE_HZ
ANCHORS, HEAVIEST_ANCHOR = 9, 80
BINS, BINS_PER_INTERVAL = 21, 8
QRS_HALF = 8
QRS_LENGTH = 2 * QRS_HALF + 1
REACH = CANDIDATE_CONTEXT - QRS_HALF - 1  # the furthest lag at which the template is tried
LAGS = 2 * REACH + 1


class RefereeFeatures(NamedTuple):
    score: int
    match: int
    match_when_due: int
    match_when_next_due: int
    mismatch: int
    size: int
    template_size: int
    surroundings: int
    since_1_before: int
    since_2_before: int
    since_3_before: int
    usual_interval: int
    irregularity: int
    score_1_before: int
    score_2_before: int
    mean_score: int
    anchors: int
    since_last: int


@stage("referee input")
def referee_input(
    view: View, positions: np.ndarray, scores: np.ndarray, anchors: np.ndarray, anchor_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`anchors` are the beats that the detector alone would give, so no decision waits for an earlier one."""
    signal = np.empty((len(positions), BINS), np.int8)
    features = np.empty((len(positions), len(RefereeFeatures._fields)), np.int8)
    _describe_candidates(view, positions, scores, anchors, anchor_scores, signal, features)
    return signal[:, None, :, None], features[:, None, None]


@compiled
def _describe_candidates(
    view: View, positions: Ints, scores: Ints, anchors: Ints, anchor_scores: Ints, signal: Int8Rows, features: Int8Rows
) -> None:
    """The signal is the best match in each of BINS spans of lags, which scale with the usual interval."""
    wave, shape = np.empty(LAGS + QRS_LENGTH - 1, np.int8), np.empty(QRS_LENGTH, np.int8)
    template, match = np.empty(QRS_LENGTH, np.int64), np.empty(LAGS, np.int64)
    since, weights, intervals = np.zeros(ANCHORS, np.int64), np.zeros(ANCHORS, np.int64), np.zeros(ANCHORS, np.int64)
    nearest = -1
    for row in range(len(positions)):
        position = positions[row]
        while nearest + 1 < len(anchors) and anchors[nearest + 1] <= position - REFRACTORY:
            nearest += 1

        count = weight = 0
        for k in range(QRS_LENGTH):
            template[k] = 0
        while count < ANCHORS and count <= nearest and position - anchors[nearest - count] < MEMORY:
            anchor = anchors[nearest - count]
            since[count], weights[count] = position - anchor, min(anchor_scores[nearest - count], HEAVIEST_ANCHOR)
            compand(view.qrs_uv, anchor - view.origin - QRS_HALF, 0, level_at(view, anchor), shape)
            for k in range(QRS_LENGTH):
                template[k] += weights[count] * shape[k]
            weight += weights[count]
            count += 1

        compand(view.qrs_uv, position - view.origin - REACH - QRS_HALF, 0, level_at(view, position), wave)
        mismatch = around = 0
        for k in range(QRS_LENGTH):
            template[k] = divide(template[k], max(weight, 1))
            mismatch += abs(wave[REACH + k] - template[k])
        for k in range(len(wave)):
            around += abs(wave[k])
        _match_template(wave, template, match)

        for k in range(count - 1):
            intervals[k] = since[k + 1] - since[k]
        usual = _upper_median(intervals, count - 1, RESTING_INTERVAL)
        log_usual, slack, since_last = log_of(usual * SUBSAMPLES), usual // 10, since[0] if count else 0
        for k in range(count - 1):
            intervals[k] = abs(log_of(intervals[k] * SUBSAMPLES) - log_usual)
        due = usual - since_last
        wide = RefereeFeatures(
            score=2 * scores[row],
            match=_best_match(match, -2, 3),
            match_when_due=_best_match(match, due - slack, due + slack + 1),
            match_when_next_due=_best_match(match, due + usual - slack, due + usual + slack + 1),
            mismatch=mismatch // 8,
            size=max(wave[REACH + QRS_HALF], -wave[REACH + QRS_HALF]),
            template_size=abs(template[QRS_HALF]),
            surroundings=around // 128,
            since_1_before=(count > 0) * (log_of(since[0] * SUBSAMPLES) - log_usual),
            since_2_before=(count > 1) * (log_of(since[1] * SUBSAMPLES) - log_usual),
            since_3_before=(count > 2) * (log_of(since[2] * SUBSAMPLES) - log_usual),
            usual_interval=log_usual - RESTING,
            irregularity=4 * _upper_median(intervals, count - 1, 0),
            score_1_before=(count > 0) * weights[0],
            score_2_before=(count > 1) * weights[1],
            mean_score=mean_or(weight, count, 0),
            anchors=8 * count,
            since_last=since_last // 2,
        )
        put_features(wide, features[row])
        for k in range(BINS):
            first = (2 * k - BINS) * usual // (2 * BINS_PER_INTERVAL)
            signal[row, k] = _best_match(match, first, (2 * k + 2 - BINS) * usual // (2 * BINS_PER_INTERVAL))


@helper
def _match_template(wave: np.ndarray, template: np.ndarray, match: np.ndarray) -> None:
    """At each lag, nearly 127 where the wave is the template in both shape and size."""
    for lag in range(LAGS):
        product, energy = 0, 1
        for k in range(QRS_LENGTH):
            product += template[k] * wave[lag + k]
            energy += template[k] * template[k] + wave[lag + k] * wave[lag + k]
        match[lag] = 254 * product // energy


@helper
def _best_match(match: np.ndarray, first: int, stop: int) -> int:
    """0 for a span of lags that is out of reach."""
    best = -128
    for lag in range(max(first, -REACH), min(stop, REACH + 1)):
        best = max(best, match[REACH + lag])
    return 0 if best == -128 else best


@helper
def _upper_median(values: np.ndarray, count: int, otherwise: int) -> int:
    for i in range(count):
        below = equal = 0
        for j in range(count):
            below += values[j] < values[i]
            equal += values[j] == values[i]
        if below <= count // 2 < below + equal:
            return values[i]
    return otherwise
