"""The scores as tables of text, for the terminal and for the model cards."""

import re
from collections.abc import Callable, Iterator
from functools import reduce
from typing import Any, NamedTuple

from ecgedge.evaluate.bootstrap import Scores
from ecgedge.evaluate.run import POOLED
from ecgedge.labels import ECTOPIC

_WORST = 3


class Column(NamedTuple):
    title: str
    path: str  # of keys in the scores
    style: str = ".3f"
    better: int = 1  # 1 if higher is better, -1 if lower is, 0 for a count


class ScoreTable(NamedTuple):
    title: str
    columns: tuple[Column, ...]
    rows: dict[str, list[str]]


def _count(title: str, path: str) -> Column:
    return Column(title, path, ",", 0)


_DETECTION = (
    _count("Beats", "beats"),
    Column("Missed", "missed", ",", -1),
    Column("False", "false", ",", -1),
    Column("Sensitivity", "sensitivity", ".2%"),
    Column("Precision", "precision", ".2%"),
    Column("F1", "f1", ".2%"),
    Column("Time declined", "declined", ".1%", -1),
    Column("Labelled Q", "unclassified", ".2%", -1),
)
_CLASS = (
    _count("Beats", "count"),
    Column("Sensitivity", "sensitivity"),
    Column("Precision", "precision"),
    Column("F1", "f1"),
)
_EPISODES = (
    _count("Reference", "count"),
    _count("Found", "found"),
    Column("Sensitivity", "sensitivity", ".2f"),
    Column("Precision", "precision", ".2f"),
    Column("Duration sensitivity", "duration_sensitivity", ".2f"),
    Column("Duration precision", "duration_precision", ".2f"),
)
_S_BY_PATIENT = (
    _count("Patients", "s_by_patient.patients"),
    Column("Mean F1", "s_by_patient.f1"),
    Column("Outside AF", "s_by_patient_outside_af.f1"),
)
_AF_TIME = (
    _count("Minutes", "af.minutes"),
    Column("Sensitivity", "af.sensitivity"),
    Column("With atrial runs", "af.with_runs"),
    Column("Precision", "af.precision"),
    Column("Other time called AF", "af.false_share", ".1%", -1),
)
_RUNS = (
    _count("Reference", "runs.count"),
    _count("Found", "runs.found"),
    Column("Sensitivity", "runs.sensitivity", ".2f"),
    Column("Precision", "runs.precision", ".2f"),
)
# What is right differs from row to row, so each group of scenes has a table.
_SCENES = {
    "Brief AF": ("amid", {"called_af": 1, "called_normal": -1}),
    "Block": ("block|Wenckebach|Mobitz", {"av_block": 1, "called_normal": -1, "called_af": -1}),
    "Flutter": ("flutter", {"atrial_flutter": 1, "called_normal": -1}),
    "Sinus rhythms": (": (?!.* amid).*sinus", {"called_normal": 0, "called_af": -1, "av_block": -1, "s_beats": -1}),
    "Pacing": ("pacing", {"paced": 1, "lbbb": -1, "called_normal": -1}),
}
_SCENE_TITLES = {"called_af": "Called AF", "called_normal": "Called normal", "s_beats": "With S beats"}
_VERDICTS = (
    _count("Recordings", "recordings"),
    Column("Mean F1", "score"),
    Column("Normal F1", "classes.normal.f1"),
    Column("AF F1", "classes.af.f1"),
    Column("Other F1", "classes.other.f1"),
    Column("Declined", "declined", ".1%", -1),
    Column("Calibration error", "calibration_error", ".3f", -1),
)
_AF = (
    _count("With AF", "af.count"),
    Column("Sensitivity", "af.sensitivity", ".1%"),
    Column("Specificity", "af.specificity", ".1%"),
    Column("AUROC", "af.auroc"),
    Column("Called normal", "af.called_normal", ".1%", -1),
)
_NORMAL = (
    _count("Count", "normal.count"),
    Column("Called AF", "normal.called_af", ".1%", -1),
    Column("Declined", "normal.declined", ".1%", -1),
    Column("Given a finding", "normal.flagged", ".1%", -1),
    Column("Given av_block", "normal.av_block", ".1%", -1),
)
_EARLY = (_count("Count", "early_atrial_beats.count"), Column("Called AF", "early_atrial_beats.called_af", ".1%", -1))
_FINDINGS = (
    _count("Positive patients", "positive_patients"),
    Column("AUROC", "auroc"),
    Column("Calibration error", "calibration_error", ".3f", -1),
    Column("Flag sensitivity", "sensitivity", ".2f"),
    Column("Flag specificity", "specificity", ".3f"),
)
_EMERGENCIES = (
    _count("Count", "count"),
    Column("Found", "found", ".1%"),
    Column("Called normal", "called_normal", ".1%", -1),
)
_URGENT = (_count("Recordings", "count"), Column("Urgent", "urgent", ".2%", -1))
_ALERTS = (
    _count("Hours", "hours"),
    _count("Alerts", "alerts"),
    _count("False", "false"),
    Column("False a day", "false_a_day", ".1f", -1),
)
_MOTION = (
    _count("Bursts", "bursts"),
    Column("False S and V a burst", "false_a_burst", ".3f", -1),
    Column("Labelled Q in it", "unclassified", ".1%", 0),
    Column("N away from it", "away_stay_normal", ".1%"),
)
_REFERENCES = {"annotated": "annotations", "rule": "rule"}


