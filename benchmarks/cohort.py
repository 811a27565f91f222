"""`batch` on one core and on two, and `report`, as whole commands, beside NeuroKit2. For Linux.

python benchmarks/cohort.py ecg_1.csv ecg_2.csv --files 10000   # Apple Watch files, which it copies to make the cohort
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from itertools import cycle
from pathlib import Path

import numpy as np
import psutil

import ecgedge

# The peer skips the header and the decimals unread. `peaks` only finds R peaks; `process` also delineates.
PEER_BATCH = """
import multiprocessing, pathlib, sys, warnings, neurokit2, pandas
warnings.simplefilter("ignore")
def analyse(path):
    signal = pandas.read_csv(path, header=None, skiprows=14, usecols=[0], dtype=float)[0].to_numpy()
    if sys.argv[2] == "process":
        return len(neurokit2.ecg_process(signal, 512)[1]["ECG_R_Peaks"])
    return len(neurokit2.ecg_peaks(neurokit2.ecg_clean(signal, 512), 512)[1]["ECG_R_Peaks"])
with multiprocessing.get_context("fork").Pool(2) as pool:
    print(sum(pool.imap_unordered(analyse, pathlib.Path(sys.argv[1]).iterdir(), 20)))
"""
PEER_REPORT = """
import sys, matplotlib.pyplot, neurokit2, numpy
neurokit2.ecg_plot(*neurokit2.ecg_process(numpy.load(sys.argv[1]), 512))
matplotlib.pyplot.savefig(sys.argv[2])
"""


def measured(*arguments, cores):
    """Seconds, and the peak memory of the process and its children together."""
    start_s, peak = time.perf_counter(), 0
    command = [sys.executable, *map(str, arguments)]
    process = psutil.Popen(command, stdout=subprocess.DEVNULL, preexec_fn=lambda: os.sched_setaffinity(0, cores))
    while process.poll() is None:
        with suppress(psutil.Error):
            peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
        with suppress(psutil.TimeoutExpired):
            process.returncode = process.wait(0.5)
            break
    if process.returncode:
        sys.exit(f"{command} failed")
    return {"seconds": round(time.perf_counter() - start_s, 2), "peak_mb": peak // 10**6}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("watch_files", type=Path, nargs="+")
    parser.add_argument("--files", type=int, default=10_000)
    parser.add_argument("--repeats", type=int, default=3)
    options, two = parser.parse_args(), sorted(os.sched_getaffinity(0))[:2]

    def show(job, *arguments, cores=two):
        print(json.dumps({"job": job} | measured(*arguments, cores=cores)), flush=True)

    with tempfile.TemporaryDirectory() as name:
        work = Path(name)
        for count in (options.files // 10, options.files):
            (folder := work / str(count)).mkdir()
            for number, path in zip(range(count), cycle(options.watch_files)):
                shutil.copy(path, folder / f"ecg_{number}.csv")
            os.sync()
            batch = "-m", "ecgedge", "batch", folder, "--out"
            for turn in range(options.repeats):  # interleaved, since a shared machine's speed drifts
                one, both = work / f"one{count}-{turn}", work / f"two{count}-{turn}"
                show(f"batch, {count} files, one core", *batch, one, "--workers", 1, cores=two[:1])
                show(f"batch, {count} files, two cores", *batch, both, "--workers", 2)
            show(f"batch, {count} files, all done before", *batch, both)
            for job in ("peaks", "process")[: 2 if count < options.files else 1]:
                show(f"NeuroKit2 {job}, {count} files, two cores", "-c", PEER_BATCH, folder, job)
        show(
            f"report, history of {options.files // 10}",
            "-m",
            "ecgedge",
            "report",
            work / str(options.files // 10),
            "--out",
            work / "a.html",
        )
        signal_mv = ecgedge.read(options.watch_files[0])[0].signal
        for length, copies in (("30 s", 1), ("an hour", 120), ("a day", 2880)):
            np.save(work / "ecg.npy", np.tile(signal_mv, copies))
            show(
                f"report, {length}",
                "-m",
                "ecgedge",
                "report",
                work / "ecg.npy",
                "--rate",
                512,
                "--unit",
                "mV",
                "--out",
                work / "a.html",
            )
            print(json.dumps({"page_bytes": (work / "a.html").stat().st_size}))
            if copies < 1000:
                show(
                    f"NeuroKit2 ecg_process and ecg_plot, {length}", "-c", PEER_REPORT, work / "ecg.npy", work / "b.png"
                )


if __name__ == "__main__":
    main()
