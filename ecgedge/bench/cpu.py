"""The stream on this computer: live latency, time by stage, throughput and memory, on each backend."""

import sys
import tracemalloc
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from time import perf_counter
from typing import Any

import numpy as np

from ecgedge.bench.variants import runners_on, variants
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import load_models
from ecgedge.events import Beat, Window
from ecgedge.result import analyze
from ecgedge.runtime import budget
from ecgedge.runtime.backends import Model
from ecgedge.runtime.models import Models
from ecgedge.runtime.timing import hardware, latencies_ms, model_calls, repeated
from ecgedge.stream.pipeline import STEP_S
from ecgedge.stream.rhythm.windows import HOP_S
from ecgedge.stream.stopwatch import seconds_by_stage, stage
from ecgedge.streaming import Stream

LONG_S = 3600


def bench(
    model: Path | None, backends: Sequence[str], signal_mv: np.ndarray, rate_hz: float, budget_s: float
) -> dict[str, Any]:
    """`budget_s` is for each measurement. The signal is repeated to an hour for throughput."""
    loaded = {backend: load_models(model, backend) for backend in backends}
    if "torch" in backends:
        import torch

        torch.set_num_threads(1)
    long_mv = np.resize(signal_mv, round(LONG_S * rate_hz))
    rows = []
    for variant, graphs in variants(Bundle.open(model)).items():
        for backend in backends:
            runners = runners_on(backend, graphs)
            rows.append(
                {
                    "variant": variant,
                    "backend": backend,
                    "weight_bytes": budget.weight_bytes(graphs),
                    "macs_per_signal_second": budget.macs_per_signal_second(graphs),
                    "hop_ms": latencies_ms(repeated(model_calls(graphs, runners, HOP_S), budget_s / 4)),
                }
            )
    return {
        "target": "cpu",
        "hardware": hardware(),
        "signal": {"duration_s": round(len(signal_mv) / rate_hz, 3), "rate_hz": rate_hz},
        "backends": {
            backend: _live(models, signal_mv, rate_hz, budget_s) | _whole(models, long_mv, rate_hz, budget_s)
            for backend, models in loaded.items()
        },
        "models": rows,
        "peak_process_bytes": _peak_process_bytes(),
    }


def _live(models: Models, signal_mv: np.ndarray, rate_hz: float, budget_s: float) -> dict[str, Any]:
    """A push is of one second. Beats and windows are timed in the shortest pushes that the stream acts on."""

    def run(block_s: float, times_s: dict[str, list[float]]) -> None:
        stream, block = Stream(rate_hz, model=models), int(np.ceil(block_s * rate_hz))
        for stop in range(block, len(signal_mv) + 1, block):
            start_s = perf_counter()
            events = stream.push(signal_mv[stop - block : stop])
            took_s = perf_counter() - start_s
            kinds = set(map(type, events))
            times_s["push"].append(took_s)
            times_s["window" if Window in kinds else "beat" if Beat in kinds else "neither"].append(took_s)
            times_s["beat_delay"] += [stop / rate_hz - each.t + took_s for each in events if isinstance(each, Beat)]

    def timed(block_s: float) -> dict[str, list[float]]:
        run(block_s, defaultdict(list))
        times_s: dict[str, list[float]] = defaultdict(list)
        until_s = perf_counter() + budget_s
        while not times_s or perf_counter() < until_s:
            run(block_s, times_s)
        return times_s

    seconds, steps = timed(1), timed(STEP_S)
    found = {"push": seconds["push"]} | {name: steps[name] for name in ("beat", "window", "beat_delay")}
    return {f"{name}_ms": latencies_ms(times_s) for name, times_s in found.items()}


def _whole(models: Models, long_mv: np.ndarray, rate_hz: float, budget_s: float) -> dict[str, Any]:
    hour_s = float(np.median(repeated(lambda: analyze(long_mv, rate_hz, model=models), budget_s)))
    timed = {name: Model(each.graph, stage(name)(each.run)) for name, each in models.graphs.items()}
    with seconds_by_stage() as stages_s:
        analyze(long_mv, rate_hz, model=Models(timed, models.entries))
    tracemalloc.start()
    try:
        stream, second = Stream(rate_hz, model=models), round(rate_hz)
        for start in range(0, 120 * second, second):
            stream.push(long_mv[start : start + second])
        live_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    return {
        "signal_seconds_per_second": round(LONG_S / hour_s),
        "hour_ms": round(1000 * hour_s, 2),
        "stages_ms_per_hour": {name: round(1000 * took_s, 2) for name, took_s in stages_s.items()},
        "peak_live_stream_bytes": live_bytes,
    }


def _peak_process_bytes() -> int | None:
    if sys.platform == "win32":
        return None
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
