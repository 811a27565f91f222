"""What a worker does: some files to one part. It writes nothing, so doing it twice is harmless."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import pyarrow as pa

from ecgedge.batch import parts
from ecgedge.bundles.load import load_models, quiet_litert
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports
from ecgedge.text import anonymous

if TYPE_CHECKING:
    from ecgedge.events import Summary
    from ecgedge.io import Recording

_FIGURES = ("duration_s", "rhythm", "reason", "heart_rate_bpm", "min_heart_rate_bpm", "max_heart_rate_bpm")
_MORE_FIGURES = ("af_burden", "readable_fraction", "sdnn_ms", "rmssd_ms")
COLUMNS = (
    *("file", "recording", "error", "device", "device_verdict", "start_time", "lead", "rate_hz"),
    *(*_FIGURES, "beats", *_MORE_FIGURES, "episodes", "flagged", "attention"),
)


class Input(NamedTuple):
    path: Path
    name: str
    stamp: str
    size: int


@dataclass(frozen=True)
class Options:
    rate_hz: float | None
    unit: str | None
    gain: float | None
    lead: str | None
    model: Path | None
    intervals: bool
    version: str


class Finished(NamedTuple):
    part: bytes | None
    failed: list[parts.Done]  # these are in no part, so the next run tries them again


@cache
def own_version() -> str:
    return version("ecgedge")


@cache
def _warm_up() -> None:
    with heavy_imports():
        import_module("ecgedge.result")
        import_module("ecgedge.stream.pipeline").load_stages()
    quiet_litert()


def failure(file: Input, reason: str) -> parts.Done:
    return parts.Done(file.name, file.stamp, [{"recording": 0, "error": reason}])


def analyse(files: Sequence[Input], options: Options) -> Finished:
    if own_version() != options.version:
        raise InputError(
            f"A worker has ecgedge {own_version()}, and this computer {options.version}. Install the same."
        )
    _warm_up()
    load_models(options.model)
    done: list[parts.Done] = []
    failed, tables = [], []
    for file in files:
        try:
            rows, beats = _file(file, options)
        except Exception as error:  # whatever one file does, the others go on
            failed.append(failure(file, _reason(file, error)))
            continue
        (done if beats else failed).append(parts.Done(file.name, file.stamp, rows))
        tables += beats
    return Finished(parts.encoded(pa.concat_tables(tables), done) if done else None, failed)


def _file(file: Input, options: Options) -> tuple[list[parts.Row], list[pa.Table]]:
    # Only a worker needs these, and they take a second to load.
    from ecgedge.io.reading import scan
    from ecgedge.result import streamed
    from ecgedge.streaming import Stream

    rows, tables = [], []
    for number, recording in enumerate(scan(file.path, options.rate_hz, options.unit, options.gain, options.lead)):
        try:
            if isinstance(recording, InputError):
                raise recording
            stream = Stream(recording.rate_hz, model=options.model, intervals=options.intervals)
            result = streamed(recording.blocks(), stream)
        except InputError as error:
            rows.append({"recording": number, "error": _reason(file, error)})
            continue
        beats = result.beats
        episodes = ";".join(sorted({each.label for each in result.episodes}))
        rows.append({"recording": number, "beats": len(beats), "episodes": episodes} | _row(recording, result.summary))
        columns = [[getattr(beat, name) for beat in beats] for name in parts.BEATS.names[2:]]
        tables.append(pa.table([[file.name] * len(beats), [number] * len(beats), *columns], schema=parts.BEATS))
    return rows, tables


def _row(recording: "Recording", summary: "Summary") -> parts.Row:
    row = {name: getattr(recording, name) for name in ("device", "device_verdict", "lead", "rate_hz")}
    row["start_time"] = recording.start_time and recording.start_time.isoformat()
    row |= {name: getattr(summary, name) for name in (*_FIGURES, *_MORE_FIGURES, "attention")}
    row |= {f"beats_{label}": count for label, count in summary.beats.items()} | summary.intervals
    if not recording.is_other_lead:
        row |= {"flagged": ";".join(summary.flagged)} | {f"p_{name}": each for name, each in summary.findings.items()}
    return row


def _reason(file: Input, error: Exception) -> str:
    """Without the folders above the cohort, which may be named after a person."""
    text = str(error) if isinstance(error, InputError) else repr(error)
    text = text.replace(str(file.path), file.name).replace(str(file.path.parent), ".")
    return anonymous(text).encode(errors="replace").decode()
