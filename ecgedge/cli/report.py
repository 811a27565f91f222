"""`ecgedge report`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ecgedge.cli.common import (
    AsJson,
    Gain,
    Intervals,
    Lead,
    ModelOption,
    Rate,
    Unit,
    Which,
    complain,
    load_stages,
    print_json,
    progress,
    quiet_litert,
)
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports
from ecgedge.text import printable

if TYPE_CHECKING:
    from ecgedge.io import Recording

_PAGES = (".html", ".htm")


def report(
    file: Annotated[Path, typer.Argument(help="A recording; or a folder or an export, for the history of all.")],
    out: Annotated[Path, typer.Option(metavar="X.html|png|pdf|svg", help="A page, or a picture of the strip.")],
    start: Annotated[
        int | None, typer.Option(min=0, metavar="SECONDS", help="For a picture of a long recording: where to begin.")
    ] = None,
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    lead: Lead = None,
    recording: Which = None,
    intervals: Intervals = False,
    model: ModelOption = None,
    as_json: AsJson = False,
) -> None:
    """Write a page that works offline, with the verdict, the trace on ECG paper, and charts.

    Example: ecgedge report export.zip --out history.html
    """
    with heavy_imports():
        from ecgedge.cli import inputs
        from ecgedge.io.reading import scan

    inputs.check_out(out, (*_PAGES, *inputs.PICTURES), file)
    is_page = out.suffix.lower() in _PAGES
    if is_page and start is not None:
        raise InputError("--start is for a picture, such as --out strip.png.")
    found = scan(file, rate, unit, gain, lead)
    chosen = inputs.numbered(found, recording)
    only = None if is_page and len(chosen) > 1 else inputs.only_one(found, recording)

    with heavy_imports():
        from ecgedge.bundles.load import load_models
        from ecgedge.files import write_bytes
        from ecgedge.plot import save_figure
        from ecgedge.report import analysed, page, picture
        from ecgedge.streaming import Stream

    quiet_litert()
    new_stream, failures = partial(Stream, model=load_models(model), intervals=intervals), 0
    load_stages()
    if only is None:
        failures = _history(chosen, new_stream, out)
    else:
        with analysed.analysed(only, new_stream) as result:
            if is_page:
                write_bytes(out, page.recording_page(only, result).encode())
            else:
                save_figure(picture.picture_of(only, result, start), out)
    if as_json:
        print_json({"out": str(out), "recordings": len(chosen) - failures, "failed": failures})
    else:
        print(f"Wrote {printable(str(out))}")
    raise typer.Exit(2 if failures else 0)


def _history(recordings: dict[int, "Recording | InputError"], new_stream: Any, out: Path) -> int:
    """One bad recording does not keep the user from the others. Return how many there were."""
    from ecgedge.files import write_bytes
    from ecgedge.report.page import Entry, history_page
    from ecgedge.result import streamed

    entries, failed = [], []
    with progress() as bars:
        for number, recording in bars.track(recordings.items(), description="Analysing"):
            try:
                if isinstance(recording, InputError):
                    raise recording
                entries.append(
                    Entry(number, recording, streamed(recording.blocks(), new_stream(recording.rate_hz)).summary)
                )
            except InputError as error:
                complain(f"Recording {number}: {error}")
                failed.append(number)
        if not entries:
            raise InputError("None of the recordings could be read.")
        bars.add_task("Drawing", total=None)
        write_bytes(out, history_page(entries, failed, new_stream).encode())
    return len(failed)
