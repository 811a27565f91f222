"""BITalino and other PLUX devices, as OpenSignals saves text, and BioSPPy's simple text format."""

import re
from functools import partial

import msgspec

from ecgedge.errors import InputError
from ecgedge.io.columns import expected_rows, values_in
from ecgedge.io.layout import find_layout
from ecgedge.io.recording import Stored
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead

# The sensor's supply voltage over its gain: the file has neither. Other PLUX devices need --gain.
_BITALINO_SPAN_MV = 3300 / 1100


class _Device(msgspec.Struct):
    sensor: list[str]
    label: list[str]
    column: list[str]
    resolution: list[int]
    rate_hz: float = msgspec.field(name="sampling rate")
    device: str = ""


def _comments(source: Source) -> str:
    return "\n".join(line.strip() for line in source.head_lines[:30] if line.lstrip().startswith("#"))


def recognises(source: Source) -> bool:
    return bool(re.search("opensignals text file|simple text format", _comments(source), re.IGNORECASE))


def read(source: Source, lead: str | None) -> list[Stored]:
    comments = _comments(source)
    description = re.search(r"\{.*\}", comments)
    return [_opensignals(source, description[0], lead) if description else _biosppy(source, comments, lead)]


def _opensignals(source: Source, description: str, lead: str | None) -> Stored:
    channels, offset = [], 0  # the devices' columns follow one another
    for device in msgspec.json.decode(description, type=dict[str, _Device]).values():
        channels += [(device, offset, *pair) for pair in zip(device.sensor, device.label, strict=True)]
        offset += len(device.column)
    if lead is None and not any(sensor.upper() in ("ECG", "ECGBIT", "RAW") for _, _, sensor, _ in channels):
        raise InputError("none of its sensors is an ECG")
    names = [
        label if lead and not lead.upper().startswith("ECG") else sensor.removesuffix("BIT")
        for _, _, sensor, label in channels
    ]
    device, offset, _, label = channels[choose_lead(names, lead)]
    column = device.column.index(label)
    # Some versions list a resolution for every column, others only for the sensors' own.
    levels = 2 ** device.resolution[column - len(device.column)]
    bitalino = "bitalino" in device.device.lower()
    layout = find_layout(source)
    return Stored(
        lambda: (counts - levels / 2 for counts in values_in(source, layout, offset + column)),
        device.rate_hz,
        _BITALINO_SPAN_MV / levels if bitalino else None,
        "BITalino" if bitalino else "PLUX",
        lead=None,
        expected_samples=expected_rows(source),
    )


def _biosppy(source: Source, comments: str, lead: str | None) -> Stored:
    rate = re.search(r"sampling rate \(hz\):=\s*([\d.]+)", comments, re.IGNORECASE)
    labels = re.search(r"labels:=(.*)", comments, re.IGNORECASE)
    column = choose_lead(labels[1].split() if labels else [""], lead)
    blocks = partial(values_in, source, find_layout(source), column)
    return Stored(blocks, float(rate[1]) if rate else None, None, lead=None, expected_samples=expected_rows(source))
