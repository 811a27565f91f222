"""The noise stress test: recorded noise added to an annotated record at a stated signal-to-noise ratio."""

from dataclasses import replace

import numpy as np
from scipy.stats import trim_mean

from ecgedge.data.record import Record

SNR_DB = 6
NOISE = "em"  # electrode motion: the kind that looks most like beats
_MEASURED_BEATS, _QRS_HALF_S, _TRIMMED = 300, 0.05, 0.05


def with_noise(record: Record, noise: Record) -> Record:
    """Powers are as in WFDB's `nst`: the QRS peak to peak squared over 8, and the noise's RMS within seconds."""
    assert record.beat_times_s is not None
    lead_mv, track = record.leads_mv[0], noise.leads_mv[0]
    beats = np.rint(record.beat_times_s[record.beat_labels != "V"][:_MEASURED_BEATS] * record.rate_hz).astype(int)
    half, second = round(_QRS_HALF_S * record.rate_hz), round(noise.rate_hz)
    size_mv = trim_mean(
        np.ptp(lead_mv.take(beats[:, None] + np.arange(-half, half + 1), mode="clip"), axis=1), _TRIMMED
    )
    rms = trim_mean(track[: len(track) // second * second].reshape(-1, second).std(axis=1), _TRIMMED)
    looped = np.concatenate((track, track[::-1]))  # wrapping around would make a step
    positions = np.arange(len(lead_mv)) * (noise.rate_hz / record.rate_hz) % len(looped)
    gain = size_mv / np.sqrt(8) / rms / 10 ** (SNR_DB / 20)
    return replace(record, leads_mv=(lead_mv + gain * np.interp(positions, np.arange(len(looped)), looped))[None])
