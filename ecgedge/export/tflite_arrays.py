"""The TFLite files as C arrays, with what TFLite Micro needs to know of them."""

from collections.abc import Mapping

import numpy as np

from ecgedge.graph import Graph
from ecgedge.graph.tflite import operators
from firmware_sim.syntax import braces, defines

_ADDERS = {
    "ADD": "AddAdd",
    "CONV_2D": "AddConv2D",
    "CONCATENATION": "AddConcatenation",
    "STRIDED_SLICE": "AddStridedSlice",
}
_INTERPRETER_BYTES, _OPERATOR_BYTES, _CHANNEL_BYTES = 2048, 320, 16


def arena_bytes(graph: Graph) -> int:
    """An upper bound: no tensor shares memory, and CMSIS-NN has its two widened columns."""
    states = graph.outputs()[1:]
    tensors = sum(each.size for each in (*graph.tensors().values(), *states, *states))
    channels = sum(len(layer.weight) for layer in graph.convolutions)
    columns = 4 * max(layer.weight[0].size for layer in graph.convolutions)
    records = _OPERATOR_BYTES * (len(graph.operators) + len(states) + 1) + _CHANNEL_BYTES * channels
    return -(-(tensors + columns + records + _INTERPRETER_BYTES) // 256) * 256


def tflite_files(graphs: Mapping[str, Graph], contents: Mapping[str, bytes]) -> dict[str, str]:
    used = sorted({name for graph in graphs.values() for name in operators(graph)})
    values: dict[str, int | str] = {
        "OPERATORS": len(used),
        "ADD_OPERATORS(resolver)": "(" + ", ".join(f"(resolver).{_ADDERS[name]}()" for name in used) + ")",
    }
    values |= {f"{name.upper()}_ARENA_BYTES": arena_bytes(graph) for name, graph in graphs.items()}
    arrays = {name: f"const unsigned char ecgedge_{name}_tflite[{len(content)}]" for name, content in contents.items()}
    header = (
        f"/* For TFLite Micro; the library does not use these. The operators are {', '.join(used)}. */\n",
        "#ifndef ECGEDGE_TFLITE_H\n#define ECGEDGE_TFLITE_H\n\n",
        defines(values, "ECGEDGE_TFLITE_"),
        '\n#ifdef __cplusplus\nextern "C" {\n#endif\n',
        *(f"extern {array};\n" for array in arrays.values()),
        "#ifdef __cplusplus\n}\n#endif\n#endif\n",
    )
    source = (
        '#include "ecgedge_tflite.h"\n\n#ifdef __GNUC__\n#define ALIGNED __attribute__((aligned(16)))\n',
        "#else\n#define ALIGNED _Alignas(16)\n#endif\n\n",
        *(f"ALIGNED {arrays[name]} = {braces(np.frombuffer(contents[name], np.uint8))};\n" for name in arrays),
    )
    return {"ecgedge_tflite.h": "".join(header), "ecgedge_tflite.c": "".join(source)}
