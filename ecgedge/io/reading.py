"""`read`: find the format, then settle the rate and the unit between the file and the user."""

import csv
import math
import os
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io import (
    apple,
    archives,
    edf,
    fhir,
    fitbit,
    kardia,
    movesense,
    npy,
    opensignals,
    physionet,
    polar,
    table,
    withings,
)
from ecgedge.io.recording import Recording, Stored, to_millivolts
from ecgedge.io.refusals import refuse_known
from ecgedge.io.source import Source
from ecgedge.io.words import mv_per_unit
from ecgedge.limits import checked_rate_hz

# The first that recognises a file reads it. FHIR takes any JSON that is left, and a table any text.
READERS = (physionet, kardia, edf, npy, fitbit, movesense, fhir, opensignals, withings, polar, apple, table)
_RATE_AGREEMENT = 0.02


def read(
    path: str | os.PathLike[str],
    *,
    rate_hz: float | None = None,
    unit: str | None = None,
    gain: float | None = None,
    lead: str | int | None = None,
) -> list[Recording]:
    """The recordings in a file, a folder or a zip archive. docs/devices.md lists the formats.

    Args:
        path: What to read. Its format is known by its content.
        rate_hz: The sampling rate in Hz, for a file that does not state it.
        unit: "uV", "mV" or "V", for a file that does not state it.
        gain: For raw ADC values: counts per `unit`, or per millivolt if there is no `unit`.
        lead: A lead's name, or its number from 1. By default Lead I.

    Raises:
        InputError: If any recording cannot be read.

    Example:
        >>> [each.rate_hz for each in ecgedge.read("examples/synthetic_apple_watch.csv")]
        [512.0]
    """
    recordings = []
    for found in scan(path, rate_hz, unit, gain, None if lead is None else str(lead)):
        if isinstance(found, InputError):
            raise found
        recordings.append(found)
    return recordings


def scan(
    path: str | os.PathLike[str], rate_hz: float | None, unit: str | None, gain: float | None, lead: str | None
) -> list[Recording | InputError]:
    """As `read`, but a file that cannot be read gives its error and does not hide the others."""
    given_rate_hz = None if rate_hz is None else checked_rate_hz(rate_hz)
    given_scale = given_mv_per_value(unit, gain)
    found: list[Recording | InputError] = []
    with _blaming(os.fspath(path)):
        files = _files(Path(path))
    for file in files:
        sources = []
        with _noting(str(file), found):
            sources = archives.unpacked(file)
        for source in sources:
            with _noting(source.name, found):
                found += [_settle(source, stored, given_rate_hz, given_scale) for stored in _stored(source, lead)]
            source.forget_head()
    if not found:
        raise InputError(f"Cannot read {path}: it has no ECG recordings. Record one on the device, then export again.")
    return found


def given_mv_per_value(unit: str | None, gain: float | None) -> float | None:
    scale = None if unit is None else mv_per_unit(unit)
    if unit is not None and scale is None:
        raise InputError(f"There is no unit {unit!r}. Pass --unit uV, mV or V.")
    if gain is None:
        return scale
    if not (gain and math.isfinite(gain)):
        raise InputError(f"--gain is ADC counts per millivolt, so it cannot be {gain}.")
    return (scale or 1.0) / gain


def _files(path: Path) -> list[Path]:
    return archives.in_folder(path) if path.is_dir() else [physionet.header_of(path) or path]


def _stored(source: Source, lead: str | None) -> list[Stored]:
    refuse_known(source)
    for reader in READERS:
        if reader.recognises(source):
            return reader.read(source, lead)
    if source.path is None:
        raise InputError("it cannot be read inside an archive. Unzip it first")
    raise InputError("it is binary data in no format that ecgedge knows. A WFDB signal needs its .hea file beside it")


def _settle(source: Source, stored: Stored, given_rate_hz: float | None, given_scale: float | None) -> Recording:
    rate_hz, scale = stored.rate_hz or given_rate_hz, given_scale or stored.mv_per_value
    if not rate_hz or not scale:
        missing = {"sampling rate": "--rate HZ"} if not rate_hz else {}
        missing |= {"unit": "--unit uV|mV|V (or, for ADC counts, --gain COUNTS_PER_MV)"} if not scale else {}
        raise InputError(
            f"it does not state its {' or '.join(missing)}. If it is an ECG, pass {' and '.join(missing.values())}"
        )
    if given_rate_hz and abs(given_rate_hz / rate_hz - 1) > _RATE_AGREEMENT:
        raise InputError(f"it gives a rate of {rate_hz:g} Hz, not {given_rate_hz:g}. Leave out --rate")
    return Recording(
        checked_rate_hz(rate_hz),
        stored.device,
        stored.device_verdict,
        stored.lead,
        stored.start_time,
        stored.expected_samples,
        source.name,
        partial(_millivolts, source.name, stored, scale),
    )


def _millivolts(name: str, stored: Stored, scale: float) -> Iterator[np.ndarray]:
    empty = True
    with _blaming(name):
        for values in stored.blocks():
            if len(values):
                empty = False
                yield to_millivolts(values, scale)
        if empty:
            raise InputError("it has a header but no samples, so it is cut off. Export it again")


@contextmanager
def _noting(name: str, found: list[Recording | InputError]) -> Iterator[None]:
    try:
        with _blaming(name):
            yield
    except InputError as error:
        found.append(error)


@contextmanager
def _blaming(name: str) -> Iterator[None]:
    """Give the readers' errors, and those of the libraries under them, the file's name."""
    try:
        yield
    except InputError as error:
        reason = str(error)
        raise InputError(
            f"Cannot read {name}: {reason[0].lower()}{reason[1:]}{'' if reason[-1] in '.?' else '.'}"
        ) from error
    except OSError as error:
        other = f" ({error.filename})" if error.filename and str(error.filename) != str(Path(name)) else ""
        raise InputError(f"Cannot read {name}: {error.strerror or error}{other}.") from error
    except (
        ValueError,
        LookupError,
        ArithmeticError,
        EOFError,
        RuntimeError,
        csv.Error,
        zipfile.BadZipFile,
        zlib.error,
    ) as error:
        raise InputError(f"Cannot read {name}: it is damaged or cut off ({error}).") from error
