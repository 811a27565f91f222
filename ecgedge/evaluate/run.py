"""Stream every record of a split, and score the events against its labels."""

from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from rich.progress import Progress

from ecgedge.data.corpora import read_corpus
from ecgedge.data.record import RHYTHM_LABELS, Record, Split
from ecgedge.errors import InputError
from ecgedge.evaluate.beats import Confusion, beat_scores, confusion
from ecgedge.evaluate.scores import scores_of
from ecgedge.stream.result import Result, analyze

# EC57 gives a detector five minutes to learn. The CPSC 2021 records are often shorter than that.
BEAT_SKIP_S = {"mitdb": 300.0, "svdb": 300.0, "cpsc2021": 0.0}
RHYTHM_CORPORA = ("cinc2017",)


def evaluate(data: Path, model: Path | None, backend: str, split: Split, progress: Progress) -> dict[str, Any]:
    """Scores for each data set that `data` has."""

    def run(record: Record) -> Result:
        return analyze(record.leads_mv[0], record.rate_hz, backend=backend, model=model)

    known = (*BEAT_SKIP_S, *RHYTHM_CORPORA)
    scores: dict[str, Any] = {"split": split, "beats": {}, "rhythm": {}}
    for corpus in (name for name in known if (data / name).is_dir()):
        if records := list(read_corpus(data, corpus, split)):
            tracked = progress.track(records, description=corpus)
            if corpus in BEAT_SKIP_S:
                scores["beats"][corpus] = _score_beats(tracked, run, BEAT_SKIP_S[corpus])
            else:
                scores["rhythm"][corpus] = _score_rhythm(tracked, run)
    if not scores["beats"] and not scores["rhythm"]:
        raise InputError(f"{data} has no {split} records in a folder named {', '.join(known)}. See docs/training.md.")
    return scores


def _score_beats(records: Iterable[Record], run: Callable[[Record], Result], skip_s: float) -> dict[str, Any]:
    counts: dict[str, Confusion] = {}
    for record in records:
        result = run(record)
        counts[record.name] = confusion(record, result.beat_times, result.beat_labels, skip_s)
    return beat_scores(sum(counts.values(), Counter())) | {
        "records": {name: beat_scores(counts[name]) for name in counts}
    }


def _score_rhythm(records: Iterable[Record], run: Callable[[Record], Result]) -> dict[str, Any]:
    """A recording that the stream declines counts as a miss of its true class."""
    counts = Counter((min(record.rhythms), run(record).rhythm) for record in records)
    classes = {label: scores_of(counts, label) for label in RHYTHM_LABELS}
    return {
        "recordings": counts.total(),
        "score": sum(classes[label]["f1"] for label in ("normal", "af", "other")) / 3,
        "declined": sum(counts[label, "unreadable"] for label in RHYTHM_LABELS) / counts.total(),
        "classes": classes,
        "confusion": {truth: {found: counts[truth, found] for found in RHYTHM_LABELS} for truth in RHYTHM_LABELS},
    }
