"""Assemble the C library for a bundle and a sensor."""

import re
from collections.abc import Mapping
from pathlib import Path

from ecgedge.bundles.bundle import Bundle
from ecgedge.errors import InputError
from ecgedge.graph import Graph
from firmware_sim import constants
from firmware_sim.plan import plans_of
from firmware_sim.sensor import Sensor
from firmware_sim.weights import weights_source

SOURCES = Path(__file__).parent / "library"
# One translation unit: everything but the four calls stays static, and the compiler sees it all.
PARTS = (
    *("hooks", "arithmetic"),
    *(f"graph/{name}" for name in ("logits", "rescale", "kernel_portable", "kernel_dsp", "kernel_helium", "operators")),
    *(f"signal/{name}" for name in ("filters", "level", "gaps", "states")),
    *(f"beats/{name}" for name in ("candidates", "referee", "segments", "detector", "templates", "features")),
    *(f"summary/{name}" for name in ("streaks", "notices", "pauses", "ventricular", "watch", "spells", "overall")),
    *("beats/labelling", "beats/classifier"),
    *(f"rhythm/{name}" for name in ("seconds", "trunk", "beat_statistics", "sequence", "pools", "head", "windows")),
    *("engine", "pipeline"),
)
_NOTE = "/* Written by `ecgedge export`. To change it, export again. It is not a medical device. */\n"


def library_files(bundle: Bundle, graphs: Mapping[str, Graph], sensor: Sensor) -> dict[str, str]:
    """By file name, under the default prefix."""
    plans = plans_of(graphs)
    values, state = constants.stage_constants(bundle, plans, graphs, sensor), source("state.h")
    code = [f"/* ---- {part}.c ---- */\n\n{source(f'{part}.c')}" for part in PARTS]
    header = (
        "#ifndef ECGEDGE_H\n#define ECGEDGE_H\n\n#include <stddef.h>\n#include <stdint.h>\n",
        '#ifdef __cplusplus\nextern "C" {\n#endif\n',
        constants.public_constants(bundle, graphs, sensor),
        source("api.h"),
        "/* The sizes of a state. */\n" + constants.used_in(state, values, "ECGEDGE_"),
        state,
        "#ifdef __cplusplus\n}\n#endif\n#endif\n",
    )
    model = (
        constants.used_in("".join(code), values),
        constants.tables(bundle, sensor),
        source("graph/graph.h"),
        weights_source(plans, constants.stage_names(graphs)),
    )
    code.insert(0, '#include "ecgedge.h"\n#include "ecgedge_model.h"\n')
    files = {"ecgedge.h": header, "ecgedge_model.h": model, "ecgedge.c": code}
    return {name: "\n".join((_NOTE, *parts)) for name, parts in files.items()}


def with_prefix(files: Mapping[str, str], prefix: str) -> dict[str, str]:
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,23}", prefix) or prefix in (
        "main",
        "stdint",
        "stddef",
        "stdio",
        "arm_mve",
        "arm_acle",
    ):
        raise InputError(
            f"--prefix {prefix!r} cannot name C symbols and files. Use up to 24 small letters, digits and _, "
            "beginning with a letter."
        )

    def renamed(text: str) -> str:
        return re.sub(
            r"(?<!`)\b(ecgedge|ECGEDGE)", lambda match: prefix if match[0].islower() else prefix.upper(), text
        )

    return {renamed(name): renamed(text) for name, text in files.items()}


def source(name: str) -> str:
    return (SOURCES / name).read_text(encoding="utf-8")
