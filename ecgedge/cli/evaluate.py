"""`ecgedge evaluate`."""

from enum import StrEnum
from typing import Annotated, Any, cast

import typer

from ecgedge.cli.common import (
    AsJson,
    Backend,
    BundleArgument,
    Data,
    console,
    load_stages,
    print_json,
    progress,
    quiet_litert,
    table_of,
)
from ecgedge.text import printable


class Split(StrEnum):
    VALIDATION = "validation"
    TEST = "test"
    ALL = "all"


def evaluate(
    data: Data,
    bundle: BundleArgument = None,
    split: Annotated[
        Split | None,
        typer.Option(
            help="Make choices on validation; keep test for the final score.",
            show_default="test, or all of a table that the bundle was not trained on",
        ),
    ] = None,
    subgroups: Annotated[bool, typer.Option("--subgroups", help="Also print the scores by sex and age.")] = False,
    backend: Backend = "litert",
    as_json: AsJson = False,
) -> None:
    """Score the int8 stream, with its own detected beats, on labelled data.

    Example: ecgedge evaluate --data physionet
    """
    from ecgedge.evaluate import run

    quiet_litert()
    load_stages()
    with progress() as bars:
        scores = run.evaluate(data, bundle, backend, cast(Any, split and split.value), bars)
    if as_json:
        print_json(scores)
    else:
        _print_tables(scores, subgroups)


def _print_tables(scores: dict[str, Any], subgroups: bool) -> None:
    from ecgedge.evaluate.tables import tables, worst
    from ecgedge.wording import NOTICE

    out = console()
    out.print(f"Split: {scores['split']}. In brackets: 95% intervals, by bootstrap over patients.")
    for title, columns, rows in tables(scores, subgroups):
        table = table_of(title, *(column.title for column in columns))
        for name, cells in rows.items():
            table.add_row(printable(name), *(cell.replace(" ", "\n") for cell in cells))
        out.print(table)
    if scores["not_assessed"]:
        out.print(f"Labels in the data that this bundle does not assess: {', '.join(scores['not_assessed'])}\n")
    if lines := list(worst(scores)):
        out.print("Worst records; --json has a line for every one", *map(printable, lines), "", sep="\n")
    out.print(NOTICE)
