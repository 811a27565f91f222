"""A graph as plain arrays: one holds its wiring as JSON, and the others its weights."""

import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, get_args

import numpy as np

from ecgedge.graph.operators import Operator, Quantization, TensorInfo
from ecgedge.graph.wiring import Graph

_KINDS = {kind.__name__: kind for kind in get_args(Operator)}


def to_arrays(graph: Graph) -> dict[str, np.ndarray]:
    arrays, rows = {}, []
    for index, operator in enumerate(graph.operators):
        rows.append({"kind": type(operator).__name__})
        for key in (field.name for field in fields(operator)):
            if isinstance(value := getattr(operator, key), np.ndarray):
                arrays[f"{key}_{index}"] = value
            else:
                rows[-1][key] = value
    return {"wiring": np.array(json.dumps({"given": graph.given, "operators": rows}).encode())} | arrays


def from_arrays(arrays: Mapping[str, np.ndarray]) -> Graph:
    """Raises KeyError, TypeError or ValueError if they are not a graph."""
    wiring = json.loads(arrays["wiring"].item())
    given = (TensorInfo(name, length, width, Quantization(*scale)) for name, length, width, scale in wiring["given"])
    return Graph(tuple(given), tuple(_operator(row, index, arrays) for index, row in enumerate(wiring["operators"])))


def _operator(row: dict[str, Any], index: int, arrays: Mapping[str, np.ndarray]) -> Operator:
    if (name := row.pop("kind")) not in _KINDS:
        raise ValueError(f"its operator {index} is {name!r}, and this ecgedge has only {', '.join(_KINDS)}")
    row["inputs"] = tuple(row["inputs"])
    if "quantization" in row:
        row["quantization"] = Quantization(*row["quantization"])
    weights = {field.name: arrays[f"{field.name}_{index}"] for field in fields(_KINDS[name]) if field.name not in row}
    return _KINDS[name](**row, **weights)
