"""`ecgedge evaluate`."""

from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from ecgedge.cli.common import (
    NOTICE,
    AsJson,
    Backend,
    BundleArgument,
    Data,
    console,
    print_json,
    progress,
    quiet_litert,
)


class Split(StrEnum):
    VALIDATION = "validation"
    TEST = "test"


def evaluate(
    data: Data,
    bundle: BundleArgument = None,
    split: Annotated[
        Split, typer.Option(help="Make choices on validation; keep test for the final score.")
    ] = Split.TEST,
    backend: Backend = "litert",
    as_json: AsJson = False,
) -> None:
    """Score the int8 stream, with its own detected beats, on labelled data.

    Example: ecgedge evaluate --data physionet
    """
    from ecgedge.evaluate import run

    quiet_litert()
    with progress() as bars:
        scores = run.evaluate(data, bundle, backend, cast(Any, split.value), bars)
    if as_json:
        print_json(scores)
    else:
        _print_tables(scores)


def _print_tables(scores: dict[str, Any]) -> None:
    from rich import box
    from rich.table import Table

    beats = Table(f"Beats, {scores['split']}", "Count", "Sensitivity", "Precision", "V F1", "S F1", box=box.SIMPLE_HEAD)
    for corpus, row in scores["beats"].items():
        f1s = (f"{row['classes'][label]['f1']:.3f}" for label in "VS")
        beats.add_row(corpus, f"{row['beats']:,}", f"{row['sensitivity']:.2%}", f"{row['precision']:.2%}", *f1s)
    titles = ("Count", "Mean F1", "Normal", "AF", "Other", "Declined")
    rhythm = Table(f"Rhythm, {scores['split']}", *titles, box=box.SIMPLE_HEAD)
    for corpus, row in scores["rhythm"].items():
        f1s = (f"{row['classes'][label]['f1']:.3f}" for label in ("normal", "af", "other"))
        rhythm.add_row(corpus, f"{row['recordings']:,}", f"{row['score']:.3f}", *f1s, f"{row['declined']:.1%}")
    console().print(*(table for table in (beats, rhythm) if table.rows), NOTICE)
