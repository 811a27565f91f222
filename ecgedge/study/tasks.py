"""From a task's name and a data folder to its cohort."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, compress, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rich.progress import Progress

from ecgedge.data.corpora import list_corpus
from ecgedge.data.diagnoses import ECHO_LVH, FINDINGS, LVEF_CLASSES
from ecgedge.data.echo import ECHO_NAME
from ecgedge.data.leads import INDEPENDENT, LEAD_SETS
from ecgedge.data.measurements import MEASUREMENTS_NAME, read_measurements
from ecgedge.data.record import Record, Split
from ecgedge.data.table import DEFAULT_NAME, Table, is_table, label_named, lists_files, table_path
from ecgedge.errors import InputError
from ecgedge.labels import CLASS_CODES, RHYTHM_CODES
from ecgedge.study.cohort import Case, Cohort, Ecg, Form

_SHARES: dict[Split, float] = {"train": 0.6, "validation": 0.15, "test": 0.25}
_RESTING, _HOLTER = ("ptbxl", "cinc2021"), ("mitdb", "svdb")
_BEAT_S, _SHORTEST_S, _LONGEST_S = 2.0, 2.0, 30.0
_ENOUGH_POSITIVES = 20


@dataclass(frozen=True)
class Request:
    task: str
    data: Path
    leads: str = "I"
    sets: Sequence[str] = ()
    max_records: int | None = None
    max_beats: int | None = None
    columns: Sequence[str] = ()
    random_split: bool = False


class _Task(NamedTuple):
    labels: Sequence[str]
    exclusive: bool
    note: str = ""


def cohort_of(request: Request, progress: Progress) -> Cohort:
    request = replace(request, task=label_named(request.task))
    if not request.data.exists():
        raise InputError(f"There is no {request.data}. Pass --data with a folder of data sets, or with your table.")
    if request.task != "beats" and (request.random_split or request.max_beats):
        raise InputError("--split random and --max-beats are for the task beats.")
    cohort = _of_measurements(request) if _has_measurements(request) else _of_recordings(request, progress)
    if request.random_split:
        splits = np.random.default_rng(0).choice(list(_SHARES), len(cohort.cases), p=list(_SHARES.values()))
        note = "Beats are split at random, so every test patient was trained on. This overstates every score."
        cohort = replace(cohort, splits=splits, notes=[*cohort.notes, note])
    return _with_learnable_labels(cohort)


def _has_measurements(request: Request) -> bool:
    data = request.data
    if data.is_file():
        return not lists_files(data)
    others = (DEFAULT_NAME, "cinc2017", *_RESTING, *_HOLTER)
    known = request.task in ("beats", "rhythm", "findings", "lvef", *FINDINGS, *RHYTHM_CODES)
    if (data / DEFAULT_NAME).exists() and not known:
        known = request.task in Table(data / DEFAULT_NAME).findings
    for_recordings = known and any((data / name).exists() for name in others)
    return bool(request.columns) or ((data / MEASUREMENTS_NAME).exists() and not for_recordings)


def _of_measurements(request: Request) -> Cohort:
    table = read_measurements(table_path(request.data, MEASUREMENTS_NAME), request.task, request.columns)
    cases = [Case(Ecg(record, (), MEASUREMENTS_NAME)) for record, _ in table.records]
    truth = np.array([[record.findings[request.task]] for record, _ in table.records], np.float32).reshape(-1, 1)
    splits = np.array([split for _, split in table.records])
    cohort = Cohort(
        request.task, [request.task], False, Form((), 0), cases, truth, splits, (), table.columns, table.values
    )
    kept = np.zeros(len(cases), bool)
    for split in _SHARES:
        rows = np.random.default_rng(0).permutation(cohort.within(split).nonzero()[0])
        kept[rows[: _quota(request, split, len(cases))]] = True
    return cohort.only(kept)


def _quota(request: Request, split: Split, available: int) -> int | None:
    if request.max_records is None or request.max_records >= available:
        return None
    held_out: dict[Split, int] = {
        name: max(int(share * request.max_records), 1) for name, share in _SHARES.items() if name != "train"
    }
    return held_out.get(split, request.max_records - sum(held_out.values()))


def _of_recordings(request: Request, progress: Progress) -> Cohort:
    sets, leads = _sets(request), LEAD_SETS[request.leads]
    task = _task(request, Table(table_path(request.data, sets[0])) if is_table(sets[0]) else None)
    listed = {
        split: [(name, read) for name in sets for read in list_corpus(request.data, name, split, leads[1:])]
        for split in _SHARES
    }
    rng, available = np.random.default_rng(0), sum(map(len, listed.values()))
    bar = progress.add_task("Reading", total=min(request.max_records or available, available))

    def labelled(split: Split) -> Iterator[list[tuple[Case, np.ndarray, Split]]]:
        for name, read in (listed[split][index] for index in rng.permutation(len(listed[split]))):
            ecg = Ecg(read(), range(len(leads)) if is_table(name) else list(map(INDEPENDENT.index, leads)), name)
            found = _beats(ecg, request.max_beats, rng) if request.task == "beats" else _whole(ecg, task)
            progress.advance(bar)
            if found:
                yield [(case, truth, split) for case, truth in found]

    rows = list(
        chain(*(each for split in _SHARES for each in islice(labelled(split), _quota(request, split, available))))
    )
    progress.remove_task(bar)
    if not rows:
        raise InputError(f"No recording of {', '.join(sets)} in {request.data} has a label for {request.task}.")
    cases, truth, splits = zip(*rows, strict=True)
    usual_s = np.median([case.ecg.record.duration_s for case in cases]).clip(_SHORTEST_S, _LONGEST_S)
    form = Form(leads, _BEAT_S if request.task == "beats" else float(round(usual_s)))
    truth_array, notes = np.array(truth, np.float32), [task.note] * bool(task.note)
    return Cohort(request.task, task.labels, task.exclusive, form, cases, truth_array, np.array(splits), notes)


def _sets(request: Request) -> list[str]:
    """A user's table if there is one, or the first of these groups that the folder has."""
    data = request.data
    groups: list[Sequence[str]] = [_RESTING]
    if data.is_file() or ((data / DEFAULT_NAME).exists() and not request.sets):
        return [DEFAULT_NAME]
    if request.task == "lvef":
        raise InputError(
            f"No open data set has lvef. It needs your {DEFAULT_NAME} and {ECHO_NAME}: see docs/own-data.md."
        )
    if request.task == "beats":
        groups = [_HOLTER[:1], _HOLTER[1:]]
    elif request.task in ("rhythm", *RHYTHM_CODES) and request.leads == "I":
        groups.insert(0, ("cinc2017",))
    usable = [*chain(*groups)]
    if strange := [name for name in request.sets if name not in usable]:
        raise InputError(f"{strange[0]} is not a data set for this task and these leads. Choose {', '.join(usable)}.")
    if request.task == "beats" and request.leads != "I":
        raise InputError("The open sets with beat labels have no chest leads. Leave out --leads.")
    for group in groups:
        if found := list(dict.fromkeys(request.sets)) or [name for name in group if (data / name).is_dir()]:
            return found
    raise InputError(f"{data} has no {DEFAULT_NAME}, and no folder named {' or '.join(usable)}. See docs/studies.md.")


