"""One cohort's folder: cached features and finished models, so that a study goes on where it stopped."""

import hashlib
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import numpy as np
from rich.progress import Progress

from ecgedge.data.corpora import CORPORA
from ecgedge.data.record import Split
from ecgedge.files import read_arrays, write_arrays, write_bytes
from ecgedge.runtime.studied import DESCRIPTION, Studied, read_studied
from ecgedge.runtime.timing import repeated
from ecgedge.study.cohort import Case, Cohort, Ecg
from ecgedge.study.features import representation
from ecgedge.study.scores import best_thresholds

_CHANCES = "chances.npz"
_CHUNKS = 32


class Inputs(NamedTuple):
    values: np.ndarray  # [case, feature], or [case, lead, sample]
    names: list[str]
    latency_ms: float  # of making them for one case


@dataclass
class Predictions:
    """Probabilities are `[case, label]`, NaN for a case that the model was not asked about or declined."""

    chances: dict[str, np.ndarray]  # under "scored", and for a network "float" and "int8"
    about: dict[str, Any] = field(default_factory=dict)  # fields of its description


@dataclass(frozen=True)
class Contender(ABC):
    name: str
    settings: Mapping[str, Any]
    parts: Sequence["Contender"] = ()

    @abstractmethod
    def train(self, study: "Study", folder: Path) -> Predictions:
        """Keep any unfinished work in `folder`, and go on from it."""

    def problem(self, cohort: Cohort) -> str | None:
        """Why it cannot learn this task. This is asked of every model before any is trained."""
        return None

    def was_trained_with(self, settings: Mapping[str, Any]) -> bool:
        """Whether a finished model of its name with these settings is this one, though its identity differs."""
        return False

    @property
    def identity(self) -> list[Any]:
        return [dict(sorted(self.settings.items())), *(part.identity for part in self.parts)]


class Finished(NamedTuple):
    folder: Path
    about: Studied
    chances: dict[str, np.ndarray]


class Study:
    def __init__(self, cohort: Cohort, data: Path, out: Path, progress: Progress) -> None:
        self.cohort, self.data, self.progress = cohort, data, progress
        self.folder = out / f"{cohort.task}-{cohort.digest}"
        self.is_final = bool(cohort.within("test").any())  # a search has no test cases, and exports nothing

    def finished(self, model: Contender) -> Finished:
        folder = self.folder / f"{model.name}-{hashlib.sha256(msgspec.json.encode(model.identity)).hexdigest()[:6]}"
        if not folder.exists():
            others = ((each, read_studied(each)) for each in sorted(self.folder.glob(f"{model.name}-??????")))
            folder = next((each for each, about in others if about and model.was_trained_with(about.settings)), folder)
        if not (about := read_studied(folder)):
            for part in model.parts:
                self.finished(part)
            folder.mkdir(parents=True, exist_ok=True)
            self.progress.console.print(f"Training {model.name}")
            start_s = time.monotonic()
            predictions = model.train(self, folder)
            about = self._described(model, predictions, time.monotonic() - start_s)
            write_arrays(folder / _CHANCES, predictions.chances)
            write_bytes(folder / DESCRIPTION, msgspec.json.format(msgspec.json.encode(about)) + b"\n")
        return Finished(folder, about, read_arrays(folder / _CHANCES))

    def _described(self, model: Contender, predictions: Predictions, train_s: float) -> Studied:
        cohort, validation = self.cohort, self.cohort.within("validation")
        about: dict[str, Any] = {
            "leads": list(cohort.form.leads),
            "thresholds": []
            if cohort.exclusive
            else best_thresholds(cohort.truth[validation], predictions.chances["scored"][validation]),
        }
        return Studied(
            model=model.name,
            task=cohort.task,
            labels=list(cohort.labels),
            exclusive=cohort.exclusive,
            settings=dict(model.settings),
            credits=[CORPORA[name].credit for name in cohort.sources if name in CORPORA],
            length_s=cohort.form.length_s,
            columns=list(cohort.columns),
            train_s=round(train_s, 1),
            **about | predictions.about,
        )

    def inputs(self, name: str, split: Split | None = None) -> Inputs:
        """A representation of every case, or of one split."""
        cohort = self.cohort if split is None else self.cohort.only(self.cohort.within(split))
        if cohort.values is not None:
            return Inputs(cohort.values, list(cohort.columns), 0.0)
        folder = self.folder / "features"
        folder.mkdir(parents=True, exist_ok=True)
        chunks, bar = [], self.progress.add_task(f"Features: {name}", total=len(cohort.cases))
        for number, rows in enumerate(np.array_split(np.arange(len(cohort.cases)), min(_CHUNKS, len(cohort.cases)))):
            path = folder / f"{name}.{split or 'all'}.{number}.npz"
            if not path.exists():
                write_arrays(path, self._represented(name, [cohort.cases[int(row)] for row in rows], timed=not number))
            chunks.append(read_arrays(path))
            self.progress.advance(bar, len(rows))
        self.progress.remove_task(bar)
        values = np.concatenate([chunk["values"] for chunk in chunks])
        return Inputs(values, chunks[0]["names"].tolist(), float(chunks[0]["latency_ms"]))

    def _represented(self, name: str, cases: Sequence[Case], timed: bool) -> dict[str, np.ndarray]:
        represent, form = representation(name), self.cohort.form
        found = represent(cases, form)
        names = [] if isinstance(found, np.ndarray) else list(found)
        with np.errstate(over="ignore"):
            values = (np.column_stack([*found.values()]) if names else found).astype(np.float32)
        arrays = {"values": np.where(np.isfinite(values), values, np.nan)}
        if timed:
            ecg, beat = cases[0]
            # A recording is filtered anew for each call; a beat shares that work with all the others.
            time_ms = latency_ms(
                lambda: represent([Case(Ecg(ecg.record, ecg.rows) if beat is None else ecg, beat)], form)
            )
            arrays |= {"names": np.array(names, str), "latency_ms": np.array(time_ms)}
        return arrays


def latency_ms(call: Callable[[], object]) -> float:
    return 1000 * float(np.median(repeated(call, budget_s=0.05)))
