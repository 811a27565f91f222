"""The referee's input: how a doubtful candidate fits the shape and the pulse of the beats before it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from ecgedge.stream.condition import RATE_HZ
from ecgedge.stream.describe import RESTING_INTERVAL, log_interval
from ecgedge.stream.frontend import CANDIDATE_CONTEXT, REFRACTORY, View
from ecgedge.stream.scaling import compand
from ecgedge.stream.segment import SUBSAMPLES
from ecgedge.stream.stopwatch import stage

DOUBT = 64  # the detector's word stands when its score is this far from zero
MEMORY = 12 * RATE_HZ
ANCHORS, HEAVIEST_ANCHOR = 9, 80
BINS, BINS_PER_INTERVAL = 21, 8
FEATURES = (
    "score",
    "match",
    "match_when_due",
    "match_when_next_due",
    "mismatch",
    "size",
    "template_size",
    "surroundings",
    "since_1_before",
    "since_2_before",
    "since_3_before",
    "usual_interval",
    "irregularity",
    "score_1_before",
    "score_2_before",
    "mean_score",
    "anchors",
    "since_last",
)
QRS_HALF = 8
REACH = CANDIDATE_CONTEXT - QRS_HALF - 1


@stage("referee input")
def referee_input(
    view: View, positions: np.ndarray, scores: np.ndarray, anchors: np.ndarray, anchor_scores: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """`anchors` are the beats that the detector alone would give, so no decision waits for an earlier one."""
    index = anchors.searchsorted(positions - REFRACTORY, "right")[:, None] - np.arange(ANCHORS)
    before = np.append(-MEMORY, anchors).take(index, mode="clip")
    present = positions[:, None] - before < MEMORY
    before = np.where(present, before, positions[:, None])
    weights = np.append(0, anchor_scores).take(index, mode="clip").clip(max=HEAVIEST_ANCHOR) * present
    count = present.sum(axis=1)

    shapes = _around(view, before.ravel(), QRS_HALF).reshape(*before.shape, -1)
    template = np.trunc(np.einsum("nak,na->nk", shapes, weights) / np.maximum(weights.sum(axis=1), 1)[:, None])
    wave = _around(view, positions, REACH + QRS_HALF)
    match = _match(wave, template.astype(np.float32))
    own = wave[:, REACH : REACH + 2 * QRS_HALF + 1]

    paired, intervals = present[:, 1:], before[:, :-1] - before[:, 1:]
    usual = _middle(intervals, paired, RESTING_INTERVAL)
    log_usual, since = _log(usual), positions[:, None] - before[:, :3]
    edges = (2 * np.arange(BINS + 1) - BINS) * usual[:, None] // (2 * BINS_PER_INTERVAL)
    due = usual[:, None] * (1, 2) - since[:, :1]
    slack = usual[:, None] // 10
    features = (
        2 * scores,
        match[:, REACH - 2 : REACH + 3].max(axis=1),
        *_best(match, due - slack, due + slack + 1).T,
        np.abs(own - template).sum(axis=1) // 8,
        np.abs(own[:, QRS_HALF]),
        np.abs(template[:, QRS_HALF]),
        np.abs(wave).sum(axis=1) // 128,
        *((_log(since) - log_usual[:, None]) * present[:, :3]).T,
        log_usual - _log(RESTING_INTERVAL),
        4 * _middle(np.abs(_log(intervals) - log_usual[:, None]), paired, 0),
        *weights[:, :2].T,
        weights.sum(axis=1) // np.maximum(count, 1),
        8 * count,
        since[:, 0] // 2,
    )
    signal = _best(match, edges[:, :-1], edges[:, 1:]).astype(np.int8)[:, None, :, None]
    return signal, np.array(features).T.clip(-127, 127).astype(np.int8, order="C")[:, None, None]


def _around(view: View, positions: np.ndarray, half: int) -> np.ndarray:
    return compand(view.cut(view.qrs_uv, positions, half, half + 1), view.level_at(positions)).astype(np.float32)


def _log(samples: np.ndarray | int) -> np.ndarray:
    return log_interval(samples * SUBSAMPLES)


def _match(wave: np.ndarray, template: np.ndarray) -> np.ndarray:
    """At each lag, 127 where the wave is the template in both shape and size. These float32 sums are exact."""
    spans, squares = (sliding_window_view(each, template.shape[1], axis=1) for each in (wave, wave * wave))
    energy = np.einsum("nlk->nl", squares) + (template * template).sum(axis=1, keepdims=True) + 1
    return 254 * np.einsum("nlk,nk->nl", spans, template).astype(np.int32) // energy.astype(np.int32)


def _best(match: np.ndarray, firsts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """The best match in each span of lags; 0 for a span out of reach."""
    width = match.shape[1]
    bounds = (np.stack((firsts, stops), axis=2) + REACH).clip(0, width)
    flat = bounds + width * np.arange(len(match))[:, None, None]
    best = np.maximum.reduceat(np.append(match, 0), flat.ravel())[::2].reshape(firsts.shape)
    return best * (bounds[..., 1] > bounds[..., 0])


def _middle(values: np.ndarray, present: np.ndarray, default: int) -> np.ndarray:
    """The upper median of each row's present values."""
    count = present.sum(axis=1)
    ordered = np.sort(np.where(present, values, 2 * MEMORY), axis=1)
    return np.where(count > 0, ordered[np.arange(len(values)), count // 2], default)
