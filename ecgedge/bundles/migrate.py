"""What earlier releases stored, in today's format. No other module knows that there were earlier ones.

Formats 1 and 2 store a graph as a chain of convolutions. A model of format 1 has fewer features, and there was no
referee. A bundle of format 2 can hold such models too, if it was trained on a base of format 1. Neither has a
sentinel or a sequence network. The first reads no other network, and the second only the classifier's logits, whose
meaning is the same in any bundle, so the shipped ones are put beside them.

The names and counts here are those of format 3, written out: they must not follow later changes to the stages.
"""

import json
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from ecgedge.bundles.layout import FORMAT, MANIFEST, MODEL_GRAPHS, SHIPPED, Files, arrays_name
from ecgedge.errors import InputError
from ecgedge.files import arrays_bytes
from ecgedge.graph import (
    INPUT_SCALE,
    LOGIT_SCALE,
    RELU_ZERO_POINT,
    Convolution,
    Graph,
    Quantization,
    TensorInfo,
    chain,
    storage,
)
from ecgedge.runtime.backends import FILE_RUNNERS, model_file

_Arrays = dict[str, np.ndarray]
_Replaced = dict[str, Callable[[], bytes]]

_FEATURE_COUNTS = {"classifier": 36, "window": 93}
_REFEREE_BINS = 21
_REFEREE_FEATURES = """score match match_when_due match_when_next_due mismatch size template_size surroundings
    since_1_before since_2_before since_3_before usual_interval irregularity score_1_before score_2_before mean_score
    anchors since_last""".split()  # noqa: SIM905
_ADDED_BEAT_FEATURES = """longest_of_8 shortest_of_8 run_length run_first_interval interval_1_before_run
    interval_2_before_run interval_3_before_run p_mismatch long_p_mismatch usual_p_mismatch previous_p_mismatch
    next_p_mismatch p_size template_p_size long_template_p_size long_steady_share
    patternless_irregularity""".split()  # noqa: SIM905
_ADDED_STATISTICS = ["level", "p_mismatch", "p_size", "steady", "sure_s", "sure_v", "alternation"]


def current_files(folder: Path) -> Files:
    stored = Files(folder)
    if MANIFEST not in stored:
        raise InputError(f"{folder} is not a bundle: it has no {MANIFEST}. Name a folder that `ecgedge train` wrote.")
    text = stored.read(MANIFEST)
    try:
        manifest = json.loads(text)
        if (version := manifest["format"]) not in range(1, FORMAT + 1):
            raise InputError(f"{folder} has bundle format {version}; this ecgedge reads up to {FORMAT}. Upgrade it.")
        return stored if version == FORMAT else Files(folder, _to_format_3(stored, manifest))
    except InputError:
        raise
    except (LookupError, ValueError, TypeError, AttributeError) as error:
        raise InputError(f"{folder / MANIFEST} is not a bundle's manifest: {error!r}") from error


def current_weights(model: str, arrays: _Arrays, join: int) -> _Arrays:
    """Float weights, with zeros for the features that they lack. Block `join` is the one that takes features."""
    name, before = f"blocks.{join}.conv.weight", f"blocks.{join - 1}.conv.weight"
    if model not in _FEATURE_COUNTS or not arrays.keys() >= {name, before}:
        return arrays
    pooled = len(arrays[before]) * (2 if model == "window" else 1)
    return arrays | {name: _widened(arrays[name], 1, pooled + _FEATURE_COUNTS[model])}


def current_progress(arrays: _Arrays, shapes: Mapping[str, tuple[int, ...]]) -> _Arrays:
    """An unfinished fit, as train/loop.py saves it. `shapes` has the network's parameters, in their order."""
    if "scores" in arrays:
        return arrays
    found: _Arrays = {}
    if "scores/" in arrays:  # a study's: its weights have no prefix, and its optimizer numbers the parameters
        for name, array in arrays.items():
            kind, _, rest = name.partition("/")
            if kind == "optimizer":
                index, key = rest.split("/")
                name = f"optimizer/{list(shapes)[int(index)]}/{key}"
            found["scores" if kind == "scores" else name if rest else f"network/{name}"] = array
        return found
    for name, array in arrays.items():
        kind, _, rest = name.partition("/")
        shape = shapes.get(rest.partition("/")[0], ())
        if rest:
            widened = _widened(array, 1, shape[1]) if array.ndim > 1 and shape else array
            found[f"{'optimizer' if kind == 'adam' else kind}/{rest}"] = widened
    return found | {"scores": np.full(arrays["done"], arrays["score"])}  # `train` kept only the best one


def _to_format_3(stored: Files, manifest: dict[str, Any]) -> _Replaced:
    models, pipeline = manifest["models"], manifest["pipeline"]
    replaced: _Replaced = {}
    for model in MODEL_GRAPHS.keys() & models.keys():
        replaced |= _model_files(stored, model, len(models[model]["recipe"]["convolutions"]))
    if "referee" not in models:
        replaced |= _neutral_referee_files()
        manifest["models"] = {"detector": None, "referee": _neutral_referee_entry(models["detector"])} | models
    if manifest["format"] == 1:
        pipeline["candidates"]["neurokit2"].setdefault("smoothwindow", 0.1)  # NeuroKit2's default
        pipeline["referee"] = {"doubt": 64, "memory": 1536, "anchors": 9, "features": _REFEREE_FEATURES}
        pipeline["beats"]["features"] += _ADDED_BEAT_FEATURES
        pipeline["windows"]["mean_only_statistics"] = _ADDED_STATISTICS
    shipped = Files(SHIPPED)
    own = json.loads(shipped.read(MANIFEST))
    for model in ("sentinel", "sequence"):
        replaced |= {name: partial(shipped.read, name) for name in shipped.names() if name.startswith(f"{model}.")}
        manifest["models"][model], pipeline[model] = own["models"][model], own["pipeline"][model]
    pipeline["decision"].pop("rhythm_findings", None)  # the table of labels says which they are
    return replaced | {MANIFEST: json.dumps(manifest | {"format": 3}).encode}


