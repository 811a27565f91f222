"""The shipped architecture, trained by `ecgedge train`'s own code, and the shipped bundle as it is."""

import shutil
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import torch
from scipy.special import expit, softmax

from ecgedge import graph
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import MANIFEST
from ecgedge.bundles.load import load_models
from ecgedge.data.record import Record, Split, nearest
from ecgedge.data.table import is_table
from ecgedge.errors import InputError
from ecgedge.evaluate.beats import MATCH_S
from ecgedge.evaluate.run import showing_all
from ecgedge.labels import CLASS_CODES, RHYTHM_CODES, Q
from ecgedge.result import analyze
from ecgedge.runtime import budget
from ecgedge.runtime.models import Models
from ecgedge.stream.beats.classifier import BeatFinder
from ecgedge.stream.spec import SHAPES
from ecgedge.study.cohort import Cohort, Ecg
from ecgedge.study.study import Contender, Predictions, Study, latency_ms
from ecgedge.train.network import Batch, Network, stored_network
from ecgedge.train.recipe import ModelRecipe, over_base, problem_of
from ecgedge.train.run import Job, run
from ecgedge.train.sampling import view_of_record
from ecgedge.train.window_sampling import recording_batch

_SCHEDULE = ("epochs", "learning_rate")
_FIXED = ("data", "findings", "train", "report")


def _role(cohort: Cohort) -> str:
    return "classifier" if cohort.task == "beats" else "window"


def defaults_of(cohort: Cohort) -> dict[str, Any]:
    """A recipe's keys. A table seldom has the rhythm labels that training from nothing needs, so it fine-tunes."""
    role, own = _role(cohort), any(map(is_table, cohort.sources))
    table = over_base({"data": cohort.sources, "fine_tune": own}, role, None) | {"copies": 4}
    if not own:
        table["batch_size"] = 512 if role == "classifier" else 32
        table["train"] = {"epochs": 10 if role == "classifier" else 40, "learning_rate": 0.006}
    keys = msgspec.to_builtins(msgspec.convert(table, ModelRecipe))
    return {key: value for key, value in keys.items() if key not in _FIXED} | keys["train"] | {"seed": 0}


@dataclass(frozen=True)
class Shipped(Contender):
    def problem(self, cohort: Cohort) -> str | None:
        if cohort.columns:
            return "it needs recordings"
        known = {
            *CLASS_CODES,
            *RHYTHM_CODES,
            *(each.name for each in Bundle.open().manifest.models["window"].findings),
        }
        return None if known >= set(cohort.labels) else f"it does not know {min(set(cohort.labels) - known)}"

    def train(self, study: Study, folder: Path) -> Predictions:
        return _predictions(study, Bundle.open())


@dataclass(frozen=True)
class Edge(Contender):
    """Its one part, if it has any, is its teacher."""

    def problem(self, cohort: Cohort) -> str | None:
        if cohort.columns:
            return "it needs recordings"
        return problem_of(SHAPES[_role(cohort)], self._recipe(cohort))

    def train(self, study: Study, folder: Path) -> Predictions:
        cohort = study.cohort
        if not (folder / MANIFEST).exists():
            built = folder / "bundle"
            if not built.exists():
                records = _records(cohort, study.finished(self.parts[0]).chances["scored"] if self.parts else None)
                job = Job({_role(cohort): (self._recipe(cohort), self.settings["seed"])}, None, (), True, True)
                run(job, study.data, built, study.progress, lambda source, split: records[source, split])
            # The model's own folder is to be the bundle, and its manifest says that it is whole.
            for path in sorted(built.iterdir(), key=lambda path: path.name == MANIFEST):
                path.replace(folder / path.name)
            shutil.rmtree(built)
        return _predictions(study, Bundle.open(folder))

    def _recipe(self, cohort: Cohort) -> ModelRecipe:
        role, settings = _role(cohort), dict(self.settings)
        findings = [label for label in cohort.labels if label not in SHAPES[role].labels]
        table = {key: value for key, value in settings.items() if key not in (*_SCHEDULE, "seed")}
        table |= {"data": cohort.sources, "findings": findings, "train": {key: settings[key] for key in _SCHEDULE}}
        if settings["fine_tune"]:
            table["findings"] = over_base({"findings": findings}, role, None)["findings"]
        try:
            msgspec.convert(settings["seed"], int)
            return msgspec.convert(table, ModelRecipe)
        except msgspec.ValidationError as error:
            raise InputError(f"A setting of {self.name} is wrong: {error}.") from error


