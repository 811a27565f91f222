"""Assemble the C library for a bundle and a sensor."""

import re
from collections.abc import Mapping
from pathlib import Path

from ecgedge.errors import InputError
from ecgedge.runtime.bundle import Bundle
from ecgedge.runtime.graph import Graph
from firmware_sim import constants
from firmware_sim.constants import Sensor
from firmware_sim.weights import weights_source

SOURCES = Path(__file__).parent / "library"
# One translation unit: everything but the four calls stays static, and the compiler sees it all.
_PARTS = (
    *("common", "requantize", "kernel_portable", "kernel_dsp", "kernel_helium", "network"),
    *("level", "gaps", "candidates", "referee", "segment", "detect", "describe", "pool", "classify"),
    *("decide", "verdict", "windows", "condition", "stream"),
)
_NOTE = "/* Written by `ecgedge export`. To change it, export again. It is not a medical device. */\n"


def library_files(bundle: Bundle, graphs: Mapping[str, Graph], sensor: Sensor) -> dict[str, str]:
    """By file name, under the default prefix."""
    header = (
        "#ifndef ECGEDGE_H\n#define ECGEDGE_H\n\n#include <stddef.h>\n#include <stdint.h>\n",
        '#ifdef __cplusplus\nextern "C" {\n#endif\n',
        constants.public_constants(bundle, graphs, sensor),
        source("api.h"),
        "/* The sizes of a state. */\n" + constants.state_sizes(graphs, sensor),
        source("state.h"),
        "#ifdef __cplusplus\n}\n#endif\n#endif\n",
    )
    model = (
        constants.private_constants(bundle, graphs, sensor),
        source("layer.h"),
        weights_source(graphs, constants.stage_names(graphs)),
    )
    code = ('#include "ecgedge.h"\n#include "ecgedge_model.h"\n', *(source(f"{part}.c") for part in _PARTS))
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
