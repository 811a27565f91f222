"""Time a whole analysis beside its peers: one process, one thread, interleaved.

pip install ".[bench]"
python benchmarks/whole_file.py [--record physionet/mitdb/100] [--minutes 60] [--rate 512]
"""

import argparse
import gc
import os
import platform
import statistics
import time
from fractions import Fraction
from importlib.metadata import version

# Before the libraries load: they size their thread pools once.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import neurokit2
import numpy as np
import onnxruntime
import openecg
from scipy.signal import resample_poly

import ecgedge
from ecgedge.data.synthetic import synthetic_ecg


class OneThreadSession(onnxruntime.InferenceSession):
    """openecg has no thread setting, and a pool of spinning threads on one core would slow it unfairly."""

    def __init__(self, model, sess_options=None, **keywords):
        options = sess_options or onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        super().__init__(model, options, **keywords)


def signal_of(record: str | None, minutes: float, rate_hz: int) -> np.ndarray:
    if record is None:
        return synthetic_ecg(60 * minutes, rate_hz, ectopics=dict.fromkeys(range(50, 10**6, 97), "V")).leads_mv[0]
    recording = ecgedge.read(record)[0]
    ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(1000)
    resampled_mv = resample_poly(recording.signal, ratio.numerator, ratio.denominator)
    return np.resize(resampled_mv, round(60 * minutes * rate_hz))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", help="a file to resample and repeat to length; by default a synthetic ECG")
    parser.add_argument("--minutes", type=float, default=60)
    parser.add_argument("--rate", type=int, default=512)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    onnxruntime.InferenceSession = OneThreadSession
    rate_hz, signal_mv = options.rate, signal_of(options.record, options.minutes, options.rate)

    paths = {
        "ecgedge.analyze, LiteRT": lambda x: ecgedge.analyze(x, rate_hz),
        "ecgedge.analyze, ONNX Runtime": lambda x: ecgedge.analyze(x, rate_hz, backend="onnx"),
        "openecg.report": lambda x: openecg.report(x, fs=rate_hz),
        "nk.ecg_process": lambda x: neurokit2.ecg_process(x, sampling_rate=rate_hz),
        "nk.ecg_clean + nk.ecg_peaks": lambda x: neurokit2.ecg_peaks(neurokit2.ecg_clean(x, rate_hz), rate_hz),
    }
    times_s = {name: [] for name in paths}
    for run in paths.values():
        run(signal_mv[: 30 * rate_hz])
    for _ in range(options.rounds):
        for name, run in paths.items():
            gc.collect()  # so that no path pays for the garbage of the one before
            start_s = time.perf_counter()
            run(signal_mv)
            times_s[name].append(time.perf_counter() - start_s)

    print(f"{options.minutes:g} min at {rate_hz} Hz, {'recorded' if options.record else 'synthetic'}", end="; ")
    print(f"median of {options.rounds}; {platform.machine()}, Python {platform.python_version()}", end="; ")
    print(", ".join(f"{name} {version(name)}" for name in ("openecg", "neurokit2")))
    medians_s = {name: statistics.median(times) for name, times in times_s.items()}
    for name, median_s in medians_s.items():
        print(f"{name:32}{1000 * median_s:10.1f} ms{median_s / medians_s['ecgedge.analyze, LiteRT']:9.1f} x")


if __name__ == "__main__":
    main()
