"""Score, size, MACs and latency of a network, as LiteRT runs its graphs."""

from collections.abc import Mapping

import numpy as np

from ecgedge.bundles.layout import MODEL_GRAPHS
from ecgedge.graph import Graph
from ecgedge.graph.tflite import to_tflite
from ecgedge.runtime import budget
from ecgedge.runtime.backends import LiteRTRunner, Model
from ecgedge.runtime.models import Measurement
from ecgedge.runtime.timing import model_calls, repeated
from ecgedge.stream.rhythm.pools import pool_columns
from ecgedge.train.network import Network
from ecgedge.train.quantize import to_graphs
from ecgedge.train.task import Task


def named_graphs(name: str, folded: Network) -> dict[str, Graph]:
    return dict(zip(MODEL_GRAPHS[name], to_graphs(folded), strict=True))


def models_of(graphs: Mapping[str, Graph]) -> dict[str, Model]:
    return {name: Model(graph, LiteRTRunner(to_tflite(graph))) for name, graph in graphs.items()}


def int8_score(quantized: Network, task: Task) -> float:
    models = models_of(named_graphs(task.name, quantized))
    logits = []
    for batch in task.validation.batches(4 * quantized.recipe.batch_size):
        if quantized.shape.streams:
            model = models[task.name]
            for row in zip(batch.signal[:, None], batch.features[:, None], strict=True):
                logits.append(model.run(*row[: len(model.graph.given)], *model.graph.initial_state())[0][0, 0])
        elif batch.owners is None:
            given = (batch.signal, batch.features) if quantized.shape.feature_count else (batch.signal,)
            logits.append(models[task.name].logits(*given))
        else:
            columns = models["trunk"].run(batch.signal, *models["trunk"].graph.initial_state())[0]
            logits.append(models["head"].logits(_pooled(columns, batch.owners, len(batch.features)), batch.features))
    return task.score(np.concatenate(logits))


def _pooled(columns: np.ndarray, owners: np.ndarray, count: int) -> np.ndarray:
    usable = owners >= 0
    bounds = owners[usable].searchsorted(np.arange(count + 1))
    return pool_columns(columns[0, 0, usable], usable[usable], bounds[:-1], bounds[1:])[0]


def measure(stage: str, score: float, graphs: Mapping[str, Graph]) -> Measurement:
    """Latency is one thread running a minute of signal in one call for each graph."""
    runners = {name: model.run for name, model in models_of(graphs).items()}
    latency_s = float(np.median(repeated(model_calls(graphs, runners, 60), budget_s=0.05)))
    size, macs = budget.weight_bytes(graphs), budget.macs_per_signal_second(graphs)
    return Measurement(stage, round(score, 4), size, macs, round(latency_s * 1e6, 1))
