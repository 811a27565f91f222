"""The models on a GPU, for many wearers at once. This needs only torch and numpy."""

from collections.abc import Iterable
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch

from ecgedge.bundles.layout import GRAPHS, SHIPPED
from ecgedge.bundles.migrate import current_files
from ecgedge.runtime.backends import Runner, torch_runner
from ecgedge.runtime.budget import weight_bytes
from ecgedge.runtime.timing import hardware, latencies_ms, model_calls, repeated
from ecgedge.runtime.torch_runner import EagerRunner, checked_device

BATCHES = tuple(4**power for power in range(8))
SIGNAL_S = 5  # a hop


def bench(model: Path | None, device_name: str, budget_s: float, batches: Iterable[int] = BATCHES) -> dict[str, Any]:
    """Each call starts and ends with arrays on the host, so the copies and the wait for the GPU are in its time."""
    device, files = checked_device(device_name), current_files(model or SHIPPED)
    graphs, on_gpu = {name: files.graph(name) for name in GRAPHS}, device.type == "cuda"
    cpu_backend = "litert" if find_spec("ai_edge_litert") else "torch"
    paths: dict[str, dict[str, Runner]] = {
        "fused": {name: torch_runner(graph, device_name) for name, graph in graphs.items()},
        "eager": {name: EagerRunner(graph, device) for name, graph in graphs.items()},
        "cpu": {name: files.runner(name, graph, cpu_backend, "cpu") for name, graph in graphs.items()},
    }
    rows: list[dict[str, Any]] = []
    for batch in batches:
        times_s = {
            path: repeated(model_calls(graphs, runners, SIGNAL_S, batch), budget_s) for path, runners in paths.items()
        }
        speed = round(batch * SIGNAL_S / float(np.median(times_s["fused"])))
        rows.append(
            {"batch": batch, "signal_seconds_per_second": speed}
            | {f"{path}_ms": latencies_ms(times_s[path]) for path in paths}
        )
    slower = [index for index, row in enumerate(rows) if row["fused_ms"]["p50"] >= row["cpu_ms"]["p50"]]
    faster = rows[max(slower, default=-1) + 1 :]
    return {
        "target": "cuda",
        "hardware": hardware()
        | {"gpu": torch.cuda.get_device_name(device) if on_gpu else None, "torch": str(torch.__version__)},
        "cpu_backend": cpu_backend,
        "signal_s": SIGNAL_S,
        "weight_bytes": weight_bytes(graphs),
        "peak_gpu_bytes": torch.cuda.max_memory_allocated(device) if on_gpu else None,
        "label_agreement": _agreement(
            model_calls(graphs, paths["fused"], SIGNAL_S, 256)(), model_calls(graphs, paths["cpu"], SIGNAL_S, 256)()
        ),
        "beats_cpu_from_batch": faster[0]["batch"] if faster else None,
        "batches": rows,
    }


def _agreement(first: Any, second: Any) -> float:
    """The share of equal largest outputs, on random inputs."""
    same = [
        (one[0].argmax(axis=3) == other[0].argmax(axis=3)).ravel() for one, other in zip(first, second, strict=True)
    ]
    return round(float(np.concatenate(same).mean()), 5)
