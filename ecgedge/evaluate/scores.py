"""Scores from counts and from probabilities, for every draw of the bootstrap at once."""

import numpy as np

from ecgedge.evaluate.bootstrap import Scores, count, ratio

SPECIFICITY = 0.98
_BINS = 10


def class_scores(confusion: np.ndarray, label: int) -> Scores:
    """From `[draw, reference, found]` counts."""
    hits, present, called = confusion[:, label, label], confusion[:, label].sum(1), confusion[:, :, label].sum(1)
    return {
        "count": count(present),
        "sensitivity": ratio(hits, present),
        "precision": ratio(hits, called),
        "f1": ratio(2 * hits, present + called),
    }


def share(weights: np.ndarray, these: np.ndarray, among: np.ndarray) -> np.ndarray:
    return ratio(weights @ (these & among), weights @ among)


def ranking_scores(weights: np.ndarray, truth: np.ndarray, chances: np.ndarray) -> Scores:
    """AUROC, in which a tie counts half, and the sensitivity of the lowest threshold that reaches SPECIFICITY."""
    order = np.argsort(chances, kind="stable")
    _, ties = np.unique(chances[order], return_index=True)
    ordered = weights[:, order]
    positives, negatives = (np.add.reduceat(ordered * side[order], ties, axis=1) for side in (truth, ~truth))
    lower = negatives.cumsum(axis=1) - negatives
    present, absent = positives.sum(axis=1), negatives.sum(axis=1)
    specific = lower >= SPECIFICITY * absent[:, None]
    return {
        "auroc": ratio((positives * (lower + negatives / 2)).sum(axis=1), present * absent),
        "sensitivity_at_98_specificity": ratio((positives * specific).sum(axis=1), present * (absent > 0)),
    }


def calibration_error(weights: np.ndarray, truth: np.ndarray, chances: np.ndarray) -> np.ndarray:
    """The mean distance between the stated probability and the share that is true, over ten equal bins."""
    bins = np.eye(_BINS)[np.minimum((chances * _BINS).astype(int), _BINS - 1)]
    return ratio(np.abs(weights @ (bins * (chances - truth)[:, None])).sum(axis=1), weights.sum(axis=1))