def _records(cohort: Cohort, taught: np.ndarray | None) -> Mapping[tuple[str, Split], list[Record]]:
    """Each with only what the other models are given: the study's cases and labels, and its rhythm."""
    rows: defaultdict[tuple[Ecg, str], list[int]] = defaultdict(list)
    for row, (case, split) in enumerate(zip(cohort.cases, cohort.splits.tolist(), strict=True)):
        rows[case.ecg, split].append(row)
    records: defaultdict[Any, list[Record]] = defaultdict(list)
    for (ecg, split), found in rows.items():
        record = ecg.record
        record = replace(record, leads_mv=record.leads_mv[:1]) if is_table(ecg.source) else record
        teaches = taught is not None and split == "train"
        if cohort.task == "beats":
            beats = np.array([cohort.cases[row].beat for row in found])
            labels, chances = (
                np.full(len(record.beat_labels), Q),
                np.full((len(record.beat_labels), len(CLASS_CODES)), np.nan),
            )
            labels[beats] = record.beat_labels[beats]
            if taught is not None:
                chances[np.ix_(beats, np.isin(CLASS_CODES, cohort.labels))] = taught[found]
            record = replace(record, beat_labels=labels, beats_taught=chances if teaches else None)
        else:
            findings = {name: value for name, value in record.findings.items() if name in cohort.labels}
            record = replace(record, findings=findings)
            if taught is not None and teaches:
                record = replace(record, taught=dict(zip(cohort.labels, taught[found[0]].tolist(), strict=True)))
        if split != "test":
            records[ecg.source, split].append(record)
    return records


def _predictions(study: Study, bundle: Bundle) -> Predictions:
    cohort, role = study.cohort, _role(study.cohort)
    models, network = showing_all(load_models(bundle.folder)), stored_network(bundle, role, "pruned")
    rows: defaultdict[Ecg, list[int]] = defaultdict(list)
    for row in (~cohort.within("train")).nonzero()[0].tolist():
        rows[cohort.cases[row].ecg].append(row)
    int8, exact = np.full((2, *cohort.truth.shape), np.nan)
    outputs = [(*network.shape.labels, *network.recipe.findings).index(label) for label in cohort.labels]
    for ecg, found in rows.items():
        if role == "classifier":
            times_s = np.array([cohort.cases[row].time_s for row in found])
            pair = _of_beats(ecg.record, times_s, models, network)
        else:
            pair = _of_recording(ecg.record, models, network)
        for chances, each in zip((int8, exact), pair, strict=False):
            chances[found] = each[:, outputs]
    if cohort.exclusive:
        int8, exact = (each / np.maximum(each.sum(axis=1, keepdims=True), 1e-9) for each in (int8, exact))
    record = next(iter(rows)).record
    time_ms = latency_ms(lambda: analyze(record.leads_mv[0], record.rate_hz, model=models))
    about = {
        "leads": ["I"],
        "size_bytes": budget.weight_bytes(bundle.graphs()),
        "latency_ms": round(time_ms / (len(record.beat_labels) if role == "classifier" else 1), 3),
    }
    return Predictions({"scored": int8, "int8": int8, "float": exact}, about)


@torch.no_grad()
def _of_beats(record: Record, times_s: np.ndarray, models: Models, network: Network) -> Iterator[np.ndarray]:
    """In int8 and in float, at the stream's own beats. One that it missed is declined."""
    view = view_of_record(record)
    if described := BeatFinder(models.graphs).advance(view):
        index, distance_s = nearest(times_s, view.seconds(described.beats["position"]))
        segments, features = described.signal[index], described.features[index]
        missed = np.where(distance_s > MATCH_S, np.nan, 0)[:, None]
        yield graph.softmax(models.graphs["classifier"].logits(segments, features)) + missed
        yield softmax(network(Batch(segments, features, np.empty(0))).numpy(), axis=1) + missed


@torch.no_grad()
def _of_recording(record: Record, models: Models, network: Network) -> Iterator[np.ndarray]:
    """From the stream's summary, and in float from the whole recording. Both decline what the stream declines."""
    summary = analyze(record.leads_mv[0], record.rate_hz, model=models).summary
    stated = summary.probabilities or {"unreadable": 1.0}
    int8 = [stated.get(name, 0.0) for name in RHYTHM_CODES]
    int8 += [summary.findings.get(name, np.nan) for name in network.recipe.findings]
    yield np.array([int8])
    if batch := recording_batch(record, network.recipe, models.graphs):
        logits, count = network(batch).numpy(), len(RHYTHM_CODES)
        yield np.hstack((softmax(logits[:, :count], axis=1), expit(logits[:, count:]))) + 0 * np.array(int8)
