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
