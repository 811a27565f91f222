"""The pipeline's constants as plain data, for manifests. export/pipeline.md gives the arithmetic."""

from typing import Any

from ecgedge.labels import FINDINGS
from ecgedge.runtime.graph import LOGIT_SCALE
from ecgedge.stream import (
    candidates,
    condition,
    describe,
    frontend,
    gaps,
    referee,
    scaling,
    segment,
    statistics,
    timeline,
    windows,
)


def pipeline_spec() -> dict[str, Any]:
    """Lengths without a unit are in samples at `rate_hz`."""
    return {
        "rate_hz": condition.RATE_HZ,
        "filters": {
            "lowpass": {
                "kind": "chebyshev2, at the input rate",
                "order": condition.LOWPASS_ORDER,
                "stop_hz": condition.MAINS_STOP_HZ,
                "stop_db": condition.LOWPASS_STOP_DB,
            },
            "resampling": "linear interpolation",
            "ecg_highpass": dict(zip("ba", (each.tolist() for each in condition.ECG_HIGHPASS), strict=True)),
            "qrs_highpass": dict(zip("ba", (each.tolist() for each in condition.QRS_HIGHPASS), strict=True)),
            "limit_uv": condition.LIMIT_UV,
        },
        "level": {
            "seconds": scaling.LEVEL_SECONDS,
            "floor_uv": scaling.LEVEL_FLOOR_UV,
            "steps": scaling.STEPS_PER_LEVEL,
        },
        "gap_margin": gaps.MARGIN,
        "candidates": {
            "neurokit2": candidates.NEUROKIT_OPTIONS,
            "before": candidates.BEFORE,
            "after": candidates.AFTER,
        },
        "referee": {
            "doubt": referee.DOUBT,
            "memory": referee.MEMORY,
            "anchors": referee.ANCHORS,
            "features": referee.FEATURES,
        },
        "beats": {
            "refractory": frontend.REFRACTORY,
            "next_beat_wait": frontend.NEXT_BEAT_WAIT,
            "subsamples": segment.SUBSAMPLES,
            "before": segment.BEFORE,
            "after": segment.AFTER,
            "channels": describe.CHANNELS,
            "features": describe.FEATURES,
        },
        "windows": {
            "length_s": windows.WINDOW_S,
            "hop_s": windows.HOP_S,
            "first_s": windows.FIRST_S,
            "shortest_s": windows.SHORTEST_S,
            "whole_s": windows.WHOLE_S,
            "shortest_af_s": timeline.SHORTEST_AF_S,
            "beat_statistics": statistics.STATISTICS,
            "mean_only_statistics": statistics.MEAN_STATISTICS,
            "mean_beat": statistics.MEAN_BEAT,
        },
        "decision": {
            "rule": "the largest logit; the first label wins a tie",
            "logit_scale": LOGIT_SCALE,
            "rhythm_findings": [code for code, label in FINDINGS.items() if label.of_rhythm],
        },
    }


def lookup_tables() -> dict[str, Any]:
    return {
        "compand": {"first_index": -scaling.COMPAND_LIMIT, "values": scaling.COMPAND_TABLE.tolist()},
        "log_interval": {"first_index": 0, "values": describe.LOG_TABLE.tolist()},
    }
