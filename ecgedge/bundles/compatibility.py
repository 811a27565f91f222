"""Whether these stages can honour a bundle. A model trained on other inputs would answer wrongly, in silence."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import Any

from ecgedge.bundles.layout import MODEL_GRAPHS
from ecgedge.graph import Graph
from ecgedge.runtime.models import ModelEntry
from ecgedge.stream.spec import SHAPES, pipeline_spec

_UNSET = object()
_LONGEST_SHOWN = 60


def manifest_problem(pipeline: Mapping[str, Any], entries: Mapping[str, ModelEntry]) -> str | None:
    """The first setting that differs, by its place in the manifest."""
    stated = {"pipeline": pipeline, "models": {name: {"labels": list(each.labels)} for name, each in entries.items()}}
    own = {
        "pipeline": pipeline_spec(),
        "models": {name: {"labels": list(each.labels)} for name, each in SHAPES.items()},
    }
    return next(_differences("", stated, own), None)


def graph_problem(graphs: Mapping[str, Graph], entries: Mapping[str, ModelEntry]) -> str | None:
    """The first graph that does not take what the stream gives it, or give what the manifest lists."""
    for model, shape in SHAPES.items():
        names, signal = MODEL_GRAPHS[model], (shape.length, shape.channels)
        for name in names:
            given, result = graphs[name].given, graphs[name].outputs()[0]
            takes, gives = [(each.length, each.channels) for each in given], (result.length, result.channels)
            last = name == names[-1]
            wanted = [signal, (1, shape.feature_count)] if last and shape.feature_count else [signal]
            if takes != wanted:
                return f"its {name} takes {takes} steps and channels, and the stream gives {wanted}"
            width = len(shape.labels) + len(entries[model].findings) if last else result.channels
            if gives != (1, width):
                return f"its {name} gives {gives} steps and channels, and the manifest needs {(1, width)}"
            signal = (1, 2 * width)  # the head takes the mean and the maximum of the trunk's columns
    return None


def _differences(place: str, stated: Any, own: Any) -> Iterator[str]:
    if isinstance(stated, dict) and isinstance(own, dict):
        for key in own | stated:
            yield from _differences(f"{place}.{key}".lstrip("."), stated.get(key, _UNSET), own.get(key, _UNSET))
    elif isinstance(stated, list) and isinstance(own, list):
        for index, pair in enumerate(zip(stated, own, strict=False)):
            yield from _differences(f"{place}[{index}]", *pair)
        if len(stated) != len(own):
            yield f"its {place} has {len(stated)} entries, and this ecgedge's has {len(own)}"
    elif not _same(stated, own):
        yield f"its {place} is {_shown(stated)}, and this ecgedge's is {_shown(own)}"


def _same(stated: Any, own: Any) -> bool:
    """scipy's versions differ in a filter's last digits."""
    if isinstance(stated, float) and isinstance(own, float):
        return math.isclose(stated, own, rel_tol=1e-12)
    return bool(stated == own)


def _shown(value: Any) -> str:
    text = "not set" if value is _UNSET else json.dumps(value)
    return text if len(text) <= _LONGEST_SHOWN else f"{text[:_LONGEST_SHOWN]}..."
