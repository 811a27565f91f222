"""What the stages give each model, and their constants as plain data. A bundle records these, and is held to them."""

from typing import Any, NamedTuple

import numpy as np

from ecgedge.graph import LOGIT_SCALE
from ecgedge.labels import CLASS_CODES, RHYTHM_CODES, SPELL_CODES, STATE_CODES
from ecgedge.stream import arithmetic
from ecgedge.stream.beats import candidates, detector, features, referee, segments
from ecgedge.stream.rhythm import beat_statistics, head, pools, sequence_input, windows
from ecgedge.stream.rhythm.sequence_input import LAG_BEATS, SEQUENCE_FEATURES, STRIP_LENGTH
from ecgedge.stream.signal import filters, frontend, gaps, level, states
from ecgedge.stream.summary import spells


class Shape(NamedTuple):
    """What the stream gives a model, and what it wants back."""

    length: int
    channels: int
    feature_count: int
    labels: tuple[str, ...]
    pooled: bool = False
    streams: bool = False  # it gives logits for each `length` samples of a long signal
    lag: int = 0  # each of those is a beat, and its logits are of the beat this many before


SHAPES = {
    "detector": Shape(detector.CANDIDATE_BEFORE + detector.CANDIDATE_AFTER, 1, 0, ("noise", "beat")),
    "referee": Shape(referee.BINS, 1, len(referee.RefereeFeatures._fields), ("noise", "beat")),
    "classifier": Shape(segments.BEAT_LENGTH, len(features.CHANNELS), len(features.BeatFeatures._fields), CLASS_CODES),
    "sentinel": Shape(arithmetic.RATE_HZ, 1, 0, STATE_CODES, streams=True),
    "sequence": Shape(STRIP_LENGTH, 1, SEQUENCE_FEATURES, SPELL_CODES, streams=True, lag=LAG_BEATS),
    "window": Shape(arithmetic.RATE_HZ, 1, pools.HEAD_FEATURES, RHYTHM_CODES, pooled=True),
}


def pipeline_spec() -> dict[str, Any]:
    """As JSON holds it. Lengths without a unit are in samples at `rate_hz`."""
    statistics = list(beat_statistics.Statistics._fields)
    return {
        "rate_hz": arithmetic.RATE_HZ,
        "filters": {
            "lowpass": {
                "kind": "chebyshev2, at the input rate",
                "order": filters.LOWPASS_ORDER,
                "stop_hz": filters.MAINS_STOP_HZ,
                "stop_db": filters.LOWPASS_STOP_DB,
            },
            "resampling": "linear interpolation",
            "ecg_highpass": dict(zip("ba", (each.tolist() for each in filters.ECG_HIGHPASS), strict=True)),
            "qrs_highpass": dict(zip("ba", (each.tolist() for each in filters.QRS_HIGHPASS), strict=True)),
            "limit_uv": filters.LIMIT_UV,
        },
        "level": {"seconds": level.LEVEL_SECONDS, "floor_uv": level.LEVEL_FLOOR_UV, "steps": level.STEPS_PER_LEVEL},
        "sentinel": {
            "floor_uv": states.SENTINEL_FLOOR_UV,
            "peak_levels": states.SENTINEL_PEAK_LEVELS,
            "look_ahead_s": 1,
        },
        "gap_margin": gaps.MARGIN,
        "candidates": {
            "neurokit2": candidates.NEUROKIT_OPTIONS,
            "before": detector.CANDIDATE_BEFORE,
            "after": detector.CANDIDATE_AFTER,
        },
        "referee": {
            "doubt": referee.DOUBT,
            "memory": referee.MEMORY,
            "anchors": referee.ANCHORS,
            "features": list(referee.RefereeFeatures._fields),
        },
        "beats": {
            "refractory": frontend.REFRACTORY,
            "next_beat_wait": frontend.NEXT_BEAT_WAIT,
            "subsamples": arithmetic.SUBSAMPLES,
            "before": segments.BEAT_BEFORE,
            "after": segments.BEAT_AFTER,
            "channels": list(features.CHANNELS),
            "features": list(features.BeatFeatures._fields),
        },
        "sequence": {
            "lag_beats": LAG_BEATS,
            "before": sequence_input.STRIP_BEFORE,
            "length": STRIP_LENGTH,
            "gain": sequence_input.STRIP_GAIN,
            "own_features": list(sequence_input.SequenceFeatures._fields),
        },
        "windows": {
            "length_s": windows.WINDOW_S,
            "hop_s": windows.HOP_S,
            "first_s": windows.FIRST_S,
            "shortest_s": head.SHORTEST_S,
            "whole_s": windows.WHOLE_S,
            "shortest_af_s": spells.SHORTEST_AF_S,
            "beat_statistics": statistics[: beat_statistics.MAXIMA],
            "mean_only_statistics": statistics[beat_statistics.MAXIMA :],
            "mean_beat": beat_statistics.MEAN_BEAT.tolist(),
        },
        "decision": {"rule": "the largest logit; the first label wins a tie", "logit_scale": LOGIT_SCALE},
    }


def lookup_tables() -> dict[str, Any]:
    compand = np.concatenate((-level.COMPAND_TABLE[:0:-1], level.COMPAND_TABLE))
    return {
        "compand": {"first_index": -level.COMPAND_LIMIT, "values": compand.tolist()},
        "log_interval": {"first_index": 0, "values": arithmetic.LOG_TABLE.tolist()},
    }
