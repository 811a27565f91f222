"""A model's scores on a study's cases, with intervals and subgroups."""

import warnings
from collections.abc import Mapping, Sequence

import numpy as np
from scipy.stats import binomtest
from sklearn.metrics import precision_recall_curve

from ecgedge.evaluate.bootstrap import Scores, patient_draws, ratio, with_intervals
from ecgedge.evaluate.scores import ranking_scores
from ecgedge.study.cohort import Cohort

_MANY_CASES, _FEWER_DRAWS = 10_000, 200
_WIDE_MS = 120


def best_thresholds(truth: np.ndarray, chances: np.ndarray) -> list[float]:
    """For each label, halfway between the two probabilities that give the best F1."""
    thresholds = []
    for present, found in zip(truth.T, np.nan_to_num(chances.T), strict=True):
        threshold = 0.5
        if (present == 1).any() and (present == 0).any():
            precision, recall, limits = precision_recall_curve(present[present >= 0], found[present >= 0])
            best = int((precision * recall / np.maximum(precision + recall, 1e-9)).argmax())
            threshold = (limits[best] + (limits[best - 1] if best else 0)) / 2
        thresholds.append(float(threshold))
    return thresholds


def macro_auroc(truth: np.ndarray, chances: np.ndarray) -> float:
    """NaN if no label has cases on both sides."""
    return float(_mean(_aurocs(np.ones((1, len(truth))), truth, chances))[0])


def scores_of(
    cohort: Cohort, chances: np.ndarray, thresholds: Sequence[float], groups: Mapping[str, np.ndarray]
) -> Scores:
    """A case that the model declined ranks lowest, and is a miss of its labels."""
    truth, ranked = cohort.truth, np.nan_to_num(chances)
    called = np.eye(truth.shape[1], dtype=bool)[ranked.argmax(axis=1)] if cohort.exclusive else ranked > thresholds
    declined = np.isnan(chances).all(axis=1)
    called &= ~declined[:, None]
    counts, patient = patient_draws(cohort.patients.tolist())
    counts = counts[: _FEWER_DRAWS + 1] if len(truth) > _MANY_CASES else counts

    def score(rows: np.ndarray) -> Scores:
        weights, present, absent, said = counts[:, patient[rows]], truth[rows] == 1, truth[rows] == 0, called[rows]
        hits, positives, calls = weights @ (said & present), weights @ present, weights @ (said & (present | absent))
        seen = np.where(positives > 0, 1, np.nan)
        by_label = {
            "auroc": _aurocs(weights, truth[rows], chances[rows]),
            "precision": seen * np.nan_to_num(ratio(hits, calls)),
            "recall": ratio(hits, positives),
            "f1": seen * ratio(2 * hits, positives + calls),
        }
        right = hits if cohort.exclusive else hits + weights @ (~said & absent & ~declined[rows, None])
        asked = positives if cohort.exclusive else weights @ (present | absent)
        labels = {
            label: {"positives": int(present[:, at].sum())} | {name: each[:, at] for name, each in by_label.items()}
            for at, label in enumerate(cohort.labels)
        }
        return {name: _mean(each) for name, each in by_label.items()} | {
            "accuracy": ratio(right.sum(axis=1), asked.sum(axis=1)),
            "cases": int(rows.sum()),
            "patients": len(set(patient[rows])),
            "declined": int(declined[rows].sum()),
            "labels": labels,
        }

    subgroups = {name: score(rows) for name, rows in groups.items() if rows.any()}
    for each in subgroups.values():
        del each["labels"]
    return with_intervals(score(np.ones(len(truth), bool)) | {"subgroups": subgroups})


def subgroups_of(cohort: Cohort, qrs_ms: np.ndarray) -> dict[str, np.ndarray]:
    """A bundle branch block is by its label; the width of any other QRS is measured."""
    records = [case.ecg.record for case in cohort.cases]
    groups = {sex: np.array([record.sex == sex for record in records]) for sex in ("female", "male")}
    right, left = (np.array([record.findings.get(name, False) for record in records]) for name in ("rbbb", "lbbb"))
    rest = ~right & ~left
    return groups | {
        "narrow QRS": rest & (qrs_ms < _WIDE_MS),
        "RBBB": right,
        "LBBB": left,
        "other wide": rest & (qrs_ms >= _WIDE_MS),
    }


def accuracy_lower_bound(accuracy: float, patients: int) -> float:
    """Clopper-Pearson, one-sided at 95%. A patient's cases are not independent, so each patient is one trial."""
    test = binomtest(int(accuracy * patients + 1e-3), patients, alternative="greater")
    return round(float(test.proportion_ci(0.95).low), 6)


def _aurocs(weights: np.ndarray, truth: np.ndarray, chances: np.ndarray) -> np.ndarray:
    pairs = zip(truth.T, np.nan_to_num(chances.T), strict=True)
    return np.column_stack([ranking_scores(weights * (each >= 0), each == 1, found)["auroc"] for each, found in pairs])


def _mean(by_label: np.ndarray) -> np.ndarray:
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
        return np.nanmean(by_label, axis=1)
