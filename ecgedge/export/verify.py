"""Reload a written model and compare it with the trained one."""

from collections.abc import Sequence

import numpy as np

from ecgedge.errors import ExportError
from ecgedge.graph import Graph
from ecgedge.graph.reference import run_reference
from ecgedge.runtime.backends import Runner

# Runtimes round each layer in their own way, and a step in one layer becomes a few in the last.
TOLERANCE_STEPS = 6
_MEAN_TOLERANCE_STEPS = 1.5


def verify(file: str, runner: Runner, graph: Graph, inputs: Sequence[np.ndarray], trained: np.ndarray) -> int:
    """Return the largest difference in int8 steps from the trained network's output."""
    outputs = runner(*inputs)
    for written, expected in zip(outputs, run_reference(graph, inputs), strict=True):
        _compare(file, "its int8 graph", written, expected)
    # The trained trunk has no output for the seconds in which its state fills.
    return _compare(file, "the trained model", outputs[0][:, :, -trained.shape[2] :], trained)


def _compare(file: str, other: str, written: np.ndarray, expected: np.ndarray) -> int:
    if written.shape != expected.shape:
        raise ExportError(f"{file} gives shape {written.shape}, but {other} gives {expected.shape}.")
    steps = np.abs(written.astype(int) - expected)
    if steps.max() > TOLERANCE_STEPS or steps.mean() > _MEAN_TOLERANCE_STEPS:
        raise ExportError(
            f"{file} disagrees with {other} by up to {steps.max()} int8 steps, {steps.mean():.1f} on average. "
            "Nothing was written. The bundle may be damaged: quantize it again."
        )
    return int(steps.max())
