"""Repeated timing, and the machine that it ran on. This needs only numpy."""

import os
import platform
import re
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from ecgedge.graph import Graph
from ecgedge.runtime.backends import Runner
from ecgedge.runtime.budget import CALLS_PER_MINUTE

_WARMUPS, _FEWEST, _MOST = 2, 3, 2000


def repeated(call: Callable[[], object], budget_s: float) -> list[float]:
    """Seconds a call, after warming up, for about `budget_s` in all."""
    for _ in range(_WARMUPS):
        call()
    times_s: list[float] = []
    until_s = perf_counter() + budget_s
    while len(times_s) < _FEWEST or (perf_counter() < until_s and len(times_s) < _MOST):
        start_s = perf_counter()
        call()
        times_s.append(perf_counter() - start_s)
    return times_s


def latencies_ms(times_s: Sequence[float]) -> dict[str, float] | None:
    if not len(times_s):
        return None
    quantiles_ms = 1000 * np.quantile(times_s, (0.5, 0.95, 0.99, 1))
    return dict(zip(("p50", "p95", "p99", "worst"), quantiles_ms.round(4).tolist(), strict=True)) | {
        "count": len(times_s)
    }


def model_calls(
    graphs: Mapping[str, Graph], runners: Mapping[str, Runner], signal_s: float, wearers: int = 1
) -> Callable[[], object]:
    """One call of each graph, with what that much signal from each wearer gives it at 75 bpm."""
    calls, rng = [], np.random.default_rng(0)
    for name, graph in graphs.items():
        count = max(round(CALLS_PER_MINUTE[name] * signal_s / 60), 1)
        batch, steps = (wearers, count) if graph.streaming else (wearers * count, 1)
        given = (rng.integers(-64, 64, port.shape(batch), np.int8) for port in graph.inputs(steps))
        calls.append((runners[name], [each if graph.quantized else each / np.float32(32) for each in given]))
    return lambda: [run(*inputs) for run, inputs in calls]


def hardware() -> dict[str, Any]:
    about = Path("/proc/cpuinfo")
    named = re.search(r"^(?:model name|Model)\s*: (.+)", about.read_text() if about.exists() else "", re.MULTILINE)
    return {
        "processor": named[1] if named else platform.processor() or platform.machine(),
        "cores": os.cpu_count(),
        "system": f"{platform.system()} {platform.machine()}",
        "python": platform.python_version(),
    }
