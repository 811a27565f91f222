"""The open data sets, read in their official layouts."""

import ast
import csv
from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
import wfdb

from ecgedge.data import diagnoses, splits
from ecgedge.data.consensus import with_consensus_beats
from ecgedge.data.record import UNLABELLED, Record, Split
from ecgedge.errors import InputError

# ANSI/AAMI EC57 classes. Fusion, paced and unknown beats are beats without a class here.
_CLASSES = {"N": "NLRB", "S": "AaJSejn", "V": "VEr", UNLABELLED: "FQ/f?"}
_CLASS_OF = {symbol: label for label, symbols in _CLASSES.items() for symbol in symbols}
_CINC2017 = {"N": "normal", "A": "af", "O": "other", "~": "unreadable"}
_INDEPENDENT_LEADS = ("i", "ii", "v1", "v2", "v3", "v4", "v5", "v6")


def _read(header: Path) -> tuple[Record, tuple[str, ...]]:
    """A record without labels, and its header's comments."""
    data = wfdb.read_record(header, layout="uniform", resolution=32)
    leads_mv = data.signals.values.T
    if len(leads_mv) > len(_INDEPENDENT_LEADS):
        leads_mv = leads_mv[[signal.name.lower() in _INDEPENDENT_LEADS for signal in data.metadata.signals]]
    return Record(header.stem, np.ascontiguousarray(leads_mv), float(data.metadata.fs)), data.metadata.comments


def _headers(folder: Path) -> list[Path]:
    """One header for each record name: the downloads repeat some records in a second folder."""
    return sorted({path.stem: path for path in sorted(folder.rglob("*.hea"), reverse=True)}.values())


def _holter(header: Path) -> Record:
    record, _ = _read(header)
    notes = wfdb.read_annotations(header.with_suffix(".atr"))
    times_s, symbols = notes.sample / record.rate_hz, np.array(notes.symbol)
    beats = np.isin(symbols, list(_CLASS_OF))
    changes = (symbols == "+").nonzero()[0]
    bounds_s = np.append(times_s[changes], np.inf)
    in_af = [notes.aux_note[index].startswith(("(AFIB", "(AFL")) for index in changes]
    flutter_starts_s = times_s[symbols == "["]
    flutter_ends_s = np.append(times_s[symbols == "]"], np.inf)
    return replace(
        record,
        beat_times_s=times_s[beats],
        beat_labels=np.array([_CLASS_OF[symbol] for symbol in symbols[beats]]),
        unscored_s=np.column_stack((flutter_starts_s, flutter_ends_s[flutter_ends_s.searchsorted(flutter_starts_s)])),
        af_s=np.column_stack((bounds_s[:-1], bounds_s[1:]))[np.array(in_af, bool)],
    )


def _mitdb(folder: Path, split: Split) -> Iterator[Record]:
    return (_holter(header) for header in _headers(folder) if splits.mitdb_split(header.stem) == split)


def _svdb(folder: Path, split: Split) -> Iterator[Record]:
    return (_holter(header) for header in _headers(folder) if splits.hashed_split(header.stem, 4, 8) == split)


def _cpsc2021(folder: Path, split: Split) -> Iterator[Record]:
    return (_holter(header) for header in _headers(folder) if split == "test")


def _cinc2017(folder: Path, split: Split) -> Iterator[Record]:
    with (folder / "REFERENCE-v3.csv").open(newline="") as file:
        rhythms = {Path(name).name: _CINC2017[code] for name, code in csv.reader(file)}
    for header in _headers(folder):
        if header.stem in rhythms and splits.hashed_split(header.stem, 8, 8) == split:
            yield replace(_read(header)[0], rhythms=frozenset({rhythms[header.stem]}))


def _resting(record: Record, codes: list[str]) -> Record:
    kinds = diagnoses.kinds_of(codes)
    return with_consensus_beats(replace(record, rhythms=diagnoses.rhythms_of(kinds)), kinds)


def _ptbxl(folder: Path, split: Split) -> Iterator[Record]:
    with (folder / "ptbxl_database.csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    for row in rows:
        if splits.ptbxl_split(int(row["strat_fold"]), int(float(row["patient_id"]))) == split:
            record, _ = _read(folder / f"{row['filename_hr'] or row['filename_lr']}.hea")
            yield _resting(record, list(ast.literal_eval(row["scp_codes"])))


def _cinc2021(folder: Path, split: Split) -> Iterator[Record]:
    for header in _headers(folder):
        # The full download includes PTB-XL again (HR...), and half-hour Holter records (I...).
        if not header.stem.startswith(("HR", "I", "S")) and splits.hashed_split(header.stem, 5, 10) == split:
            record, comments = _read(header)
            fields = dict(comment.replace(" ", "").partition(":")[::2] for comment in comments)
            yield _resting(record, fields["Dx"].split(","))


def _nstdb(folder: Path, split: Split) -> Iterator[Record]:
    start, end = {"train": (0, 0.4), "validation": (0.4, 0.5), "test": (0.5, 1)}[split]
    for name in ("bw", "em", "ma"):
        record, _ = _read(folder / f"{name}.hea")
        yield record.cut(start * record.duration_s, end * record.duration_s)


class Corpus(NamedTuple):
    read: Callable[[Path, Split], Iterator[Record]]
    credit: str


CORPORA = {
    "mitdb": Corpus(_mitdb, "MIT-BIH Arrhythmia Database. Moody and Mark, 2001. ODC-By 1.0."),
    "svdb": Corpus(_svdb, "MIT-BIH Supraventricular Arrhythmia Database. Greenwald, 1990. ODC-By 1.0."),
    "cpsc2021": Corpus(_cpsc2021, "China Physiological Signal Challenge 2021. Wang et al., 2021. CC BY 4.0."),
    "cinc2017": Corpus(
        _cinc2017, "PhysioNet/CinC Challenge 2017, donated by AliveCor. Clifford et al., 2017. ODC-By 1.0."
    ),
    "ptbxl": Corpus(_ptbxl, "PTB-XL. Wagner et al., 2020. CC BY 4.0."),
    "cinc2021": Corpus(
        _cinc2021,
        "PhysioNet/CinC Challenge 2021 (Chapman-Shaoxing, Ningbo, CPSC 2018, Georgia). Reyna et al., 2021; "
        "Zheng et al., 2020; Liu et al., 2018; Perez Alday et al., 2020. CC BY 4.0.",
    ),
    "nstdb": Corpus(_nstdb, "MIT-BIH Noise Stress Test Database. Moody, Muldrow and Mark, 1984. ODC-By 1.0."),
}


def corpus_folder(data: Path, name: str) -> Path:
    folder = data / name
    if next(folder.rglob("*.hea"), None) is None:
        raise InputError(
            f"{folder} has no WFDB records. Put the {name} data set there; docs/training.md lists the sources."
        )
    return folder


def read_corpus(data: Path, name: str, split: Split) -> Iterator[Record]:
    folder = corpus_folder(data, name)
    try:
        yield from CORPORA[name].read(folder, split)
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{folder} is not a whole copy of {name} in its official layout: {error!r}") from error
