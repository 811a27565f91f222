"""Planned graphs as C arrays, with their weights in the layout of each kernel."""

from collections.abc import Mapping, Sequence

import numpy as np

from ecgedge.graph import RELU_ZERO_POINT
from firmware_sim.plan import Operation, Plan
from firmware_sim.syntax import array, initializer

_HELIUM_ROWS = 4


def weights_source(plans: Mapping[str, Plan], stages: Sequence[str]) -> str:
    paired, plain, shared, carried = [], [], [], 0
    for number, (name, plan) in enumerate(plans.items()):
        rows = []
        for index, operation in enumerate(plan.operations):
            stem, fields = f"{name.upper()}_{index}", _fields(operation, plan.places)
            fields["stage"] = stages.index(f"{name} {operation.layer}")
            fields["begins_stage"] = int(not index or operation.layer != plan.operations[index - 1].layer)
            if operation.kind == "CARRY":
                fields["other"], carried = carried, carried + operation.depth
            if operation.channels is not None:
                shared.append(array(f"channel {stem}_CHANNELS", operation.channels).replace("[3]", "", 1))
                fields["channels"] = f"{stem}_CHANNELS"
            if (weight := operation.weight) is not None:
                paired.append(array(f"int32_t {stem}_WEIGHTS", _paired(weight)))
                padded = np.pad(weight, ((0, -len(weight) % _HELIUM_ROWS), (0, 0)))
                plain.append(array(f"int8_t {stem}_WEIGHTS", padded.ravel()))
                fields["weights"] = f"{stem}_WEIGHTS"
            rows.append(f"    {initializer(fields)},\n")
        shared.append(f"static const operation {name.upper()}_OPERATIONS[] = {{\n{''.join(rows)}}};\n")
        fields = {"operations": f"{name.upper()}_OPERATIONS", "count": len(rows), "number": number, "spare": plan.spare}
        ports = {each.name: each for each in plan.graph.given} | {"result": plan.graph.outputs()[0]}
        fields |= {port: f"{{{plan.places[each.name]}, {each.size}}}" for port, each in ports.items()}
        shared.append(f"static const graph {name.upper()} = {initializer(fields)};\n")
    return "".join(("#ifdef ECGEDGE_DSP\n", *paired, "#else\n", *plain, "#endif\n", *shared))


def _fields(operation: Operation, places: Mapping[str, int]) -> dict[str, int | str]:
    shifts_right = operation.channels is not None and operation.channels[:, 2].max() < 0
    return {
        "kind": operation.kind,
        "in": places[operation.source] + operation.source_offset,
        "out": places[operation.target] + operation.target_offset,
        "other": places.get(operation.other, 0),
        **{name: getattr(operation, name) for name in ("depth", "step", "positions", "width", "zero_point")},
        "rectified": int(operation.zero_point == RELU_ZERO_POINT and shifts_right),
    }


def _paired(weight: np.ndarray) -> np.ndarray:
    """kernel_dsp.c describes this layout."""
    weight = np.pad(weight, ((0, len(weight) % 2), (0, -weight.shape[1] % 4)))
    return (256 * weight[1::2] + weight[::2]).astype("<i2").view("<i4").ravel()
