"""PR, QRS and QT of the stream against the cardiologists' marks in Lead I of LUDB, beside NeuroKit2's delineation.

python benchmarks/intervals.py physionet/ludb
"""

import argparse
import json
import warnings
import zlib
from pathlib import Path

import neurokit2
import numpy as np
import wfdb

import ecgedge

NAMES = ("pr_ms", "qrs_ms", "qt_ms")


def spans_ms(starts, ends, rate_hz, longest_s):
    """The median time from a start to the next end."""
    starts, ends = np.array(starts, float), np.append(np.sort(np.array(ends, float)), np.inf)
    starts = starts[~np.isnan(starts)]
    spans_s = (np.sort(ends)[np.sort(ends).searchsorted(starts)] - starts) / rate_hz
    return 1000 * np.median(spans_s[spans_s < longest_s]) if (spans_s < longest_s).any() else None


def intervals_of(p_onsets, qrs_onsets, qrs_ends, t_ends, rate_hz):
    pairs = ((p_onsets, qrs_onsets, 0.45), (qrs_onsets, qrs_ends, 0.3), (qrs_onsets, t_ends, 0.8))
    return {name: spans_ms(a, b, rate_hz, longest_s) for name, (a, b, longest_s) in zip(NAMES, pairs, strict=True)}


def reference(header, rate_hz):
    notes = wfdb.read_annotations(header.with_suffix(".i"))
    symbols = "".join(notes.symbol)

    def marks(pair, offset):
        return [notes.sample[at + offset] for at in range(len(symbols)) if symbols.startswith(pair, at)]

    return intervals_of(marks("(p", 0), marks("(N", 0), marks("N)", 1), marks("t)", 1), rate_hz)


def by_neurokit2(signal_mv, rate_hz):
    with warnings.catch_warnings(action="ignore"):
        try:
            waves = neurokit2.ecg_delineate(neurokit2.ecg_clean(signal_mv, rate_hz), sampling_rate=int(rate_hz))[1]
        except (ValueError, IndexError):
            return {}
    keys = ("P_Onsets", "R_Onsets", "R_Offsets", "T_Offsets")
    return intervals_of(*(waves[f"ECG_{key}"] for key in keys), rate_hz)


def errors(truths, found, name):
    pairs = [(truth[name], each.get(name)) for truth, each in zip(truths, found, strict=True) if truth[name]]
    errors_ms = np.array([value - truth for truth, value in pairs if value])
    return {
        "marked": len(pairs),
        "measured": len(errors_ms),
        "mean_ms": round(errors_ms.mean(), 1),
        "sd_ms": round(errors_ms.std(), 1),
        "mean_absolute_ms": round(np.abs(errors_ms).mean(), 1),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ludb", type=Path)
    parser.add_argument("--split", choices=("test", "train"), default="test")
    parser.add_argument("--no-peer", action="store_true")
    options = parser.parse_args()
    truths, found = [], {"ecgedge": []} | ({} if options.no_peer else {"neurokit2": []})
    for header in sorted(options.ludb.rglob("*.hea")):
        if (zlib.crc32(header.stem.encode()) % 2 == 0) == (options.split == "test"):
            (recording,) = ecgedge.read(header)
            given = recording.signal, recording.rate_hz
            truths.append(reference(header, recording.rate_hz))
            found["ecgedge"].append(ecgedge.analyze(*given, intervals=True).summary.intervals)
            if not options.no_peer:
                found["neurokit2"].append(by_neurokit2(*given))
    for tool, results in found.items():
        print(json.dumps({"tool": tool} | {name: errors(truths, results, name) for name in NAMES}))


if __name__ == "__main__":
    main()
