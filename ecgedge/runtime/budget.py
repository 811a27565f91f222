"""What the models cost for each second of signal."""

from collections.abc import Mapping

from ecgedge.graph import Graph

BUDGET_MACS_PER_S = 300_000
BUDGET_WEIGHT_BYTES = 80_000
# At 75 bpm, allowing 1.5 candidates a beat, all of them doubtful; a state and a column a second; one window every 5 s.
CALLS_PER_MINUTE = {
    "sentinel": 60,
    "detector": 113,
    "referee": 113,
    "classifier": 75,
    "sequence": 75,
    "trunk": 60,
    "head": 12,
}


def macs_per_signal_second(graphs: Mapping[str, Graph]) -> int:
    return sum(graph.macs * CALLS_PER_MINUTE[name] for name, graph in graphs.items()) // 60


def weight_bytes(graphs: Mapping[str, Graph]) -> int:
    return sum(graph.weight_bytes for graph in graphs.values())
