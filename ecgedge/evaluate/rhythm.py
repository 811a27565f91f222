"""Scores of the verdict on whole recordings. One that the stream declines counts as a miss of its class."""

from collections.abc import Sequence

import numpy as np

from ecgedge.evaluate.bootstrap import Scores, count, scored
from ecgedge.evaluate.outcome import Outcome
from ecgedge.evaluate.scores import calibration_error, class_scores, ranking_scores, share
from ecgedge.labels import AF, AV_BLOCK, NORMAL, OTHER, RHYTHM_CODES, UNREADABLE

_NORMAL, _AF, _OTHER, _UNREADABLE = map(RHYTHM_CODES.index, (NORMAL, AF, OTHER, UNREADABLE))


def rhythm_scores(outcomes: Sequence[Outcome]) -> Scores:
    records, summaries = [each.record for each in outcomes], [each.result.summary for each in outcomes]
    allowed = np.array([[label in record.rhythms for label in RHYTHM_CODES] for record in records])
    found = np.array([RHYTHM_CODES.index(summary.rhythm) for summary in summaries])
    chances = np.array([[summary.probabilities.get(label, 0) for label in RHYTHM_CODES] for summary in summaries])
    certain, everyone = allowed.sum(axis=1) == 1, np.ones(len(found), bool)
    is_af, not_af = certain & allowed[:, _AF], ~allowed[:, _AF]
    normal = np.array([record.is_normal for record in records])
    early_beats = not_af & [record.findings.get("atrial_premature_beat", False) for record in records]
    flagged = np.array([bool(summary.flagged) for summary in summaries])
    blocked = np.array([any(episode.label == AV_BLOCK for episode in each.result.episodes) for each in outcomes])
    cells = (allowed & certain[:, None])[:, :, None] * np.eye(len(RHYTHM_CODES))[found][:, None]
    top_is_right = allowed[np.arange(len(found)), chances.argmax(axis=1)]

    def score(weights: np.ndarray) -> Scores:
        confusion = np.tensordot(weights, cells, 1)
        classes = {name: class_scores(confusion, label) for label, name in enumerate(RHYTHM_CODES)}
        return {
            "recordings": count(weights.sum(axis=1)),
            "score": sum(classes[RHYTHM_CODES[label]]["f1"] for label in (_NORMAL, _AF, _OTHER)) / 3,
            "declined": share(weights, found == _UNREADABLE, everyone),
            "calibration_error": calibration_error(weights * certain, top_is_right, chances.max(axis=1)),
            "classes": classes,
            "af": {
                "count": count(weights @ is_af),
                "sensitivity": share(weights, found == _AF, is_af),
                "specificity": share(weights, found != _AF, not_af),
                "called_normal": share(weights, found == _NORMAL, is_af),
                **ranking_scores(weights * (is_af | not_af), is_af, chances[:, _AF]),
            },
            "normal": {
                "count": count(weights @ normal),
                "called_af": share(weights, found == _AF, normal),
                "declined": share(weights, found == _UNREADABLE, normal),
                "flagged": share(weights, flagged, normal),
                AV_BLOCK: share(weights, blocked, normal),
            },
            "early_atrial_beats": {
                "count": count(weights @ early_beats),
                "called_af": share(weights, found == _AF, early_beats),
            },
        }

    rows = zip(RHYTHM_CODES, cells.sum(axis=0).astype(int).tolist(), strict=True)
    return scored(score, outcomes) | {
        "confusion": {truth: dict(zip(RHYTHM_CODES, row, strict=True)) for truth, row in rows},
        "records": {
            record.name: {
                "reference": sorted(record.rhythms),
                "rhythm": summary.rhythm,
                "reason": summary.reason,
                "probabilities": summary.probabilities,
            }
            for record, summary in zip(records, summaries, strict=True)
        },
    }
