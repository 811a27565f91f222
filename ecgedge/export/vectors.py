"""Test vectors: what the stream gives each graph for one synthetic ECG."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.events import Event
from ecgedge.graph import Graph
from ecgedge.graph.reference import run_reference
from ecgedge.runtime.backends import Model
from ecgedge.runtime.models import ModelEntry, Models
from ecgedge.stream.engine import Engine
from ecgedge.stream.signal.frontend import View, view_of

_RATE_HZ, _DURATION_S = 256, 24


class Call(NamedTuple):
    inputs: Sequence[np.ndarray]
    outputs: Sequence[np.ndarray]


class Trace(NamedTuple):
    calls: dict[str, list[Call]]  # for each graph
    events: list[Event]


def trial_signal_mv(rate_hz: float) -> np.ndarray:
    """A synthetic ECG that reaches every stage: its noise gives the referee something to settle."""
    signal_mv = synthetic_ecg(_DURATION_S, rate_hz, ectopics={9: "V", 16: "S"}).leads_mv[0]
    knots_s = np.arange(17, 22, 0.035)
    noise_mv = np.random.default_rng(0).normal(0, np.linspace(0.1, 0.45, len(knots_s)))
    signal_mv += np.interp(np.arange(len(signal_mv)) / rate_hz, knots_s, noise_mv, 0, 0)
    return signal_mv


def trace(graphs: Mapping[str, Graph], entries: Mapping[str, ModelEntry], view: View, duration_s: float) -> Trace:
    """Run the stages on a whole recording with the integer reference, and note every call to a graph."""
    calls: dict[str, list[Call]] = {name: [] for name in graphs}

    def run(name: str, *inputs: np.ndarray) -> list[np.ndarray]:
        outputs = run_reference(graphs[name], inputs)
        calls[name].append(Call(inputs, outputs))
        return outputs

    models = Models({name: Model(graph, partial(run, name)) for name, graph in graphs.items()}, entries)
    return Trace(calls, Engine(models).advance(view, duration_s))


def trial(
    graphs: Mapping[str, Graph], entries: Mapping[str, ModelEntry]
) -> tuple[dict[str, list[np.ndarray]], dict[str, Any]]:
    """The graphs' inputs for the trial signal, and everything else that a port can be checked by."""
    signal_uv = np.rint(1000.0 * trial_signal_mv(_RATE_HZ))
    view = view_of(signal_uv.astype(float) / 1000, _RATE_HZ)
    calls, events = trace(graphs, entries, view, float(_DURATION_S))
    # A poor detector may pass no beat on, and the classifier still needs a vector.
    inputs = {
        name: [np.concatenate(arrays) for arrays in zip(*(call.inputs for call in made), strict=True)]
        or [np.zeros(port.shape(), np.int8) for port in graphs[name].inputs()]
        for name, made in calls.items()
    }
    recorded = slice(-view.origin, view.end - view.origin)
    return inputs, {
        "description": "A synthetic ECG, and what each stage makes of it",
        "rate_hz": _RATE_HZ,
        "signal_uv": signal_uv.astype(int).tolist(),
        "ecg_uv": view.ecg_uv[recorded].astype(int).tolist(),
        "qrs_uv": view.qrs_uv[recorded].astype(int).tolist(),
        "events": [{"type": event.type, **asdict(event)} for event in events],
    }
