"""A model's training and validation examples, and its validation score."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
from rich.progress import Progress
from sklearn.metrics import f1_score

from ecgedge.data.augment import Noise
from ecgedge.data.corpora import read_corpus
from ecgedge.data.record import Record, Split
from ecgedge.errors import InputError
from ecgedge.runtime.backends import Runner
from ecgedge.train.examples import BeatExamples, Examples, Sample, WindowExamples
from ecgedge.train.recipe import SHAPES, ModelRecipe
from ecgedge.train.sampling import SAMPLERS, Sampler

_SCORED = {"detector": ("beat",), "classifier": ("N", "S", "V"), "window": ("normal", "af", "other")}


@dataclass(frozen=True)
class Task:
    name: str
    train: Examples
    validation: Examples

    @property
    def score_name(self) -> str:
        return f"mean F1 of {', '.join(_SCORED[self.name])}"

    def score(self, logits: np.ndarray) -> float:
        """Over the validation examples that have exactly one right label."""
        allowed = self.validation.allowed
        certain = allowed.sum(axis=1) == 1
        labels = [SHAPES[self.name].labels.index(label) for label in _SCORED[self.name]]
        truth, guess = allowed[certain].argmax(axis=1), logits[certain].argmax(axis=1)
        return float(f1_score(truth, guess, labels=labels, average="macro", zero_division=0))


class Tasks:
    """Builds tasks from a data folder, reading each corpus once."""

    def __init__(self, data: Path, progress: Progress) -> None:
        self._data, self._progress = data, progress
        self._records = cache(self._read)

    def build(self, name: str, recipe: ModelRecipe, seed: int, upstream: Mapping[str, Runner]) -> Task:
        return Task(name, *(self._examples(name, recipe, seed, upstream, split) for split in ("train", "validation")))

    def _track(self, records: Iterable[Record], description: str) -> Iterator[Record]:
        """With a bar that goes when it is full."""
        bar = self._progress.add_task(description, total=None)
        yield from self._progress.track(records, task_id=bar)
        self._progress.remove_task(bar)

    def _read(self, corpus: str, split: Split) -> list[Record]:
        return list(self._track(read_corpus(self._data, corpus, split), f"read {corpus} {split}"))

    def _examples(
        self, name: str, recipe: ModelRecipe, seed: int, upstream: Mapping[str, Runner], split: Split
    ) -> Examples:
        noise = Noise(self._records("nstdb", split) if "nstdb" in recipe.data else [])
        # Validation examples do not depend on the seed, so that runs can be compared.
        rng = np.random.default_rng([seed, 1] if split == "train" else 0)
        sampler = SAMPLERS[name](recipe, upstream, noise, rng)
        records = [record for corpus in recipe.data if corpus != "nstdb" for record in self._records(corpus, split)]
        pieces = [piece for record in records for piece in sampler.pieces(record)]
        tracked = self._track(pieces, f"{name}: {split} examples")
        if split == "train":
            groups = [_copies(sampler, piece, recipe.copies) for piece in tracked]
            for _ in range(round(sampler.noise_share * len(pieces))):
                groups.append([sampler.sample(noise.alone(sampler.rng), True) for _ in range(recipe.copies)])
        else:
            groups = [[sampler.sample(piece, False)] for piece in tracked]
        found = [samples for group in groups if (samples := [sample for sample in group if sample])]
        if sum(len(samples[0].allowed) for samples in found) < 2:
            raise InputError(f"{', '.join(recipe.data)} in {self._data} gave no {split} examples for the {name}.")
        if SHAPES[name].pooled:
            return WindowExamples(found)
        return BeatExamples([sample for samples in found for sample in samples])


def _copies(sampler: Sampler, piece: Record, count: int) -> Sequence[Sample | None]:
    """The first copy is the piece as recorded."""
    return [sampler.sample(sampler.vary(piece) if index else piece, True) for index in range(count)]
