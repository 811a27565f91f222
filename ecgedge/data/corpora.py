"""The open data sets, read in their official layouts."""

import ast
import csv
import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np
import wfdb

from ecgedge.data import diagnoses, splits
from ecgedge.data.annotations import annotated
from ecgedge.data.consensus import with_consensus_beats
from ecgedge.data.leads import INDEPENDENT
from ecgedge.data.record import Record, Split, Unread, age_of, sex_of
from ecgedge.data.table import Table, is_table, table_path
from ecgedge.errors import InputError

_CINC2017 = {"N": "normal", "A": "af", "O": "other", "~": "unreadable"}
_LAST_OF_SHAOXING = "JS10646"
# SVDB has no rhythm annotations. These spans of its training records are model-labelled.
_SVDB_AF_S = {"845": ((409.0, 817.0),), "849": ((426.8, 523.5), (1066.5, 1096.0))}
_SVDB_DOUBTFUL = ("841", "842", "855", "866")  # these seem to have AF or flutter too, but not where one can be sure


def _read(header: Path) -> tuple[Record, tuple[str, ...]]:
    """A record without labels, and its header's comments."""
    data = wfdb.read_record(header, layout="uniform", resolution=32)
    leads_mv = data.signals.values.T
    if len(leads_mv) > len(INDEPENDENT):
        leads_mv = leads_mv[[signal.name.upper() in INDEPENDENT for signal in data.metadata.signals]]
    return Record(header.stem, np.ascontiguousarray(leads_mv), float(data.metadata.fs)), data.metadata.comments


def _headers(folder: Path) -> list[Path]:
    """One header for each record name: the downloads repeat some records in a second folder."""
    return sorted({path.stem: path for path in sorted(folder.rglob("*.hea"), reverse=True)}.values())


def _holter(header: Path) -> Record:
    record, comments = _read(header)
    if about := re.match(r"\s*(\S+) ([MF]) ", "".join(comments[:1])):  # as MIT-BIH writes them
        record = replace(record, age_years=age_of(about[1]), sex=sex_of(about[2]))
    return annotated(record, header.with_suffix(".atr"))


def _mitdb(folder: Path, split: Split) -> Iterator[Unread]:
    return (partial(_holter, header) for header in _headers(folder) if splits.mitdb_split(header.stem) == split)


def _svdb(folder: Path, split: Split) -> Iterator[Unread]:
    def record(header: Path) -> Record:
        found, af_s = _holter(header), np.reshape(_SVDB_AF_S.get(header.stem, ()), (-1, 2))
        doubtful_s = np.array([[0, np.inf]] * (header.stem in _SVDB_DOUBTFUL)).reshape(-1, 2)
        return replace(found, episodes_s={**found.episodes_s, "af": af_s, "doubtful": doubtful_s})

    return (partial(record, header) for header in _headers(folder) if splits.hashed_split(header.stem, 4, 8) == split)


def _rhythms_only(header: Path) -> Record:
    """VFDB has no beats, and paced ones have no class."""
    return replace(_holter(header), beat_times_s=None)


def _vfdb(folder: Path, split: Split) -> Iterator[Unread]:
    return (partial(_rhythms_only, header) for header in _headers(folder) if splits.vfdb_split(header.stem) == split)


def _paced(folder: Path, split: Split) -> Iterator[Unread]:
    return (partial(_rhythms_only, header) for header in _headers(folder) if splits.PACED.get(header.stem) == split)


def _ltafdb(folder: Path, split: Split) -> Iterator[Unread]:
    def record(header: Path) -> Record:
        """Its timing alone is used, so its signals need not be downloaded."""
        rate_hz = float(wfdb.read_header(header).fs)
        return annotated(Record(header.stem, np.empty((0, 0)), rate_hz), header.with_suffix(".atr"))

    return (partial(record, header) for header in _headers(folder) if splits.hashed_split(header.stem, 5, 4) == split)


def _cpsc2021(folder: Path, split: Split) -> Iterator[Unread]:
    def record(header: Path) -> Record:
        return replace(_holter(header), patient=header.stem.rpartition("_")[0])

    return (partial(record, header) for header in _headers(folder) if split == "test")


def _cinc2017(folder: Path, split: Split) -> Iterator[Unread]:
    def record(header: Path, rhythm: str) -> Record:
        return replace(_read(header)[0], rhythms=frozenset({rhythm}), findings=diagnoses.implied_findings(rhythm))

    with (folder / "REFERENCE-v3.csv").open(newline="") as file:
        rhythms = {Path(name).name: _CINC2017[code] for name, code in csv.reader(file)}
    for header in _headers(folder):
        if header.stem in rhythms and splits.hashed_split(header.stem, 8, 8) == split:
            yield partial(record, header, rhythms[header.stem])


