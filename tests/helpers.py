import shutil
from pathlib import Path

import numpy as np
import pytest

import ecgedge
from ecgedge.data.synthetic import synthetic_ecg

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "examples" / "synthetic_apple_watch.csv"

qemu = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs qemu-system-arm")
gcc = pytest.mark.skipif(not (shutil.which("gcc") and shutil.which("cmake")), reason="needs gcc and cmake")
CORES = ["cortex-m4", pytest.param("cortex-m55", marks=qemu)]


def ecg(duration_s=30, rate_hz=512, **options):
    """A synthetic signal in millivolts, and its true beat times."""
    record = synthetic_ecg(duration_s, rate_hz, **options)
    return record.leads_mv[0].astype(float), record.beat_times_s


def _waves(duration_s, rate_hz, period_s, waves, seed):
    """Gaussians of (time, width, height) in each period, over 8 µV of noise."""
    times_s = np.arange(round(duration_s * rate_hz)) / rate_hz
    after_s = times_s % period_s + period_s * np.arange(-1, 3)[:, None]
    signal_mv = sum(height * np.exp(-0.5 * ((after_s - at) / width) ** 2) for at, width, height in waves).sum(axis=0)
    return signal_mv + np.random.default_rng(seed).normal(0, 0.008, len(times_s))


def standstill(duration_s, rate_hz=512, seed=0, p_mv=0.09):
    """P waves alone."""
    return _waves(duration_s, rate_hz, 0.8, [(0.4, 0.022, p_mv)], seed)


def ventricular(duration_s, rate_hz=512, heart_rate_bpm=200, seed=0):
    """Wide beats, and no P waves."""
    t_wave_s = min(0.28, 0.55 * 60 / heart_rate_bpm + 0.03)
    waves = (0.1, 0.03, -1.1), (0.16, 0.03, -0.4), (0.1 + t_wave_s, t_wave_s / 4, 0.45)
    return _waves(duration_s, rate_hz, 60 / heart_rate_bpm, waves, seed)


def same_beats(found_s, true_s, within_s=0.02):
    return len(found_s) == len(true_s) and np.abs(found_s - true_s).max() <= within_s


def outside(times_s, start_s, end_s):
    return times_s[(times_s < start_s) | (times_s > end_s)]


def streamed(signal_mv, rate_hz, sizes, **options):
    """The events of a stream fed in chunks of these sizes, over and over."""
    stream, events, at, turn = ecgedge.Stream(rate_hz, **options), [], 0, 0
    while at < len(signal_mv):
        size = sizes[turn % len(sizes)]
        events += stream.push(signal_mv[at : at + size])
        at, turn = at + size, turn + 1
    return events + stream.finish()


def alerts_with_times(signal_mv, rate_hz):
    """Each alert of a live stream, and how much signal it had been given by then."""
    stream, size = ecgedge.Stream(rate_hz), round(rate_hz / 4)
    return [
        (event, (at + size) / rate_hz)
        for at in range(0, len(signal_mv), size)
        for event in stream.push(signal_mv[at : at + size])
        if isinstance(event, ecgedge.Alert)
    ]


def troubled(rate_hz, seed=0):
    """Ectopy, AF, a pause, noise and each kind of gap, in two and a half minutes."""
    rng = np.random.default_rng(seed)
    parts = (ecg(70, rate_hz, ectopics={9: "V", 20: "S"}, seed=seed), ecg(80, rate_hz, af=True, heart_rate_bpm=110))
    signal = np.concatenate([part[0] for part in parts])

    def span(start_s, length_s):
        start = int((start_s + rng.random()) * rate_hz)
        return signal[start : start + int(length_s * rate_hz)]

    span(12, 2.2)[:] = np.nan
    span(21, 1.7)[:] = 0.2
    span(30, 0.6)[:] = 20
    span(35, 0.5)[:] = 0.4
    span(39, 0.05)[:] = np.nan
    span(44, 4)[:] *= 0.01
    span(55, 5)[:] += rng.normal(0, 0.5, int(5 * rate_hz))
    span(100, 6)[:] += rng.normal(0, 12, int(6 * rate_hz))
    return signal.astype(np.float32)
