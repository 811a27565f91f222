"""Time every path beside its fastest peer: one process, one thread, interleaved. It takes about six minutes.

pip install ".[bench,train]"
python benchmarks/speed.py --record physionet/mitdb/100 [--write]

--write rewrites the tables and the plot of docs/speed.md.
"""

import argparse
import gc
import os
import re
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from fractions import Fraction
from functools import partial
from importlib.metadata import version
from itertools import cycle, product
from pathlib import Path

# Before the libraries load: they size their thread pools once.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", MKL_NUM_THREADS="1")
if hasattr(os, "sched_setaffinity"):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})

import neurokit2
import numpy as np
import onnxruntime
import openecg
import pandas
from matplotlib.figure import Figure
from scipy.signal import resample_poly

import ecgedge
from ecgedge.bench.variants import runners_on, variants
from ecgedge.bundles.bundle import Bundle
from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.graph import chain
from ecgedge.runtime.timing import hardware, model_calls
from ecgedge.stream.rhythm.windows import HOP_S, WINDOW_S

ROOT = Path(__file__).parent.parent
RATES_HZ, LENGTHS_S = (130, 300, 512), {"30 s": 30, "1 hour": 3600, "24 hours": 86400}
PEAKS = "`ecg_clean` + `ecg_peaks`"


class OneThreadSession(onnxruntime.InferenceSession):
    """openecg has no thread setting, and a pool of spinning threads on one core would slow it unfairly."""

    def __init__(self, model, sess_options=None, **keywords):
        options = sess_options or onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        super().__init__(model, options, **keywords)


def hour_of(record, rate_hz):
    if record is None:
        return synthetic_ecg(3600, rate_hz, ectopics=dict.fromkeys(range(50, 10**4, 97), "V")).leads_mv[0]
    recording = ecgedge.read(record)[0]
    ratio = Fraction(rate_hz / recording.rate_hz).limit_denominator(1000)
    return np.resize(resample_poly(recording.signal, ratio.numerator, ratio.denominator), 3600 * rate_hz)


def medians_s(paths, rounds, slow=(), calls=1):
    """The `slow` ones run in the first round only."""
    times_s = {name: [] for name in paths}
    for turn, (name, run) in product(range(rounds), paths.items()):
        if not (turn and name in slow):
            gc.collect()  # so that no path pays for the garbage of the one before
            start_s = time.perf_counter()
            for _ in range(calls):
                run()
            times_s[name].append((time.perf_counter() - start_s) / calls)
    return {name: statistics.median(times) for name, times in times_s.items()}


def peaks(signal_mv, rate_hz):
    return neurokit2.ecg_peaks(neurokit2.ecg_clean(signal_mv, rate_hz), rate_hz)


def whole_file(hour_mv, rate_hz, length_s):
    signal_mv = np.resize(hour_mv, length_s * rate_hz)
    paths = {"ecgedge": partial(ecgedge.analyze, signal_mv, rate_hz), PEAKS: partial(peaks, signal_mv, rate_hz)}
    slow = {
        "`openecg.report`": partial(openecg.report, signal_mv, fs=rate_hz),
        "`ecg_process`": partial(neurokit2.ecg_process, signal_mv, sampling_rate=rate_hz),
    }
    if length_s < 3600:
        return medians_s(paths | slow, 15)
    return medians_s(paths | slow, 7, slow) if length_s == 3600 else medians_s(paths, 3)


def live_push(hour_mv, rate_hz):
    stream, seconds, ends = ecgedge.Stream(rate_hz), cycle(hour_mv.reshape(-1, rate_hz)), cycle(range(10, 3600))

    def peer():
        end = next(ends) * rate_hz
        peaks(hour_mv[end - 10 * rate_hz : end], rate_hz)

    return medians_s({"ours": lambda: stream.push(next(seconds)), "peer": peer}, 9, calls=100)


