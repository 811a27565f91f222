"""The stream's own constants and a bundle's labels, as C. The C sources have only the formulas."""

from collections.abc import Mapping
from dataclasses import dataclass
from fractions import Fraction
from math import frexp, isfinite

import numpy as np

from ecgedge import labels
from ecgedge.errors import InputError
from ecgedge.limits import checked_rate_hz
from ecgedge.runtime.bundle import Bundle
from ecgedge.runtime.graph import LOGIT_SCALE, Graph, sigmoid
from ecgedge.stream import (
    candidates,
    condition,
    decide,
    describe,
    frontend,
    gaps,
    referee,
    scaling,
    segment,
    statistics,
    timeline,
    verdict,
    windows,
)
from firmware_sim import syntax
from firmware_sim.weights import largest_tensor, layer_names

UV_PER_COUNT_RANGE = (0.001, 1000)
_FILTER_BITS, _FINE = 28, 256
_STAGES = (
    "conditioning",
    "candidates",
    "detector input",
    "referee input",
    "segmentation",
    "classifier input",
    "beat statistics",
    "windows",
)
# Those that the C calls what Python does.
_SHARED = {
    candidates: "SETTLING",
    condition: "RATE_HZ LIMIT_UV",
    decide: "AF_MARGIN",
    describe: "LOG_UNIT RESTING RESTING_INTERVAL WAIT RECENT_BEATS USUAL_BEATS LONGEST_RUN P_FIRST P_STOP P_LAG",
    frontend: "NEXT_BEAT_WAIT REFRACTORY CANDIDATE_CONTEXT DELAY",
    gaps: "MISSING_RUN ABRUPT_RUN CONSTANT_RUN EDGE MARGIN OVERLOAD_LEVELS",
    labels: "SLOW_BPM FAST_BPM",
    referee: "DOUBT MEMORY HEAVIEST_ANCHOR BINS BINS_PER_INTERVAL REACH",
    scaling: "LEVEL_FLOOR_UV STEPS_PER_LEVEL COMPAND_LIMIT GAIN_ONE ARTEFACT_UV ARTEFACT_RATIO",
    segment: "SUBSAMPLES LONGEST_INTERVAL SUSPECT_INTERVAL SEARCH",
    statistics: "SURE_SCORE SURE_MARGIN REGULAR_CHANGE P_POINTS",
    timeline: "SHORTEST_AF_S LONGEST_BREAK_S",
    verdict: "FEWEST_READABLE_WINDOWS",
    windows: "HOP_S FIRST_S SHORTEST_S WHOLE_S",
}


@dataclass(frozen=True)
class Sensor:
    rate_hz: float
    uv_per_count: float

    def __post_init__(self) -> None:
        checked_rate_hz(self.rate_hz)
        lowest, highest = UV_PER_COUNT_RANGE
        if not (isfinite(self.uv_per_count) and lowest <= abs(self.uv_per_count) <= highest):
            raise InputError(f"--uv-per-count must be from {lowest} to {highest}, not {self.uv_per_count}.")


def stage_names(graphs: Mapping[str, Graph]) -> list[str]:
    return [*_STAGES, *layer_names(graphs)]


def public_constants(bundle: Bundle, graphs: Mapping[str, Graph], sensor: Sensor) -> str:
    entries, stages = bundle.manifest.models, stage_names(graphs)
    lists = {
        "BEAT": entries["classifier"].labels,
        "RHYTHM": entries["window"].labels,
        "FINDING": [finding.name for finding in entries["window"].assessed.values()],
    }
    values: dict[str, int | str] = {
        "SENSOR_RATE_MILLIHERTZ": round(1000 * sensor.rate_hz),
        "SENSOR_NANOVOLTS_PER_COUNT": f"({round(1000 * sensor.uv_per_count)})",
    }
    for kind, codes in lists.items():
        values |= {f"{kind}_{name}": index for index, name in enumerate(syntax.identifiers(codes))}
        values |= {f"{kind}S": len(codes), f"{kind}_NAMES": syntax.strings(codes)}
    return syntax.defines(values | {"STAGES": len(stages), "STAGE_NAMES": syntax.strings(stages)}, "ECGEDGE_")