def _resting(record: Record, codes: list[str], reads: frozenset[str], split: Split) -> Record:
    kinds = diagnoses.kinds_of(codes)
    record = replace(record, rhythms=diagnoses.rhythms_of(kinds), findings=diagnoses.findings_of(kinds, reads))
    return record if split == "test" else with_consensus_beats(record, kinds)


def _ptbxl(folder: Path, split: Split) -> Iterator[Unread]:
    def record(row: dict[str, str]) -> Record:
        found, _ = _read(folder / f"{row['filename_hr'] or row['filename_lr']}.hea")
        sex = {"0": "male", "1": "female"}.get(row["sex"])
        found = replace(found, patient=row["patient_id"], sex=sex, age_years=age_of(row["age"]))
        return _resting(found, list(ast.literal_eval(row["scp_codes"])), diagnoses.SCP_READS, split)

    with (folder / "ptbxl_database.csv").open(newline="", encoding="utf-8") as file:
        for row in csv.DictReader(file):
            if splits.ptbxl_split(int(row["strat_fold"]), int(float(row["patient_id"]))) == split:
                yield partial(record, row)


def _cinc2021(folder: Path, split: Split) -> Iterator[Unread]:
    def record(header: Path) -> Record:
        found, comments = _read(header)
        fields = dict(comment.replace(" ", "").partition(":")[::2] for comment in comments)
        found = replace(found, sex=sex_of(fields.get("Sex", "")), age_years=age_of(fields.get("Age", "")))
        return _resting(found, fields["Dx"].split(","), _reads(header.stem), split)

    for header in _headers(folder):
        # The full download includes PTB-XL again (HR...), and half-hour Holter records (I...).
        if not header.stem.startswith(("HR", "I", "S")) and splits.hashed_split(header.stem, 5, 10) == split:
            yield partial(record, header)


def _reads(name: str) -> frozenset[str]:
    if name.startswith("A"):
        return diagnoses.CPSC2018_READS
    return diagnoses.NINGBO_READS if name > _LAST_OF_SHAOXING and name.startswith("JS") else diagnoses.SNOMED_READS


def _nstdb(folder: Path, split: Split) -> Iterator[Unread]:
    def record(name: str) -> Record:
        start, end = {"train": (0, 0.4), "validation": (0.4, 0.5), "test": (0.5, 1)}[split]
        whole, _ = _read(folder / f"{name}.hea")
        return whole.cut(start * whole.duration_s, end * whole.duration_s)

    return (partial(record, name) for name in ("bw", "em", "ma"))


class Corpus(NamedTuple):
    listed: Callable[[Path, Split], Iterator[Unread]]
    credit: str
    folder: str = ""  # if not its name


_MITDB = "MIT-BIH Arrhythmia Database. Moody and Mark, 2001. ODC-By 1.0."
CORPORA = {
    "mitdb": Corpus(_mitdb, _MITDB),
    "mitdb-paced": Corpus(_paced, _MITDB, "mitdb"),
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
    "vfdb": Corpus(_vfdb, "MIT-BIH Malignant Ventricular Ectopy Database. Greenwald, 1986. ODC-By 1.0."),
    "ltafdb": Corpus(_ltafdb, "Long-Term AF Database. Petrutiu, Sahakian and Swiryn, 2007. ODC-By 1.0."),
    "nstdb": Corpus(_nstdb, "MIT-BIH Noise Stress Test Database. Moody, Muldrow and Mark, 1984. ODC-By 1.0."),
}
MATERIALS = ("nstdb", "ltafdb")  # noise and timing, which go into other recordings


def corpus_folder(data: Path, name: str) -> Path:
    folder = data / (CORPORA[name].folder or name)
    if next(folder.rglob("*.hea"), None) is None:
        raise InputError(
            f"{folder} has no WFDB records. Put the {name} data set there; docs/data.md lists the sources."
        )
    return folder


def read_corpus(data: Path, name: str, split: Split) -> Iterator[Record]:
    return (read() for read in list_corpus(data, name, split))


def list_corpus(data: Path, name: str, split: Split, other_leads: Sequence[str] = ()) -> list[Unread]:
    """An open set's records have all their leads. A table's have the first, and any `other_leads`."""
    if is_table(name):
        return Table(table_path(data, name)).listed(split, other_leads)
    blaming = _blaming(folder := corpus_folder(data, name))
    return [blaming(read) for read in blaming(lambda: list(CORPORA[name].listed(folder, split)))()]


@contextmanager
def _blaming(folder: Path) -> Iterator[None]:
    try:
        yield
    except (OSError, KeyError, ValueError, RuntimeError) as error:
        raise InputError(f"{folder} is not a whole copy of {folder.name} in its official layout: {error!r}") from error
