"""Missed and false beats beside NeuroKit2 and SleepECG, each with its defaults, on the same test records.

pip install ".[bench]"
python benchmarks/detection.py physionet
"""

import argparse
from pathlib import Path

import neurokit2
import numpy as np
import sleepecg

import ecgedge
from ecgedge.evaluate.beats import confusion, count_scores
from ecgedge.evaluate.run import SKIP_S, labelled_sets


def neurokit_beats_s(signal_mv, rate_hz):
    cleaned = neurokit2.ecg_clean(signal_mv, round(rate_hz))
    return neurokit2.ecg_peaks(cleaned, round(rate_hz))[1]["ECG_R_Peaks"] / rate_hz


DETECTORS = {
    "ecgedge": lambda signal_mv, rate_hz: ecgedge.analyze(signal_mv, rate_hz).beat_times,
    "NeuroKit2": neurokit_beats_s,
    "SleepECG": lambda signal_mv, rate_hz: sleepecg.detect_heartbeats(signal_mv, rate_hz) / rate_hz,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    print(f"{'Missed + false':16}", *(f"{name:>10}" for name in DETECTORS), "  Of the better peer's")
    for name, records in labelled_sets(parser.parse_args().data, "test"):
        if name not in (*SKIP_S, "cpsc2021"):
            continue
        errors = dict.fromkeys(DETECTORS, 0)
        for record in records:
            for detector, find in DETECTORS.items():
                found_s = find(record.leads_mv[0].astype(float), record.rate_hz)
                counts = confusion(record, found_s, np.full(len(found_s), "N"), SKIP_S.get(name, 0))
                scores = count_scores(counts[None])
                errors[detector] += scores["missed"] + scores["false"]
        own, *peers = errors.values()
        print(f"{name:16}", *(f"{count:10,}" for count in errors.values()), f"{own / min(peers):8.2f}")


if __name__ == "__main__":
    main()
