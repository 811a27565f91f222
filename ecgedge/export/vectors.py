"""Test vectors: what the stream gives each graph for one synthetic ECG."""

from collections.abc import Mapping
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.runtime.backends import Models
from ecgedge.runtime.graph import Graph
from ecgedge.runtime.reference import run_reference
from ecgedge.stream.engine import Engine
from ecgedge.stream.frontend import view_of

_RATE_HZ, _DURATION_S = 256, 20


class Trace(NamedTuple):
    inputs: dict[str, list[np.ndarray]]  # for each graph, its calls stacked into one batch
    stages: dict[str, Any]


def trace(graphs: Mapping[str, Graph], labels: Mapping[str, tuple[str, ...]]) -> Trace:
    """Stream the signal on the integer reference, and note everything that a port can be checked by."""
    calls: dict[str, list[tuple[np.ndarray, ...]]] = {name: [] for name in graphs}

    def run(name: str, *inputs: np.ndarray) -> list[np.ndarray]:
        calls[name].append(inputs)
        return run_reference(graphs[name], inputs)

    signal_uv = np.rint(1000.0 * synthetic_ecg(_DURATION_S, _RATE_HZ, ectopics={9: "V", 16: "S"}).leads_mv[0])
    view = view_of(signal_uv.astype(float) / 1000, _RATE_HZ)
    models = Models(**{name: partial(run, name) for name in graphs}, graphs=graphs, labels=labels)
    events = Engine(models).advance(view, _DURATION_S)
    recorded = slice(-view.origin, view.end - view.origin)
    stages = {
        "description": "A synthetic ECG, and what each stage makes of it",
        "rate_hz": _RATE_HZ,
        "signal_uv": signal_uv.astype(int).tolist(),
        "ecg_uv": view.ecg_uv[recorded].astype(int).tolist(),
        "qrs_uv": view.qrs_uv[recorded].astype(int).tolist(),
        "events": [{"type": event.type, **asdict(event)} for event in events],
    }
    # A poor detector may pass no beat on, and the classifier still needs a vector.
    inputs = {
        name: [np.concatenate(arrays) for arrays in zip(*made, strict=True)]
        or [np.zeros(port.shape(), np.int8) for port in graphs[name].inputs()]
        for name, made in calls.items()
    }
    return Trace(inputs, stages)
