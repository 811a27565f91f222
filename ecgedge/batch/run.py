"""`batch`: find the files, skip those that are done, and have the rest analysed."""

import hashlib
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.progress import Progress

from ecgedge.batch import folder
from ecgedge.batch.work import Input, Options
from ecgedge.bundles.load import load_models, stamp_of
from ecgedge.errors import InputError
from ecgedge.io.archives import in_folder
from ecgedge.io.physionet import signal_files
from ecgedge.io.reading import given_mv_per_value
from ecgedge.labels import LEVELS
from ecgedge.limits import checked_rate_hz
from ecgedge.stream.summary.intervals import IntervalMeter
from ecgedge.text import anonymous

_CHUNK_FILES, _CHUNK_BYTES, _FEWEST_CHUNKS = 100, 16 * 2**20, 32
_ERRORS_NAMED = 5


def run(
    source: Path, out: Path, options: Options, scheduler: str | None, workers: int | None, progress: Progress
) -> dict[str, Any]:
    # A mistake that every file would share is named once, before any work.
    given_mv_per_value(options.unit, options.gain)
    IntervalMeter(checked_rate_hz(options.rate_hz or 512), load_models(options.model).on_intervals)
    files = _inputs(source, _identity(options))
    with folder.opened(out) as results:
        if remaining := results.remaining(files):
            from dask.system import CPU_COUNT

            from ecgedge.batch import cluster

            chunks = list(_chunks(remaining))
            bar = progress.add_task("Analysing", total=len(files), completed=len(files) - len(remaining))
            with cluster.connected(scheduler, min(workers or CPU_COUNT, len(chunks))) as client:
                if not client.nthreads():
                    progress.console.print("The scheduler has no workers yet. Waiting for one.")
                for chunk, finished in cluster.finished(client, chunks, options):
                    results.add(chunk, *finished)
                    progress.advance(bar, len(chunk))
        results.write_summary(files)
        rhythms: Counter[str | None] = Counter()
        levels: Counter[str | None] = Counter()
        errors: list[str] = []
        for row in results.rows(files):
            rhythms[row.get("rhythm")] += 1
            levels[row.get("attention")] += 1
            errors += [row["error"]] if "error" in row and len(errors) < _ERRORS_NAMED else []
    counts = {"files": len(files), "skipped": len(files) - len(remaining), "recordings": rhythms.total()}
    counts["failed"] = rhythms.pop(None, 0)
    attention = {code: levels[code] for code in reversed(LEVELS) if levels[code]}
    return {"out": str(out), **counts, "rhythms": dict(rhythms), "attention": attention, "first_errors": errors}


def _identity(options: Options) -> bytes:
    digest = hashlib.sha256(repr(replace(options, model=None)).encode())
    for path in sorted(stamp_of(options.model)[0].iterdir()):
        digest.update(path.read_bytes() if path.suffix in (".json", ".tflite", ".onnx") else b"")
    return digest.digest()


def _inputs(source: Path, identity: bytes) -> list[Input]:
    if not source.exists():
        raise InputError(f"There is no {source}. Name a folder of recordings.")
    source = source.absolute()
    try:
        paths = [path for path in in_folder(source) if not folder.is_result(path)] if source.is_dir() else [source]
    except InputError as error:
        raise InputError(f"Cannot read {source}: {error}.") from error
    if not paths:
        raise InputError(f"{source} has no files that could be recordings. docs/devices.md lists the formats.")
    root = source if source.is_dir() else source.parent
    return [_input(path, root, identity) for path in paths]


def _input(path: Path, root: Path, identity: bytes) -> Input:
    """The time of the last change of status catches an edit that kept the size and the date."""
    name = anonymous(os.fsencode(path.relative_to(root).as_posix()).decode(errors="backslashreplace"))
    stats = [each.stat() for each in (path, *signal_files(path)) if each.is_file()]
    about = repr([(stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns) for stat in stats])
    return Input(
        path, name, hashlib.sha256(identity + about.encode()).hexdigest()[:16], sum(stat.st_size for stat in stats)
    )


def _chunks(files: Sequence[Input]) -> Iterator[list[Input]]:
    """Large enough that Dask's own work is small, and small enough that all workers end together."""
    most, size = min(max(len(files) // _FEWEST_CHUNKS, 1), _CHUNK_FILES), 0
    chunk: list[Input] = []
    for file in files:
        if chunk and (len(chunk) == most or size + file.size > _CHUNK_BYTES):
            yield chunk
            chunk, size = [], 0
        chunk.append(file)
        size += file.size
    yield chunk
