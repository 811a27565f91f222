"""Beat and rhythm labels from a WFDB annotation file."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import wfdb

from ecgedge.data.record import Record
from ecgedge.labels import BEATS, EPISODES, NOISE, SILENCE, VT_VF

_CLASSES = {code: label.annotations for code, label in BEATS.items()}
_NOTES = {code: [label.annotation] for code, label in EPISODES.items() if label.annotation} | {
    "flutter": ["(AFL"],  # rhythms without an episode
    "paced": ["(P"],
    VT_VF: ["(VT", "(VFL", "(VF", "(VFIB"],  # of any length
    SILENCE: ["(ASYS"],
    NOISE: ["(NOISE"],
}
_CLASS_OF = {symbol: label for label, symbols in _CLASSES.items() for symbol in symbols}


def annotated(record: Record, path: Path) -> Record:
    marks = wfdb.read_annotations(path)
    times_s, symbols = marks.sample / record.rate_hz, np.array(marks.symbol)
    beats = np.isin(symbols, list(_CLASS_OF))
    changes = (symbols == "+").nonzero()[0]
    bounds_s = np.append(times_s[changes], np.inf)
    spans_s = np.column_stack((bounds_s[:-1], bounds_s[1:]))
    rhythms = np.array([marks.aux_note[index].rstrip("\0 ") for index in changes], str)
    flutter_starts_s = times_s[symbols == "["]
    flutter_ends_s = np.append(times_s[symbols == "]"], np.inf)
    return replace(
        record,
        beat_times_s=times_s[beats],
        beat_labels=np.array([_CLASS_OF[symbol] for symbol in symbols[beats]], "U1"),
        unscored_s=np.column_stack((flutter_starts_s, flutter_ends_s[flutter_ends_s.searchsorted(flutter_starts_s)])),
        episodes_s={label: spans_s[np.isin(rhythms, notes)] for label, notes in _NOTES.items()},
    )
