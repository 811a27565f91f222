"""Stream every record of a split, and score the events against its labels."""

from collections.abc import Iterable, Iterator
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import Literal, get_args

from msgspec.structs import replace
from rich.progress import Progress

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import load_models
from ecgedge.data.corpora import CORPORA, MATERIALS, read_corpus
from ecgedge.data.record import Record, Split
from ecgedge.data.table import DEFAULT_NAME, Table, is_table, table_path
from ecgedge.errors import InputError
from ecgedge.evaluate.beats import beat_scores
from ecgedge.evaluate.bootstrap import Scores
from ecgedge.evaluate.episodes import atrial_scores, episode_scores
from ecgedge.evaluate.findings import finding_scores
from ecgedge.evaluate.noise import NOISE, with_noise
from ecgedge.evaluate.outcome import Outcome, outcomes_of
from ecgedge.evaluate.rhythm import rhythm_scores
from ecgedge.evaluate.safety import safety_scores
from ecgedge.evaluate.spells import scene_scores
from ecgedge.result import analyze
from ecgedge.runtime.backends import FIRMWARE_BACKENDS
from ecgedge.runtime.models import Models

# EC57 gives a detector five minutes to learn. The CPSC 2021 records are often shorter than that.
NOISY = "mitdb+noise"
SKIP_S = {"mitdb": 300.0, NOISY: 300.0, "svdb": 300.0}
POOLED = "pooled"
UNDIAGNOSED = ("cinc2017",)  # its findings are only implied by its verdicts: fit to train on, but not to score
_SCORED = tuple(name for name in CORPORA if name not in (*MATERIALS, "vfdb", "mitdb-paced"))  # those have scenes

Part = Split | Literal["all"]


def evaluate(data: Path, model: Path | None, backend: str, split: Part | None, progress: Progress) -> Scores:
    """Scores for each data set that `data` has."""
    bundle = Bundle.open(model)
    window = bundle.manifest.models["window"]
    if backend in FIRMWARE_BACKENDS:
        run, findings = partial(analyze, backend=backend, model=model), list(window.assessed.values())
    else:
        run, findings = partial(analyze, model=showing_all(load_models(model, backend))), window.findings
    split = split or _default_split(data, bundle)

    def streamed(name: str, records: Iterable[Record]) -> list[Outcome]:
        return outcomes_of(progress.track(records, description=name), run)

    sets = {name: outcomes for name, records in labelled_sets(data, split) if (outcomes := streamed(name, records))}
    scores: Scores = {"split": split, "beats": {}, "episodes": {}, "atrial": {}, "rhythm": {}, "findings": {}}
    for name, outcomes in sets.items():
        if annotated := [each for each in outcomes if each.record.episodes_s]:
            scores["beats"][name] = beat_scores(annotated, SKIP_S.get(name, 0.0))
            if name != NOISY:
                scores["episodes"][name] = episode_scores(annotated, SKIP_S.get(name, 0.0))
                scores["atrial"][name] = atrial_scores(annotated, SKIP_S.get(name, 0.0))
        if judged := [each for each in outcomes if each.record.rhythms]:
            scores["rhythm"][name] = rhythm_scores(judged)
    records_of = cache(partial(_records_of, data, split))
    scores |= safety_scores(records_of, sets, streamed, SKIP_S)
    scores["scenes"] = scene_scores(records_of, sets, streamed)
    diagnosed = _diagnosed_sets(sets)
    if len(diagnosed) > 1:
        diagnosed[POOLED] = list(chain(*diagnosed.values()))
    for name, outcomes in diagnosed.items():
        if (found := finding_scores(outcomes, findings))["labels"]:
            scores["findings"][name] = found
    present = {name for outcomes in diagnosed.values() for each in outcomes for name in each.record.findings}
    scores["not_assessed"] = sorted(present - {finding.name for finding in window.assessed.values()})
    if not (sets or scores["emergencies"]):
        raise InputError(
            f"{data} has no {split} records: no {DEFAULT_NAME}, and no folder named {', '.join(_SCORED)}. "
            "See docs/evaluation.md."
        )
    if not any(scores[kind] for kind in ("beats", "rhythm", "findings", "emergencies")):
        raise InputError(
            f"The {split} records of {data} have no rhythm label, and none that this bundle assesses with records "
            "on both sides. docs/own-data.md shows how to train on a new label."
        )
    return scores


def showing_all(models: Models) -> Models:
    """With the findings that the stream withholds too, so that anyone can see why. They are still never flagged."""
    window = models.entries["window"]
    shown = replace(window, findings=[replace(finding, assessed=True) for finding in window.findings])
    return Models(models.graphs, {**models.entries, "window": shown})


def _diagnosed_sets(sets: dict[str, list[Outcome]]) -> dict[str, list[Outcome]]:
    return {
        name: diagnosed
        for name, outcomes in sets.items()
        if name not in UNDIAGNOSED and (diagnosed := [each for each in outcomes if each.record.findings])
    }


def _read(data: Path, split: Part, name: str) -> Iterator[Record]:
    parts = get_args(Split) if split == "all" else (split,)
    return chain.from_iterable(read_corpus(data, name, part) for part in parts)


def _records_of(data: Path, split: Part, name: str) -> list[Record]:
    return list(_read(data, split, name)) if (data / (CORPORA[name].folder or name)).is_dir() else []


def labelled_sets(data: Path, split: Part) -> Iterator[tuple[str, Iterable[Record]]]:
    records = partial(_read, data, split)
    if table_path(data, DEFAULT_NAME).exists():
        yield "table", records(DEFAULT_NAME)
    for name in _SCORED:
        if (data / name).is_dir():
            yield name, records(name)
        if name == "mitdb" and split != "all" and (data / name).is_dir() and (data / "nstdb").is_dir():
            noise = next(each for each in records("nstdb") if each.name == NOISE)
            yield NOISY, (with_noise(record, noise) for record in records(name))


def _default_split(data: Path, bundle: Bundle) -> Part:
    """All of a user's table is unseen, unless the bundle may have been trained on it."""
    path, recipes = table_path(data, DEFAULT_NAME), [entry.recipe for entry in bundle.manifest.models.values()]
    own = any(recipe.get("fine_tune") or any(map(is_table, recipe["data"])) for recipe in recipes)
    alone = path.exists() and not any((data / name).is_dir() for name in _SCORED)
    return "all" if alone and not own and not Table(path).has_splits else "test"
