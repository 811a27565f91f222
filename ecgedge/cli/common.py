"""Options and output that the commands share."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ecgedge.extras import heavy_imports
from ecgedge.text import printable

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress
    from rich.table import Table

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Backend = Annotated[
    str,
    typer.Option(
        help="litert, onnx or torch; or the firmware, on this computer (c) or an emulated cortex-m4 or cortex-m55."
    ),
]
Rate = Annotated[float | None, typer.Option(metavar="HZ", help="The sampling rate, if the file has none.")]
Unit = Annotated[str | None, typer.Option(metavar="uV|mV|V", help="The unit, if the file has none.")]
Gain = Annotated[float | None, typer.Option(help="For raw ADC values: counts per millivolt, or per --unit.")]
Lead = Annotated[str | None, typer.Option(help="A lead's name, or its number from 1. By default Lead I.")]
Which = Annotated[str | None, typer.Option(help="One of several recordings: its number from 0, or its file name.")]
Intervals = Annotated[bool, typer.Option("--intervals", help="Also measure PR, QRS and QT.")]
ModelOption = Annotated[Path | None, typer.Option(metavar="BUNDLE", help="By default the shipped one.")]
BundleArgument = Annotated[
    Path | None, typer.Argument(metavar="[BUNDLE]", help="A folder from `ecgedge train`; by default the shipped one.")
]
Data = Annotated[
    Path, typer.Option(metavar="DIR", help="A folder of data sets in their official layouts, or with your labels.csv.")
]


def complain(message: str) -> None:
    print(f"ecgedge: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value), flush=True)


def console(stderr: bool = False) -> "Console":
    from rich.console import Console

    stream = sys.stderr if stderr else sys.stdout
    if hasattr(stream, "reconfigure"):
        stream.reconfigure(errors="replace")
    return Console(stderr=stderr, markup=False, highlight=False, emoji=False, width=None if stream.isatty() else 120)


def progress() -> "Progress":
    """Bars on standard error, if that is a terminal."""
    from rich.progress import Progress

    return Progress(
        console=console(stderr=True), transient=True, redirect_stdout=False, disable=not sys.stderr.isatty()
    )


def table_of(title: str, *titles: str) -> "Table":
    """A column of names, and then columns of figures."""
    from rich import box
    from rich.table import Column, Table

    figures = (Column(each, justify="right", overflow="fold") for each in titles)
    return Table(Column(title, overflow="fold"), *figures, box=box.SIMPLE_HEAD, collapse_padding=True, pad_edge=False)


def quiet_litert() -> None:
    from ecgedge.bundles import load

    load.quiet_litert()


def load_stages() -> None:
    def announce() -> None:
        if sys.stderr.isatty():
            complain("Compiling the stages for this computer, which takes some seconds.")

    with heavy_imports():
        from ecgedge.stream import pipeline

        pipeline.load_stages(announce)


@contextmanager
def resumable() -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        complain("Interrupted. Run the same command again to resume.")
        raise
