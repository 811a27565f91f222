"""Options and output that the commands share."""

import gc
import json
import os
import sys
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ecgedge.errors import InputError

if TYPE_CHECKING:
    from rich.console import Console
    from rich.progress import Progress

NOTICE = "ecgedge is not a medical device."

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
BundleArgument = Annotated[
    Path | None, typer.Argument(metavar="[BUNDLE]", help="A folder from `ecgedge train`; by default the shipped one.")
]
Data = Annotated[
    Path, typer.Option(metavar="DIR", help="A folder of data sets in their official layouts, or with your labels.csv.")
]


def printable(text: str) -> str:
    """Text from a file, without the control characters that a terminal would obey."""
    return "".join("?" if unicodedata.category(character) in ("Cc", "Cf", "Cs") else character for character in text)


def complain(message: str) -> None:
    print(f"ecgedge: {printable(message)}", file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value))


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


@contextmanager
def heavy_imports() -> Iterator[None]:
    """Modules are never garbage, yet collecting among them takes a quarter of a short run."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def quiet_litert() -> None:
    """LiteRT announces itself once a process, from C++, and has no setting for that: let it do so unheard."""
    from ecgedge.runtime.bundle import load_models

    # The shipped bundle is missing only while it is being rebuilt.
    with Path(os.devnull).open("wb") as sink, suppress(InputError):
        stderr = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            load_models()
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)
