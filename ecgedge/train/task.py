"""A model's training and validation examples, and its validation score."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path

import numpy as np
from rich.progress import Progress
from sklearn.metrics import f1_score, roc_auc_score

from ecgedge.data.augment import Noise
from ecgedge.data.corpora import MATERIALS, read_corpus
from ecgedge.data.ectopy import ventricular_beats
from ecgedge.data.record import Record, Split
from ecgedge.data.scripts import Scripts
from ecgedge.errors import InputError
from ecgedge.labels import CLASS_CODES, RHYTHM_CODES, SPELL_CODES, STATE_CODES, UNREADABLE
from ecgedge.runtime.backends import Model
from ecgedge.stream.spec import SHAPES
from ecgedge.train.beat_sampling import ClassifierSampler, DetectorSampler, RefereeSampler
from ecgedge.train.examples import BeatExamples, ClipExamples, Examples, Sample, SequenceExamples, WindowExamples
from ecgedge.train.recipe import ModelRecipe
from ecgedge.train.sampling import Sampler
from ecgedge.train.sequence_sampling import SequenceSampler
from ecgedge.train.state_sampling import SentinelSampler
from ecgedge.train.window_sampling import WindowSampler

_SAMPLERS: dict[str, type[Sampler]] = {
    "detector": DetectorSampler,
    "referee": RefereeSampler,
    "classifier": ClassifierSampler,
    "sentinel": SentinelSampler,
    "sequence": SequenceSampler,
    "window": WindowSampler,
}
_SCORED = {
    "detector": ("beat",),
    "referee": ("beat",),
    "classifier": CLASS_CODES,
    "sentinel": STATE_CODES,
    "sequence": SPELL_CODES[1:],
    "window": tuple(code for code in RHYTHM_CODES if code != UNREADABLE),
}

_FEWEST_POSITIVES = 2

Reader = Callable[[str, Split], Iterable[Record]]


@dataclass(frozen=True)
class Task:
    name: str
    train: Examples
    validation: Examples

    @property
    def score_name(self) -> str:
        parts = [f"F1 of {', '.join(_SCORED[self.name])}"] * bool(self._certain.any())
        return "mean " + ", averaged with mean ".join(parts + ["AUROC of the findings"] * bool(self._ranked))

    @property
    def _certain(self) -> np.ndarray:
        """The validation examples that have exactly one right label."""
        return self.validation.allowed.sum(axis=1) == 1

    @property
    def _ranked(self) -> list[int]:
        """The findings that validation has on both sides."""
        findings = self.validation.findings
        return (
            (np.minimum((findings == 1).sum(axis=0), (findings == 0).sum(axis=0)) >= _FEWEST_POSITIVES)
            .nonzero()[0]
            .tolist()
        )

    @property
    def learnt(self) -> np.ndarray:
        """Which findings training has on both sides."""
        return (self.train.findings == 1).any(axis=0) & (self.train.findings == 0).any(axis=0)

    def score(self, logits: np.ndarray) -> float:
        labels, certain, parts = SHAPES[self.name].labels, self._certain, []
        if certain.any():
            truth, guess = (
                self.validation.allowed[certain].argmax(axis=1),
                logits[certain, : len(labels)].argmax(axis=1),
            )
            scored = [labels.index(label) for label in _SCORED[self.name]]
            parts.append(np.nan_to_num(f1_score(truth, guess, labels=scored, average="macro", zero_division=np.nan)))
        if ranked := self._ranked:
            pairs = ((self.validation.findings[:, index], logits[:, len(labels) + index]) for index in ranked)
            parts.append(np.mean([roc_auc_score(truth[truth >= 0], found[truth >= 0]) for truth, found in pairs]))
        return float(np.mean(parts or 0))


class Tasks:
    """Builds tasks from a data folder, reading each corpus once."""

    def __init__(self, data: Path, progress: Progress, reader: Reader | None = None) -> None:
        self._data, self._progress, self._reader = data, progress, reader or partial(read_corpus, data)
        self.records = cache(self._read)

    def build(self, name: str, recipe: ModelRecipe, seed: int, upstream: Mapping[str, Model]) -> Task:
        return Task(name, *(self._examples(name, recipe, seed, upstream, split) for split in ("train", "validation")))

    def _track(self, records: Iterable[Record], description: str) -> Iterator[Record]:
        """With a bar that goes when it is full."""
        bar = self._progress.add_task(description, total=None)
        yield from self._progress.track(records, task_id=bar)
        self._progress.remove_task(bar)

    def _read(self, corpus: str, split: Split) -> list[Record]:
        return list(self._track(self._reader(corpus, split), f"read {corpus} {split}"))

    def _examples(
        self, name: str, recipe: ModelRecipe, seed: int, upstream: Mapping[str, Model], split: Split
    ) -> Examples:
        noise, scripts = (self.records(each, split) if each in recipe.data else [] for each in MATERIALS)
        # Validation examples do not depend on the seed, so that runs can be compared.
        rng = np.random.default_rng([seed, 1] if split == "train" else 0)
        records = [
            record for corpus in recipe.data if corpus not in MATERIALS for record in self.records(corpus, split)
        ]
        sampler = _SAMPLERS[name](
            recipe, upstream, Noise(noise), ventricular_beats(records, rng), rng, Scripts(scripts)
        )
        pieces = [piece for record in records for piece in sampler.pieces(record)]
        tracked = self._track(pieces, f"{name}: {split} examples")
        if split == "train":
            groups: list[Sequence[Sample | None]] = []
            for piece in tracked:
                groups += [_copies(sampler, piece, recipe.copies)] * sampler.turns(piece)
            for _ in range(round(sampler.noise_share * len(pieces))):
                groups.append([sampler.sample(sampler.noise.alone(sampler.rng), True) for _ in range(recipe.copies)])
        else:
            groups = [[sampler.sample(sampler.to_validate(piece), False)] for piece in tracked]
        found = [samples for group in groups if (samples := [sample for sample in group if sample])]
        if sum(len(samples[0].allowed) for samples in found) < 2:
            raise InputError(f"{', '.join(recipe.data)} in {self._data} gave no {split} examples for the {name}.")
        if SHAPES[name].pooled:
            return WindowExamples(found)
        kind = SequenceExamples if SHAPES[name].lag else ClipExamples if SHAPES[name].streams else BeatExamples
        return kind([sample for samples in found for sample in samples])


def _copies(sampler: Sampler, piece: Record, count: int) -> Sequence[Sample | None]:
    """The first copy is the piece as recorded."""
    return [sampler.sample(sampler.vary(piece) if index else piece, True) for index in range(count)]