def _task(request: Request, table: Table | None) -> _Task:
    name, findings = request.task, table.findings if table else list(FINDINGS)
    if name == "beats":
        return _Task(CLASS_CODES, True, "Beats are at their annotated times, in the first lead of each record.")
    if name in ("rhythm", "findings"):
        return _Task(RHYTHM_CODES, True) if name == "rhythm" else _Task(findings, False)
    if name == "lvef" and LVEF_CLASSES[0] in findings:
        return _Task(LVEF_CLASSES, True)
    if name == "lvh" and ECHO_LVH in findings:
        return _Task([ECHO_LVH], False, "LVH is from echo: a mass index above 95 g/m² in women and 115 in men.")
    if name in findings or name in RHYTHM_CODES:
        note = "LVH is as read from the ECG, not from echo. The readers used voltage criteria themselves."
        return _Task([name], False, note * (name == "lvh"))
    hint = f"lvef needs a column lvef in {ECHO_NAME}. " * (name == "lvef")
    raise InputError(
        f"There is no task {name!r} here. {hint}Choose beats, rhythm, findings, or one of {', '.join(findings)}."
    )


def _beats(ecg: Ecg, most: int | None, rng: np.random.Generator) -> list[tuple[Case, np.ndarray]]:
    truth = ecg.record.beat_labels[:, None] == np.array(CLASS_CODES)
    beats = np.sort(rng.permutation(truth.any(axis=1).nonzero()[0])[:most])
    return [(Case(ecg, beat), truth[beat]) for beat in beats.tolist()]


def _whole(ecg: Ecg, task: _Task) -> list[tuple[Case, np.ndarray]]:
    known = _known(ecg.record)
    truth = np.array([known.get(label, np.nan) for label in task.labels], np.float32)
    settled: Callable = np.all if task.exclusive else np.any
    return [(Case(ecg), truth)] if settled(truth >= 0) and ecg.record.duration_s >= _SHORTEST_S else []


def _known(record: Record) -> Mapping[str, bool]:
    possible = record.rhythms or RHYTHM_CODES
    rhythms = {label: label in possible for label in RHYTHM_CODES if label not in possible or len(possible) == 1}
    return rhythms | dict(record.findings)


def _with_learnable_labels(cohort: Cohort) -> Cohort:
    """Of many findings, those with a few positives would add only noise to the mean."""
    train, test = (cohort.truth[cohort.within(split)] for split in ("train", "test"))
    many = not cohort.exclusive and len(cohort.labels) > 1
    fewest = np.clip(len(train) // 40, 2, _ENOUGH_POSITIVES) if many else 1
    kept = (np.minimum((train == 1).sum(axis=0), (train == 0).sum(axis=0)) >= fewest) & (
        cohort.exclusive | ((test == 1).any(axis=0) & (test == 0).any(axis=0))
    )
    known = cohort.truth[:, kept] == 1 if cohort.exclusive else cohort.truth[:, kept] >= 0
    smaller = replace(cohort, labels=list(compress(cohort.labels, kept)), truth=cohort.truth[:, kept])
    smaller = smaller.only(known.sum(axis=1) > 0)
    tested = smaller.truth[smaller.within("test")]
    if not smaller.within("validation").any() or not ((tested == 1).any(axis=0) & (tested == 0).any(axis=0)).any():
        raise InputError(
            f"There are too few examples for {cohort.task}: training and test each need some with and without a label, "
            "and validation needs some. Use more records."
        )
    if kept.all():
        return smaller
    note = f"Left out, with too few examples: {', '.join(compress(cohort.labels, ~kept))}."
    return replace(smaller, notes=[*cohort.notes, note])