def _model_files(stored: Files, model: str, join: int) -> _Replaced:
    def weights(stage: str) -> bytes:
        return arrays_bytes(current_weights(model, stored.arrays(model, stage), join))

    stages = [stage for stage in ("float", "pruned", "scratch") if arrays_name(model, stage) in stored]
    replaced: _Replaced = {arrays_name(model, stage): partial(weights, stage) for stage in stages}
    for name in MODEL_GRAPHS[model]:
        if arrays_name(name, "int8") in stored:
            replaced |= _graph_files(stored, name, _FEATURE_COUNTS.get(model, 0))
    return replaced


def _graph_files(stored: Files, name: str, feature_count: int) -> _Replaced:
    """A weight of zero for each added feature changes no output."""
    arrays = stored.arrays(name, "int8")
    try:
        length, streaming, old_count, join = arrays["layout"].tolist()
        entering, *outputs = map(Quantization, arrays["scales"].tolist(), arrays["zero_points"].tolist())
        layers = [
            Convolution(
                arrays[f"weight_{index}"], arrays[f"bias_{index}"], arrays[f"weight_scale_{index}"], output, stride
            )
            for index, (output, stride) in enumerate(zip(outputs, arrays["strides"].tolist(), strict=True))
        ]
        signal = TensorInfo("signal", length, layers[0].weight.shape[2] - old_count * (join == 0), entering)
        if added := max(feature_count - old_count, 0) * (old_count > 0):
            weight = layers[join].weight
            layers[join] = replace(layers[join], weight=_widened(weight, 2, weight.shape[2] + added))
        graph = chain(signal, layers, bool(streaming))
    except (LookupError, ValueError, TypeError) as error:
        raise InputError(f"{stored.folder / arrays_name(name, 'int8')} is not an int8 graph: {error!r}") from error
    if not added:
        return {arrays_name(name, "int8"): lambda: arrays_bytes(storage.to_arrays(graph))}

    def vectors() -> _Arrays:
        old = stored.arrays(name, "vectors")
        return old | {"features": _widened(old["features"], 3, feature_count)}

    return _files_of(name, graph, vectors)


def _files_of(name: str, graph: Graph, vectors: Callable[[], _Arrays]) -> _Replaced:
    return {
        arrays_name(name, "int8"): lambda: arrays_bytes(storage.to_arrays(graph)),
        arrays_name(name, "vectors"): lambda: arrays_bytes(vectors()),
        **{f"{name}.{file_format}": partial(model_file, graph, file_format) for file_format in FILE_RUNNERS},
    }


@cache
def _neutral_referee_files() -> _Replaced:
    """A referee that changes no decision. Its first feature is twice the detector's score, and it gives that score."""
    count, one, zero = len(_REFEREE_FEATURES), np.ones(1, np.float32), np.zeros(1, np.float32)
    hidden, logits = Quantization(INPUT_SCALE, RELU_ZERO_POINT), Quantization(LOGIT_SCALE, 0)
    passing = np.zeros((2, 1, 1 + count), np.int8)
    passing[1, 0, 1] = 1
    layers = (
        Convolution(np.zeros((1, _REFEREE_BINS, 1), np.int8), np.zeros(1, np.int32), one, hidden),
        # Features claim the zero point of the tensor that they join, and the bias takes it back out.
        Convolution(passing, np.array([0, RELU_ZERO_POINT], np.int32), one.repeat(2), logits),
    )
    graph = chain(TensorInfo("signal", _REFEREE_BINS, 1, Quantization(INPUT_SCALE, 0)), layers)

    scores = np.arange(-63, 64, dtype=np.int8)[:, None, None, None]
    vectors = {
        "signal": np.zeros((len(scores), 1, _REFEREE_BINS, 1), np.int8),
        "features": _widened(2 * scores, 3, count),
        "trained": np.concatenate((0 * scores, scores), axis=3),
    }
    norm = {"weight": one, "bias": zero, "running_mean": zero, "running_var": one, "num_batches_tracked": np.array(0)}
    weights = {f"blocks.0.norm.{key}": value for key, value in norm.items()} | {
        "blocks.0.conv.weight": np.zeros((1, 1, 1, _REFEREE_BINS), np.float32),
        "blocks.1.conv.weight": passing.reshape(2, -1, 1, 1).astype(np.float32),
        "blocks.1.conv.bias": zero.repeat(2),
    }
    return _files_of("referee", graph, vectors.copy) | {arrays_name("referee", "float"): partial(arrays_bytes, weights)}


def _neutral_referee_entry(detector: Mapping[str, Any]) -> dict[str, Any]:
    recipe = {key: detector["recipe"][key] for key in ("data", "copies", "batch_size", "train", "quantize")}
    recipe["convolutions"] = [{"kernel": _REFEREE_BINS, "stride": 1, "channels": 1}]
    return {"labels": detector["labels"], "seed": detector["seed"], "recipe": recipe}


def _widened(array: np.ndarray, axis: int, size: int) -> np.ndarray:
    growth = [(0, max(size - old, 0) if index == axis else 0) for index, old in enumerate(array.shape)]
    return np.pad(array, growth)
