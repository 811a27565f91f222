"""The stages' constants and a bundle's labels, as C. The C sources have only the formulas.

Every whole-number constant of a Python stage is there for the C under the same name.
"""

import re
from collections.abc import Mapping, Sequence
from fractions import Fraction

import numpy as np

from ecgedge import labels
from ecgedge.bundles.bundle import Bundle
from ecgedge.graph import LOGIT_SCALE, Graph, reference, sigmoid
from ecgedge.stream import arithmetic
from ecgedge.stream.arithmetic import RATE_HZ, SUBSAMPLES
from ecgedge.stream.beats import candidates, detector, features, labelling, referee, segments, templates
from ecgedge.stream.rhythm import beat_statistics, head, sequence, sequence_input, windows
from ecgedge.stream.rhythm.beat_statistics import MAXIMA, MEAN_BEAT, YES, YES_OR_NO, Statistics
from ecgedge.stream.signal import filters, frontend, gaps, level, states
from ecgedge.stream.summary import notices, overall, pauses, spells, streaks, ventricular, watch
from firmware_sim import syntax
from firmware_sim.plan import Plan
from firmware_sim.sensor import Sensor, filter_coefficients, sensor_constants

_MODULES = (
    *(labels, reference, arithmetic, filters, level, gaps, frontend, states),
    *(candidates, detector, referee, segments, templates, features, labelling),
    *(beat_statistics, sequence_input, sequence, head, windows),
    *(streaks, notices, pauses, ventricular, watch, spells, overall),
)
_STAGES = (
    "conditioning",
    "states",
    "candidates",
    "detector input",
    "referee input",
    "segmentation",
    "classifier input",
    "beat statistics",
    "sequence input",
    "windows",
)
_STATISTIC_UNITS = np.array([YES if name in YES_OR_NO else 1 for name in Statistics._fields])
_POINT_OFFSET = 2 * 127  # makes a difference of two samples positive
_LOG_OCTAVE = np.split(arithmetic.LOG_TABLE, 2)[1]  # each lower one has every other value of the next
_EXP_BITS = 47  # so many that a probability rounds as it does in floating point


def stage_names(graphs: Mapping[str, Graph]) -> list[str]:
    layers = [f"{name} {index}" for name, graph in graphs.items() for index in range(len(graph.convolutions))]
    return [*_STAGES, *layers]


def public_constants(bundle: Bundle, graphs: Mapping[str, Graph], sensor: Sensor) -> str:
    stages = stage_names(graphs)
    kinds: dict[str, Sequence[labels.Label]] = {
        "BEAT": list(labels.BEATS.values()),
        "RHYTHM": list(labels.RHYTHMS.values()),
        "EPISODE": list(labels.EPISODES.values()),
        "FINDING": [labels.finding(each.name) for each in bundle.manifest.models["window"].assessed.values()],
    }
    values: dict[str, int | str] = {
        "SENSOR_RATE_MILLIHERTZ": round(1000 * sensor.rate_hz),
        "SENSOR_NANOVOLTS_PER_COUNT": round(1000 * sensor.uv_per_count),
    }
    values |= {f"ATTENTION_{each.name}": each.value for each in labels.Attention}
    values |= {f"SPELL_{name}": index for index, name in enumerate(syntax.identifiers(labels.SPELL_CODES))}
    values |= {"SPELLS": len(labels.SPELL_CODES), "SPELL_NAMES": syntax.strings(labels.SPELL_CODES)}
    for kind, listed in kinds.items():
        codes = [label.code for label in listed]
        values |= {f"{kind}_{name}": index for index, name in enumerate(syntax.identifiers(codes))}
        values |= {
            f"{kind}S": len(codes),
            f"{kind}_NAMES": syntax.strings(codes),
            f"WORDS_OF_{kind}S": syntax.strings(label.words for label in listed),
            f"COLOURS_OF_{kind}S": syntax.numbers(f"0x{label.colour[1:]}" for label in listed),
            f"ATTENTION_OF_{kind}S": syntax.numbers(label.attention.value for label in listed),
        }
    return syntax.defines(values | {"STAGES": len(stages), "STAGE_NAMES": syntax.strings(stages)}, "ECGEDGE_")