def models(signal_s):
    """The peer's trunk has no state, so it runs over a whole window at each hop."""
    graphs = variants(Bundle.open())
    wide, int8 = dict(graphs["float"]), graphs["int8"]
    (second,) = wide["trunk"].given
    trunk = chain(second._replace(length=WINDOW_S * second.length), wide.pop("trunk").convolutions)
    others, whole = model_calls(wide, runners_on("onnx", wide), signal_s), runners_on("onnx", {"": trunk})[""]
    window = np.ones(trunk.inputs()[0].shape(), np.float32)
    paths = {
        "ours": model_calls(int8, runners_on("litert", int8), signal_s),
        "peer": lambda: (others(), [whole(window) for _ in range(signal_s // HOP_S)]),
    }
    return medians_s(paths, 9, calls=1200 // signal_s)


def day_of_text(hour_mv, rate_hz, folder, timed):
    path = Path(folder, "day.csv")
    cells = [f"{value:.3f}\n" for value in hour_mv.tolist()]
    with path.open("w") as file:
        file.write("time_s," * timed + "ecg_mV\n")
        for hour in range(24):
            times_s = (3600 * hour + np.arange(len(cells) * timed) / rate_hz).tolist()
            file.write("".join(map("{:.4f},{}".format, times_s, cells) if timed else cells))
    return medians_s(
        {"ours": lambda: ecgedge.read(path, rate_hz=rate_hz)[0].signal, "peer": partial(pandas.read_csv, path)}, 3
    )


def processes():
    run = partial(partial, subprocess.run, capture_output=True, check=True)
    command = [sys.executable, "-m", "ecgedge"]
    paths = {
        "ours": run([*command, "stream", ROOT / "examples" / "synthetic_apple_watch.csv"]),
        "peer": run([sys.executable, "-c", "import neurokit2"]),
        "help": run([*command, "--help"]),
    }
    return medians_s(paths, 5)


def growth(hour_mv, rate_hz):
    """Seconds and peak megabytes after 24 and 240 hours through one stream."""
    stream, start_s, rows = ecgedge.Stream(rate_hz), time.perf_counter(), []
    for hour in range(1, 241):
        stream.push(hour_mv)
        if hour in (24, 240):
            peak_mb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
            rows.append([f"{hour} hours at {rate_hz} Hz", duration(time.perf_counter() - start_s), f"{peak_mb:.0f} MB"])
    return rows


def duration(seconds):
    return f"{seconds:.2f} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms"


def against(peer_s, ours_s):
    return f"{duration(peer_s)}, {peer_s / ours_s:.{1 if peer_s < 20 * ours_s else 0}f}×"


def table(header, rows):
    return "".join(f"| {' | '.join(row)} |\n" for row in (header, ["---"] + ["--:"] * (len(header) - 1), *rows))


def plot(results):
    figure = Figure((9, 3), layout="constrained")
    for axes, rate_hz in zip(figure.subplots(1, len(RATES_HZ), sharey=True), RATES_HZ, strict=True):
        for name in results[rate_hz, "30 s"]:
            points = [(length_s, results[rate_hz, key].get(name, np.nan)) for key, length_s in LENGTHS_S.items()]
            axes.loglog(*zip(*points, strict=True), "o-", label=name.replace("`", ""))
        axes.set(title=f"{rate_hz} Hz", xticks=list(LENGTHS_S.values()), xticklabels=list(LENGTHS_S))
        axes.tick_params(axis="x", which="minor", bottom=False)
    figure.axes[0].set_ylabel("seconds, on one thread")
    figure.legend(*axes.get_legend_handles_labels(), loc="outside right center", frameon=False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", help="a file to resample and repeat to length; by default a synthetic ECG")
    parser.add_argument("--write", action="store_true")
    options = parser.parse_args()
    onnxruntime.InferenceSession = OneThreadSession
    hours_mv = {rate_hz: hour_of(options.record, rate_hz) for rate_hz in RATES_HZ}
    grown = growth(hours_mv[512], 512)  # first, while the peak is its own
    files = {
        (rate_hz, key): whole_file(hours_mv[rate_hz], rate_hz, LENGTHS_S[key])
        for key in LENGTHS_S
        for rate_hz in RATES_HZ
    }
    _, *peers = files[512, "30 s"]
    pairs = {
        (f"A push of 1 s at {rate_hz} Hz", f"{PEAKS} on 10 s"): live_push(hours_mv[rate_hz], rate_hz)
        for rate_hz in RATES_HZ
    }
    pairs |= {
        (f"The models, on {each} s at a time", "unpruned float, ONNX Runtime"): models(each) for each in (HOP_S, 600)
    }
    with tempfile.TemporaryDirectory() as folder:
        for title, rate_hz, timed in (("", 512, False), (" with times", 130, True)):
            pairs[f"Reading a 24-hour CSV{title}, {rate_hz} Hz", "`pandas.read_csv`"] = day_of_text(
                hours_mv[rate_hz], rate_hz, folder, timed
            )
    started = pairs["`ecgedge stream` on 30 s, whole process", "`import neurokit2`"] = processes()

    versions = ", ".join(f"{name} {version(name)}" for name in ("neurokit2", "openecg", "onnxruntime", "pandas"))
    blocks = {
        "machine": "{processor}, {system}, Python {python}; ".format_map(hardware()) + f"{versions}.\n",
        "files": table(
            ["Whole analysis", "ecgedge", *peers],
            [
                [
                    f"{key} at {rate_hz} Hz",
                    duration(row["ecgedge"]),
                    *(against(row[name], row["ecgedge"]) if name in row else "not run" for name in peers),
                ]
                for (rate_hz, key), row in files.items()
            ],
        ),
        "paths": table(
            ["Path", "ecgedge", "Peer", "Its time"],
            [
                [path, duration(row["ours"]), peer, against(row["peer"], row["ours"])]
                for (path, peer), row in pairs.items()
            ]
            + [["`ecgedge --help`", duration(started["help"]), "", ""]],
        ),
        "growth": table(["One stream", "Time", "The process's peak"], grown),
    }
    print(*blocks.values(), sep="\n")
    if options.write:
        page = ROOT / "docs" / "speed.md"
        filled = re.sub(
            r"(<!-- (\w+) -->\n)(?:.+\n)*", lambda block: block[1] + blocks[block[2]], page.read_text("utf-8")
        )
        page.write_text(filled, "utf-8")
        plot(files).savefig(page.with_suffix(".png"), dpi=110, metadata={"Software": None})


if __name__ == "__main__":
    main()
