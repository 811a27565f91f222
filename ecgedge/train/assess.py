"""Decide on validation data, by the int8 stream's results, which findings are reported and from what probability."""

from collections.abc import Callable, Collection
from functools import partial
from itertools import chain

import msgspec
import numpy as np

from ecgedge.bundles.bundle import Bundle
from ecgedge.data.corpora import MATERIALS
from ecgedge.data.record import Record, Split
from ecgedge.evaluate.findings import finding_scores
from ecgedge.evaluate.outcome import outcomes_of
from ecgedge.evaluate.run import UNDIAGNOSED
from ecgedge.labels import BENIGN_FINDINGS, Attention, finding
from ecgedge.result import analyze
from ecgedge.runtime.models import Finding
from ecgedge.train.recipe import ModelRecipe

_LOWEST_THRESHOLD = 0.5
_LOWEST_MAJOR_THRESHOLD = 0.8  # no normal recording is fast, and sinus tachycardia can look like flutter
_NEVER_FLAGGED = BENIGN_FINDINGS | {"atrial_fibrillation"}  # the verdict speaks for AF


def assess(
    bundle: Bundle,
    recipe: ModelRecipe,
    records: Callable[[str, Split], list[Record]],
    learnt: Collection[str],
) -> list[Finding]:
    """`bundle` reports every finding so far. Only those `learnt` can stay: in fine-tuning, the others drift."""

    labelled = {
        name: [record for record in records(name, "validation") if record.rhythms or record.findings]
        for name in recipe.data
        if name not in MATERIALS
    }
    outcomes = {name: outcomes_of(found, partial(analyze, model=bundle.folder)) for name, found in labelled.items()}
    learnt = set(learnt) - set(recipe.report.withheld)
    findings = [Finding(name, name in learnt) for name in recipe.findings]
    if recipe.report.positive_patients or recipe.report.auroc:
        diagnosed = [
            each
            for name, found in outcomes.items()
            if name not in UNDIAGNOSED
            for each in found
            if each.record.findings
        ]
        scores = finding_scores(diagnosed, findings)["labels"] if diagnosed else {}
        proven = {
            name
            for name, found in scores.items()
            if found["positive_patients"] >= recipe.report.positive_patients and found["auroc"] > recipe.report.auroc
        }
        findings = [Finding(name, name in learnt and name in proven) for name in recipe.findings]

    names = [each.name for each in findings if each.assessed and each.name not in _NEVER_FLAGGED]
    validated = list(chain(*outcomes.values()))
    normal = [each for each in validated if each.record.is_normal] or [
        each for each in validated if not any(each.record.findings.values())
    ]
    chances = np.array([[each.result.findings.get(name, 0.0) for name in names] for each in normal])
    limits = dict(
        zip(names, thresholds(chances.reshape(len(normal), len(names)), recipe.report.false_alarms), strict=True)
    )
    for name in limits:
        if finding(name).attention >= Attention.MAJOR:
            limits[name] = max(limits[name], _LOWEST_MAJOR_THRESHOLD)
    return [msgspec.structs.replace(each, threshold=limits.get(each.name)) for each in findings]


def thresholds(chances: np.ndarray, false_alarms: float) -> list[float]:
    """From `[normal recording, finding]`. Each finding may flag equally many, as long as few recordings get any."""
    ranked = np.maximum(np.sort(np.vstack((chances, np.zeros(chances.shape[1]))), axis=0), _LOWEST_THRESHOLD)
    allowed = false_alarms * len(chances)
    return next(row for row in ranked if (chances > row).any(axis=1).sum() <= allowed).tolist()
