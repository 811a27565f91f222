"""Representations of a case. Each gives named numbers, or one array for a network."""

from collections.abc import Callable, Mapping
from importlib import import_module

import numpy as np

from ecgedge.study.cohort import Case, Form

FEATURE_SETS = ("wavelet", "tsfresh", "intervals")

Representation = Callable[[Case, Form], Mapping[str, float | None] | np.ndarray]


def representation(name: str) -> Representation:
    """Imported on first use: tsfresh takes seconds to load."""
    return import_module(f"{__name__}.{name}").represent