def stage_constants(
    bundle: Bundle, plans: Mapping[str, Plan], graphs: Mapping[str, Graph], sensor: Sensor
) -> dict[str, int]:
    values = {
        name: value
        for module in _MODULES
        for name, value in vars(module).items()
        if re.fullmatch("[A-Z][A-Z0-9_]*", name) and type(value) is int
    }
    operations = [operation for plan in plans.values() for operation in plan.operations]
    options = candidates.NEUROKIT_OPTIONS
    steep, subsample_us = Fraction(str(options["gradthreshweight"])), Fraction(10**6, RATE_HZ * SUBSAMPLES)
    bits = _field_bits()
    values |= {f"STAGE_{name}": index for index, name in enumerate(syntax.identifiers(_STAGES))}
    values |= {f"STATISTIC_{name.upper()}": index for index, name in enumerate(Statistics._fields)}
    values |= {f"USES_{kind}": int(any(each.kind == kind for each in operations)) for kind in ("ADD", "COPY")}
    values |= {
        "CANDIDATE": 2 * gaps.UNREAD,  # the next flag
        "CLASSES": len(labels.CLASS_CODES),
        "SMOOTH": round(options["smoothwindow"] * RATE_HZ),
        "AVERAGE": round(options["avgwindow"] * RATE_HZ),
        "STEEP_NUMERATOR": steep.numerator,
        "STEEP_DENOMINATOR": steep.denominator,
        "SUBSAMPLE_US_NUMERATOR": subsample_us.numerator,
        "SUBSAMPLE_US_DENOMINATOR": subsample_us.denominator,
        "SUBSAMPLE_BITS": SUBSAMPLES.bit_length() - 1,
        "WARMUP_S": graphs["trunk"].warmup_steps,
        "SINUS_OUTPUT": head.sinus_output(bundle.manifest.models["window"]),
        "LOG_OCTAVE_START": int(_LOG_OCTAVE[0]),
        "POINT_OFFSET": _POINT_OFFSET,
        "FIELD_USABLE": len(bits) - 1 - MAXIMA - 1,
        "FIELD_MAXIMA": len(bits) - 1 - MAXIMA,
        # Sizes of the state.
        "RING": _power_of_two(frontend.DELAY + segments.BEAT_LENGTH),
        "SCORES": _power_of_two(2 * frontend.REFRACTORY),
        "LEVELS": _power_of_two(frontend.DELAY // RATE_HZ + 2),
        "WAITING": frontend.NEXT_BEAT_WAIT // frontend.REFRACTORY + 2,
        "TOTALS_BYTES": -(-int(bits[-1]) // 8),
        "COLUMNS": graphs["trunk"].outputs()[0].channels,
        "CARRIED": max(sum(each.depth for each in operations if each.kind == "CARRY"), 1),
        "SCRATCH": max(plan.size for plan in plans.values()),
    }
    return values | sensor_constants(sensor)


def used_in(code: str, values: Mapping[str, int], prefix: str = "") -> str:
    """The definitions of those values that `code` names."""
    words = set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)))
    return syntax.defines({name: value for name, value in values.items() if prefix + name in words}, prefix)


def tables(bundle: Bundle, sensor: Sensor) -> str:
    odds = np.rint(2**_EXP_BITS * np.exp(-LOGIT_SCALE * np.arange(256))).astype(np.int64)
    parts = (
        syntax.named_values("referee_features", referee.RefereeFeatures._fields),
        syntax.named_values("beat_features", features.BeatFeatures._fields),
        syntax.named_values("sequence_features", sequence_input.SequenceFeatures._fields),
        syntax.named_values("statistics", Statistics._fields),
        *(syntax.array(f"int32_t {name}", values) for name, values in filter_coefficients(sensor).items()),
        syntax.array("int8_t COMPAND_TABLE", level.COMPAND_TABLE),
        syntax.array("uint8_t LOG_OCTAVE", _LOG_OCTAVE - _LOG_OCTAVE[0]),
        syntax.array("uint64_t EXP_TABLE", odds),
        syntax.array("uint8_t MEAN_BEAT", MEAN_BEAT),
        syntax.array("uint8_t STATISTIC_UNITS", _STATISTIC_UNITS),
        syntax.array("uint16_t FIELD_BITS", _field_bits()),
        _findings(bundle),
    )
    return "".join(parts)


def _field_bits() -> np.ndarray:
    """Where each of a second's totals begins, and the last one ends: a beat's row, `usable`, and the maxima."""
    beats, statistics = windows.BEATS_A_SECOND, (YES // _STATISTIC_UNITS).tolist()
    intervals = (segments.LONGEST_INTERVAL + 2 * RATE_HZ) * SUBSAMPLES
    sums = [
        *(beats * each for each in statistics),
        beats,
        beats,
        intervals,
        *[beats * 2 * _POINT_OFFSET] * len(MEAN_BEAT),
    ]
    maxima = [each * (each > 1) for each in statistics[:MAXIMA]]  # that of a yes or no follows from its sum
    return np.cumsum([0, *(largest.bit_length() for largest in (*sums, 1, *maxima))])


def _findings(bundle: Bundle) -> str:
    chances = sigmoid(np.arange(-128, 128)).round(4)
    rows = [
        (output, chances.searchsorted(each.threshold or 1, "right") - 128, labels.finding(each.name).of_rhythm)
        for output, each in bundle.manifest.models["window"].assessed.items()
    ]
    values = syntax.braces(np.array([*rows, (0, 0, 0)], int))
    return f"static const struct {{ int16_t output, flagged_from, of_rhythm; }} FINDINGS[] = {values};\n"


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
