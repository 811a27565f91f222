"""`ecgedge stream`."""

from pathlib import Path
from typing import Annotated, cast

import typer

from ecgedge.cli.common import AsJson, Backend, Gain, Intervals, Lead, ModelOption, Rate, Unit, Which
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports


def stream(
    file: Annotated[
        str, typer.Argument(help="A device's export, a folder, a zip, a serial device, or - for standard input.")
    ],
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    lead: Lead = None,
    recording: Which = None,
    realtime: Annotated[bool, typer.Option("--realtime", help="Replay the file at its own pace.")] = False,
    intervals: Intervals = False,
    out: Annotated[
        Path | None,
        typer.Option(metavar="X.csv|jsonl|ann", help="Also save beats and episodes: CSV, JSON Lines or WFDB."),
    ] = None,
    model: ModelOption = None,
    backend: Backend = "litert",
    device: Annotated[str, typer.Option(metavar="cpu|cuda", help="For --backend torch.")] = "cpu",
    as_json: AsJson = False,
) -> None:
    """Find the beats and the rhythm of a recording, as it arrives.

    Live input is in millivolts unless --unit says otherwise.

    Example: ecgedge stream export.zip
    """
    with heavy_imports():
        from ecgedge.cli import inputs, saving
        from ecgedge.io.reading import scan

    # Before the slow import of the stream, so that a mistake is named at once.
    live = inputs.is_live(file)
    found = [inputs.live_recording(file, rate, unit, gain)] if live else scan(file, rate, unit, gain, lead)
    recordings = inputs.numbered(found, recording)
    if all(isinstance(each, InputError) for each in recordings.values()):
        raise cast(InputError, next(iter(recordings.values())))
    if out:
        saving.check(out, file, recordings)

    with heavy_imports():
        from ecgedge.cli.session import Session

    raise typer.Exit(Session(model, backend, device, intervals, as_json, live, realtime).run(recordings, out))
