"""A bundle's int8 graphs as C arrays, in the layout of each kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from ecgedge.runtime.graph import Graph, Layer, Quantization
from ecgedge.runtime.reference import fixed_point
from firmware_sim.syntax import array

_HELIUM_ROWS = 4


def layer_names(graphs: Mapping[str, Graph]) -> list[str]:
    return [f"{name} {index}" for name, graph in graphs.items() for index in range(len(graph.layers))]


def largest_tensor(graphs: Mapping[str, Graph]) -> int:
    """In values, with what a streaming layer carries and what a dense one joins."""
    return max(
        max((length + layer.carried * graph.streaming) * layer.weight.shape[2], following * len(layer.weight))
        for graph in graphs.values()
        for layer, length, following in zip(graph.layers, graph.lengths(), graph.lengths()[1:], strict=False)
    )


def weights_source(graphs: Mapping[str, Graph], stages: Sequence[str]) -> str:
    paired, plain, shared = [], [], []
    for name, graph in graphs.items():
        rows = []
        for index, (layer, positions) in enumerate(zip(graph.layers, graph.lengths()[1:], strict=True)):
            stem, weight = f"{name.upper()}_{index}", layer.weight.reshape(len(layer.weight), -1).astype(np.int64)
            channels, inputs = _channels(layer, graph.entering(index)), layer.weight.shape[2]
            paired.append(array(f"int32_t {stem}_WEIGHTS", _paired(weight)))
            plain.append(
                array(f"int8_t {stem}_WEIGHTS", np.pad(weight, ((0, -len(weight) % _HELIUM_ROWS), (0, 0))).ravel())
            )
            shared.append(array(f"channel {stem}_CHANNELS", channels).replace("[3]", "", 1))
            fields = (
                *(
                    f"{stem}_WEIGHTS",
                    f"{stem}_CHANNELS",
                    weight.shape[1],
                    layer.stride * inputs,
                    positions,
                    len(weight),
                ),
                layer.carried * inputs * graph.streaming,
                graph.feature_count * graph.joins(index),
                layer.output.zero_point,
                int(layer.relu and channels[:, 2].max() < 0),
                stages.index(f"{name} {index}"),
            )
            rows.append(f"    {{{', '.join(map(str, fields))}}},\n")
        shared.append(f"static const layer {name.upper()}_LAYERS[] = {{\n{''.join(rows)}}};\n")
        shared.append(f"static const graph {name.upper()} = {{{name.upper()}_LAYERS, {len(rows)}}};\n")
    return "".join(("#ifdef ECGEDGE_DSP\n", *paired, "#else\n", *plain, "#endif\n", *shared))


def _channels(layer: Layer, entering: Quantization) -> np.ndarray:
    """Bias, multiplier and shift. A shift past 30 bits leaves nothing of any sum, and C could not make it."""
    multiplier, shift = fixed_point(layer, entering)
    bias = layer.bias - entering.zero_point * layer.weight.sum(axis=(1, 2), dtype=np.int64)
    return np.column_stack((bias, multiplier * (shift >= -30), shift.clip(-30, 30)))


def _paired(weight: np.ndarray) -> np.ndarray:
    """kernel_dsp.c describes this layout."""
    weight = np.pad(weight, ((0, len(weight) % 2), (0, -weight.shape[1] % 4)))
    return (256 * weight[1::2] + weight[::2]).astype("<i2").view("<i4").ravel()
