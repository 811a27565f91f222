"""Synthetic signals that reach every corner of the stages, and networks that reach every decision."""

from dataclasses import replace
from functools import cache

import numpy as np
from exact import Port
from helpers import ecg, standstill, ventricular

from ecgedge.bundles.bundle import Bundle
from ecgedge.data.emergencies import fibrillation
from ecgedge.export.vectors import trace
from ecgedge.graph import Graph
from ecgedge.graph.reference import run_reference
from ecgedge.labels import RHYTHM_CODES
from ecgedge.stream.rhythm.head import sinus_output
from ecgedge.stream.signal.frontend import view_of

RATE_HZ = 130
KINDS = ("sinus", "ectopic", "af", "noisy", "spoilt", "slow", "spikes", "silence", "vt", "vf", "standstill", "extreme")


def part(kind, duration_s, seed):
    """In millivolts, at any size from a few microvolts to an overload."""
    rng, count = np.random.default_rng(seed), round(duration_s * RATE_HZ)
    rate_bpm = rng.choice([rng.uniform(47, 53), rng.uniform(97, 103), rng.uniform(35, 220)])
    rate_bpm = rng.choice([rng.uniform(12, 33), rng.uniform(190, 290)]) if kind == "extreme" else rate_bpm
    ectopics = {int(at): rng.choice(["S", "V"]) for at in rng.integers(0, 200, 50 * (kind == "ectopic"))}
    if kind == "vt":
        return ventricular(duration_s, RATE_HZ, rng.uniform(60, 260), seed)[:count]
    options = {"heart_rate_bpm": rate_bpm, "af": kind == "af", "ectopics": ectopics, "seed": seed}
    signal = np.resize(ecg(duration_s + 1, RATE_HZ, **options)[0], count)
    if kind == "noisy":
        knots = np.arange(0, count + 4, 4)
        signal += np.interp(np.arange(count), knots, rng.normal(0, rng.uniform(0.05, 0.5), len(knots)))
    elif kind == "vf":
        signal = fibrillation(count, RATE_HZ, rng)
    elif kind == "standstill":
        signal = standstill(duration_s, RATE_HZ, seed)[:count]
    elif kind == "silence":
        signal = rng.normal(0, rng.choice([0.0003, 0.003, 0.02]), count)
    elif kind in ("slow", "spikes"):
        shortest, longest = (2, rng.choice([2.6, 16])) if kind == "slow" else (0.17, rng.choice([0.24, 1.4]))
        after_s = np.arange(count)[:, None] / RATE_HZ - rng.uniform(shortest, longest, 5 * int(duration_s) + 5).cumsum()
        heights = rng.choice([1, 1, 1, rng.uniform(-1, 1)], after_s.shape[1])
        signal = np.exp(-0.5 * (after_s / 0.012) ** 2) @ heights + rng.normal(0, rng.uniform(0.002, 0.15), count)
        signal += rng.choice([0, rng.uniform(0, 1.2)]) * np.sin(np.arange(count) / RATE_HZ * rng.uniform(2, 9))
    signal *= rng.choice([1, 1, 1, -1, np.exp(rng.uniform(np.log(0.005), np.log(40)))])
    for _ in range(int(duration_s / 4) * (kind == "spoilt")):
        start, length = rng.integers(count), rng.choice([2, 3, 32, 120]) + rng.integers(-1, 5)
        signal[start : start + length] = rng.choice([np.nan, signal[start], signal[start], rng.normal(0, 8)])
    return signal


def scene(seed):
    rng = np.random.default_rng(seed)
    parts = [
        part(rng.choice(KINDS), rng.uniform(1, rng.choice([12, 45])), int(rng.integers(10**6)))
        for _ in range(rng.integers(1, 9))
    ]
    return np.concatenate(parts)


@cache
def erratic(name):
    """The shipped graphs, but one has no idea: its answer changes from call to call, by every margin."""
    bundle, rng = Bundle.open(), np.random.default_rng(0)
    graphs = bundle.graphs()
    given, (*hidden, last) = graphs[name].given, graphs[name].operators
    weight = rng.integers(-127, 128, last.weight.shape, np.int8)
    scale = np.full_like(last.weight_scale, last.weight_scale.mean())
    # Centred on what the last layer is usually given, so that every label wins now and then.
    view = view_of(np.concatenate([part(kind, 40, 0) for kind in KINDS]), RATE_HZ)
    (call, *_), before = (
        trace(graphs, bundle.manifest.models, view, 40.0 * len(KINDS)).calls[name],
        Graph(given, tuple(hidden)),
    )
    usual = run_reference(before, call.inputs)[0].mean(axis=(0, 1, 2)) + 128
    bias = -(weight[:, 0] @ usual).astype(np.int32)
    last = replace(last, weight=weight, bias=bias, weight_scale=scale)
    return Port(bundle, graphs | {name: Graph(given, (*hidden, last))}, RATE_HZ)


@cache
def fixed_on_other(lead_over_af, sinus_logit):
    """The shipped graphs, with a head that always says `other`, by so many steps over `af`, and flags nothing."""
    bundle = Bundle.open()
    graphs = bundle.graphs()
    given, (*hidden, last) = graphs["head"].given, graphs["head"].operators
    logits = np.full_like(last.bias, -100)
    logits[[RHYTHM_CODES.index("other"), RHYTHM_CODES.index("af")]] = lead_over_af, 0
    logits[sinus_output(bundle.manifest.models["window"])] = sinus_logit
    scale = np.full_like(last.weight_scale, last.quantization.scale / hidden[-1].quantization.scale / 64)
    last = replace(last, weight=0 * last.weight, bias=64 * logits, weight_scale=scale)
    return Port(bundle, graphs | {"head": Graph(given, (*hidden, last))}, RATE_HZ)
