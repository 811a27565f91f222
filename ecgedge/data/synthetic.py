"""A synthetic Lead I ECG, for examples and test vectors. It is no one's heart."""

from collections.abc import Mapping

import numpy as np

from ecgedge.data.record import Record

# Each wave is a Gaussian: seconds from the R peak, width in seconds, height in millivolts.
_P = ((-0.16, 0.022, 0.09),)
_EARLY_P = ((-0.13, 0.018, -0.06),)
_QRS = ((-0.028, 0.008, -0.06), (0.0, 0.011, 0.8), (0.028, 0.009, -0.16))
_T = ((0.24, 0.055, 0.12), (0.28, 0.035, 0.12))
_WIDE = ((0.0, 0.028, -1.1), (0.06, 0.03, -0.4), (0.28, 0.07, 0.45))


def synthetic_ecg(
    duration_s: float,
    rate_hz: float,
    *,
    heart_rate_bpm: float = 72,
    ectopics: Mapping[int, str] | None = None,
    af: bool = False,
    seed: int = 0,
) -> Record:
    """`ectopics` maps a beat's number to "S" or "V"."""
    rng = np.random.default_rng(seed)
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    lead_mv = 0.04 * np.sin(2 * np.pi * 0.23 * times_s + 1) + rng.normal(0, 0.008, len(times_s))
    if af:
        lead_mv += 0.02 * np.sin(2 * np.pi * 6.2 * times_s + 3 * np.sin(2.1 * times_s) + 2 * np.sin(4.7 * times_s))
    period_s = 60 / heart_rate_bpm
    squeeze = min(np.sqrt(period_s / 0.83), 1.1)
    beats_s: list[float] = []
    labels: list[str] = []
    sinus_s = 0.6
    while sinus_s < duration_s - 0.3:
        label = (ectopics or {}).get(len(beats_s), "N")
        beat_s = sinus_s if label == "N" else sinus_s - 0.36 * period_s
        slow = _T + (() if af else _EARLY_P if label == "S" else _P)
        waves = _WIDE if label == "V" else _QRS + tuple((at * squeeze, w * squeeze, h) for at, w, h in slow)
        near = slice(max(int((beat_s - 0.4) * rate_hz), 0), int((beat_s + 0.7) * rate_hz))
        for offset_s, width_s, height_mv in waves:
            lead_mv[near] += height_mv * np.exp(-0.5 * ((times_s[near] - beat_s - offset_s) / width_s) ** 2)
        beats_s.append(beat_s)
        labels.append(label)
        swing = rng.uniform(-0.35, 0.35) if af else 0.025 * np.sin(1.5 * beat_s) + rng.normal(0, 0.006)
        # An atrial beat resets the sinus node; a ventricular one does not.
        sinus_s = (beat_s + 0.1 * period_s if label == "S" else sinus_s) + period_s * (1 + swing)
    return Record(
        "synthetic",
        lead_mv[None].astype(np.float32),
        rate_hz,
        beat_times_s=np.array(beats_s),
        beat_labels=np.array(labels),
    )
