"""Representations of cases: a column for each named feature, or one array for a network."""

from collections.abc import Callable, Mapping, Sequence
from importlib import import_module
from typing import Any

import numpy as np

from ecgedge.study.cohort import Case, Form

FEATURE_SETS = ("wavelet", "tsfresh", "intervals")

Representation = Callable[[Sequence[Case], Form], Any]


def case_by_case(of_case: Callable[[Case, Form], Mapping[str, float | None] | np.ndarray]) -> Representation:
    def represent(cases: Sequence[Case], form: Form) -> Mapping[str, np.ndarray] | np.ndarray:
        found: list[Any] = [of_case(case, form) for case in cases]
        if isinstance(found[0], np.ndarray):
            return np.stack(found)
        return {name: np.array([each[name] for each in found], float) for name in found[0]}

    return represent


def representation(name: str) -> Representation:
    """Imported on first use: tsfresh takes seconds to load."""
    return import_module(f"{__name__}.{name}").represent