def state_sizes(graphs: Mapping[str, Graph], sensor: Sensor) -> str:
    length, trunk = segment.BEFORE + segment.AFTER, graphs["trunk"]
    # Scratch memory also holds the five shapes of a beat, and the referee's wave. Kernels read up to 3 values over.
    tensor = max(largest_tensor(graphs), 5 * length, 2 * frontend.CANDIDATE_CONTEXT) + 3
    sizes = {
        "LOWPASS_SECTIONS": len(condition.lowpass(sensor.rate_hz)[0]),
        "RING": _power_of_two(frontend.DELAY + length),
        "SCORES": _power_of_two(2 * frontend.REFRACTORY),
        "LEVELS": _power_of_two(frontend.DELAY // condition.RATE_HZ + 2),
        "LEVEL_SECONDS": scaling.LEVEL_SECONDS,
        "AVERAGE": round(candidates.NEUROKIT_OPTIONS["avgwindow"] * condition.RATE_HZ),
        "QRS_HALF": referee.QRS_HALF,
        "ANCHORS": referee.ANCHORS,
        "POLARITY_BEATS": segment.POLARITY_BEATS,
        "WAITING": frontend.NEXT_BEAT_WAIT // frontend.REFRACTORY + 2,
        "BEAT_LENGTH": length,
        "LONG_BEATS": describe.LONG_BEATS,
        "GROUP": describe.GROUP,
        "GROUPS": describe.GROUPS,
        "MEAN_BEAT_POINTS": len(statistics.MEAN_BEAT),
        "STATISTICS": len(statistics.STATISTICS) + len(statistics.MEAN_STATISTICS),
        "HOPS": windows.WINDOW_S // windows.HOP_S,
        "COLUMNS": trunk.outputs()[0].channels,
        "CARRIED": sum(state.size for state in trunk.initial_state()),
        "TENSOR": tensor + tensor % 2,
    }
    return syntax.defines(sizes, "ECGEDGE_")


def private_constants(bundle: Bundle, graphs: Mapping[str, Graph], sensor: Sensor) -> str:
    steep = Fraction(str(candidates.NEUROKIT_OPTIONS["gradthreshweight"]))
    subsample_us = Fraction(10**6, condition.RATE_HZ * segment.SUBSAMPLES)
    values: dict[str, int | str] = {
        name: int(getattr(module, name)) for module, names in _SHARED.items() for name in names.split()
    }
    values |= {f"STAGE_{name}": index for index, name in enumerate(syntax.identifiers(_STAGES))}
    values |= {name.upper(): statistics.STATISTICS.index(name) for name in ("change", "is_s", "is_v", "unsure")}
    values |= {
        "HAS_REFEREE": int("referee" in graphs),
        "WARMUP_S": graphs["trunk"].warmup_steps,
        "SMOOTH": round(candidates.NEUROKIT_OPTIONS["smoothwindow"] * condition.RATE_HZ),
        "STEEP_NUMERATOR": steep.numerator,
        "STEEP_DENOMINATOR": steep.denominator,
        "SUBSAMPLE_US_NUMERATOR": subsample_us.numerator,
        "SUBSAMPLE_US_DENOMINATOR": subsample_us.denominator,
        "SUBSAMPLE_BITS": segment.SUBSAMPLES.bit_length() - 1,
        "OVERLOAD_LOWEST_UV": gaps.OVERLOAD_RANGE_UV[0],
        "OVERLOAD_HIGHEST_UV": gaps.OVERLOAD_RANGE_UV[1],
        "CANDIDATE_BEFORE": candidates.BEFORE,
        "CANDIDATE_AFTER": candidates.AFTER,
        "BEAT_BEFORE": segment.BEFORE,
        "BEAT_CHANNELS": len(describe.CHANNELS),
        "QRS_FIRST": describe.QRS.start,
        "QRS_STOP": describe.QRS.stop,
        "REFEREE_FEATURES": len(referee.FEATURES),
        "CLASSIFIER_FEATURES": len(describe.FEATURES),
        "HEAD_FEATURES": statistics.FEATURE_COUNT,
        "MAXIMA": len(statistics.STATISTICS),
    }
    tables = (
        syntax.array("int8_t COMPAND_TABLE", scaling.COMPAND_TABLE[scaling.COMPAND_LIMIT :]),
        syntax.array("int16_t LOG_TABLE", describe.LOG_TABLE),
        syntax.array("uint32_t EXP_TABLE", np.rint(2**18 * np.exp(-LOGIT_SCALE * np.arange(256))).astype(int)),
        syntax.array("uint8_t MEAN_BEAT", statistics.MEAN_BEAT),
    )
    return "".join((syntax.defines(values), _sensor_constants(sensor), *tables, _findings(bundle)))


def _sensor_constants(sensor: Sensor) -> str:
    sections, delay_s = condition.lowpass(sensor.rate_hz)
    count_bits = 24 - frexp(sensor.uv_per_count * _FINE)[1]
    values = {
        "FILTER_BITS": _FILTER_BITS,
        "COUNT_BITS": count_bits,
        "COUNT_MULTIPLIER": round(sensor.uv_per_count * _FINE * 2**count_bits),
        "RESAMPLING_STEP": round(sensor.rate_hz / condition.RATE_HZ * 2**32),
        "DELAY_US": round(1e6 * delay_s),
    }
    # Each section gets a gain of one, so that none of them wastes the range.
    lowpass = [_section(row[:3] * row[3:].sum() / row[:3].sum(), row[3:]) for row in sections]
    for row in lowpass:
        row[1] += 2**_FILTER_BITS - row.sum()
    highpasses = {"ECG": _section(*condition.ECG_HIGHPASS), "QRS": _section(*condition.QRS_HIGHPASS)}
    for row in highpasses.values():
        row[1] -= row[:3].sum()  # or an offset would leak through
    filters = (syntax.array(f"int32_t {name}_HIGHPASS", row) for name, row in highpasses.items())
    return "".join((syntax.defines(values), syntax.array("int32_t LOWPASS", lowpass), *filters))


def _section(numerator: np.ndarray, denominator: np.ndarray) -> np.ndarray:
    numerator, denominator = (np.pad(each, (0, 3 - len(each))) for each in (numerator, denominator))
    return np.rint(np.append(numerator, -denominator[1:]) * 2**_FILTER_BITS).astype(np.int64)


def _findings(bundle: Bundle) -> str:
    chances = sigmoid(np.arange(-128, 128)).round(4)
    rows = [
        (output, chances.searchsorted(finding.threshold or 1, "right") - 128, labels.finding(finding.name).of_rhythm)
        for output, finding in bundle.manifest.models["window"].assessed.items()
    ]
    values = syntax.braces(np.array([*rows, (0, 0, 0)], int))
    return f"static const struct {{ int16_t output, flagged_from, of_rhythm; }} FINDINGS[] = {values};\n"


def _power_of_two(least: int) -> int:
    return 1 << (least - 1).bit_length()
