"""95% intervals by resampling patients.

A scorer takes `[draw, record]` weights and gives each score for every draw at once. Draw 0 is the data as it is.
"""

import warnings
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ecgedge.evaluate.outcome import Outcome

DRAWS = 1000
_AGES = {"age under 40": (0, 40), "age 40 to 64": (40, 65), "age 65 and over": (65, np.inf)}

Scores = dict[str, Any]


def patient_weights(outcomes: Sequence[Outcome]) -> np.ndarray:
    counts, patient = patient_draws([each.record.patient or each.record.name for each in outcomes])
    return counts[:, patient]


def patient_draws(patients: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
    """How often each patient is in each draw, and the number of each of `patients`."""
    _, patient = np.unique(patients, return_inverse=True)
    count = patient.max() + 1
    draws = np.random.default_rng(0).multinomial(count, np.full(count, 1 / count), DRAWS)
    return np.vstack((np.ones(count), draws)), patient


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    """NaN where there is nothing to score."""
    return part / np.where(whole > 0, whole, np.nan)


def count(values: np.ndarray) -> int:
    """The count in the data as it is; it has no interval."""
    return round(values[0])


def with_intervals(scores: Scores) -> Scores:
    """Replace each array of draws by its first, and add `<name>_ci`."""
    plain: Scores = {}
    for name, value in scores.items():
        if not isinstance(value, np.ndarray):
            plain[name] = with_intervals(value) if isinstance(value, dict) else value
            continue
        plain[name] = None if np.isnan(value[0]) else round(float(value[0]), 6)
        if len(value) > 1:
            with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
                bounds = np.nanquantile(value[1:], (0.025, 0.975))
            plain[f"{name}_ci"] = None if np.isnan(bounds).any() else bounds.round(6).tolist()
    return plain


def scored(scorer: Callable[[np.ndarray], Scores], outcomes: Sequence[Outcome], **more: Sequence[bool]) -> Scores:
    """The scores of all records, and under `subgroups` those by sex and age and of any `more`."""
    records = [each.record for each in outcomes]
    groups = {sex: [record.sex == sex for record in records] for sex in ("female", "male")}
    for name, (low, high) in _AGES.items():
        groups[name] = [record.age_years is not None and low <= record.age_years < high for record in records]
    weights = patient_weights(outcomes)
    subgroups = {name: scorer(weights * members) for name, members in (groups | more).items() if any(members)}
    return with_intervals(scorer(weights) | {"subgroups": subgroups})