def tables(scores: Scores, subgroups: bool = False) -> Iterator[ScoreTable]:
    def sets(kind: str) -> dict[str, Scores]:
        rows = {}
        for name, whole in scores[kind].items():
            rows[name] = whole
            rows |= {f"{name}, {group}": part for group, part in whole["subgroups"].items() if subgroups}
        return rows

    beats, rhythm, findings = sets("beats"), sets("rhythm"), sets("findings")
    classes = {f"{name}: {label}": row["classes"][label] for label in reversed(ECTOPIC) for name, row in beats.items()}
    for name, row in scores["beats"].items():
        if row["classes"]["S_outside_af"] != row["classes"]["S"]:
            classes[f"{name}: S outside AF"] = row["classes"]["S_outside_af"]
        for group, part in row["subgroups"].items():
            if group.startswith("without"):
                classes[f"{name}, {group}: S"] = part["classes"]["S"]
    episodes = {
        f"{name}: {label}, by {_REFERENCES[kind]}": row
        for name, labels in scores["episodes"].items()
        for label, kinds in labels.items()
        for kind, row in kinds.items()
    }
    with_rhythms = {name: row for name, row in scores["atrial"].items() if name != "svdb"}  # its AF is not annotated
    early = {f"{name}: windows": row for name, row in beats.items()} | rhythm
    labels = {
        label + name.removeprefix(shown): row
        for shown in list(scores["findings"])[-1:]
        for name, whole in findings.items()
        if name.partition(",")[0] == shown
        for label, row in whole["labels"].items()
    }
    superclasses = {name: row for name, row in findings.items() if "superclass_auroc" in row and POOLED not in name}
    for title, columns, rows in (
        ("Beat detection", _DETECTION, beats),
        ("Beat classes", _CLASS, classes),
        ("S beats by patient", _S_BY_PATIENT, scores["beats"]),
        ("Episodes", _EPISODES, episodes),
        ("AF or flutter by duration", _AF_TIME, with_rhythms),
        ("Atrial runs", _RUNS, scores["atrial"]),
        *_scene_tables(scores["scenes"]),
        ("Emergencies", _EMERGENCIES, scores["emergencies"]),
        ("Called urgent", _URGENT, scores["urgent"]),
        ("Alerts", _ALERTS, scores["alerts"]),
        ("Motion", _MOTION, scores["motion"]),
        ("Verdicts", _VERDICTS, rhythm),
        ("AF", _AF, rhythm),
        ("Normal recordings", _NORMAL, rhythm),
        ("Early atrial beats without AF", _EARLY, early),
        ("Findings", _FINDINGS, {name: row for name, row in labels.items() if row["assessed"]}),
        ("Not assessed", _FINDINGS[:2], {name: row for name, row in labels.items() if not row["assessed"]}),
        ("Superclasses", (Column("Macro AUROC", "superclass_auroc"),), superclasses),
    ):
        cells = {name: [_cell(row, column) for column in columns] for name, row in rows.items()}
        if scored := {name: row for name, row in cells.items() if any("(" in cell for cell in row)}:
            yield ScoreTable(title, columns, scored)


def _scene_tables(scenes: Scores) -> Iterator[tuple[str, tuple[Column, ...], Scores]]:
    for title, (pattern, keys) in _SCENES.items():
        shares = (Column(_SCENE_TITLES.get(key, f"Given {key}"), key, ".1%", better) for key, better in keys.items())
        rows = {name: row for name, row in scenes.items() if re.search(pattern, name)}
        yield title, (_count("Count", "count"), *shares), rows


def worst(scores: Scores) -> Iterator[str]:
    """For each data set, the records to look at first."""

    def line(name: str, kind: str, badness: Callable[[Scores], float], words: Callable[[Scores], str]) -> Iterator[str]:
        records = sorted(scores[kind][name]["records"].items(), key=lambda item: -badness(item[1]))[:_WORST]
        if listed := [f"{record} ({words(row)})" for record, row in records if badness(row)]:
            yield f"{name}: {', '.join(listed)}"

    for name in scores["beats"]:
        yield from line(
            name, "beats", lambda row: row["missed"] + row["false"], "{0[missed]} missed, {0[false]} false".format
        )
    for name in scores["rhythm"]:
        yield from line(
            name,
            "rhythm",
            lambda row: (row["rhythm"] not in row["reference"]) * row["probabilities"].get(row["rhythm"], 1),
            lambda row: f"{' or '.join(row['reference'])}, called {row['rhythm']}",
        )


def _cell(scores: Scores, column: Column) -> str:
    *parents, key = column.path.split(".")
    holder: Any = reduce(dict.__getitem__, parents, scores)
    if holder[key] is None:
        return ""
    low, high = (format(bound, column.style).rstrip("%") for bound in holder.get(f"{key}_ci") or (0, 0))
    return format(holder[key], column.style) + (f" ({low}–{high})" if holder.get(f"{key}_ci") else "")
