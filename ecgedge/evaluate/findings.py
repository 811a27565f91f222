"""Scores of the findings. A recording that the stream declines counts with a probability of zero."""

from collections.abc import Sequence

import numpy as np

from ecgedge.data.diagnoses import SUPERCLASSES
from ecgedge.evaluate.bootstrap import Scores, count, scored
from ecgedge.evaluate.outcome import Outcome
from ecgedge.evaluate.scores import calibration_error, ranking_scores, share
from ecgedge.runtime.models import Finding


def finding_scores(outcomes: Sequence[Outcome], findings: Sequence[Finding]) -> Scores:
    """For those of the `findings` that the records have both with and without."""
    records, summaries = [each.record for each in outcomes], [each.result.summary for each in outcomes]
    by_name = {finding.name: finding for finding in findings}
    truths = {name: np.array([record.findings.get(name, np.nan) for record in records]) for name in by_name}
    truths = {name: truth for name, truth in truths.items() if (truth == 1).any() and (truth == 0).any()}
    chances = {name: np.array([summary.findings.get(name, 0.0) for summary in summaries]) for name in truths}
    flagged = {name: np.array([name in summary.flagged for summary in summaries]) for name in truths}
    patients = np.array([record.patient or record.name for record in records])

    def label_scores(weights: np.ndarray, name: str) -> Scores:
        present, absent = truths[name] == 1, truths[name] == 0
        flags = bool(by_name[name].threshold)
        known = weights * (present | absent)
        return {
            "assessed": by_name[name].assessed,
            "recordings": count(known.sum(axis=1)),
            "positive_patients": len(set(patients[present & (weights[0] > 0)])),
            "auroc": ranking_scores(known, present, chances[name])["auroc"],
            "calibration_error": calibration_error(known, present, chances[name]),
            "sensitivity": share(weights, flagged[name], present & flags),
            "specificity": share(weights, ~flagged[name], absent & flags),
        }

    def score(weights: np.ndarray) -> Scores:
        labels = {name: label_scores(weights, name) for name in truths}
        if not labels.keys() >= set(SUPERCLASSES):
            return {"labels": labels}
        return {"labels": labels, "superclass_auroc": np.mean([labels[name]["auroc"] for name in SUPERCLASSES], axis=0)}

    lines = {
        record.name: {"reference": [name for name in record.findings if record.findings[name]], "found": each.findings}
        for record, each in zip(records, summaries, strict=True)
    }
    return scored(score, outcomes) | {"records": lines}
