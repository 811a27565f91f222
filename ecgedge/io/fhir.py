"""FHIR Observations with sampled ECG data: one, a list, or a Bundle."""

from collections.abc import Iterator
from typing import Any

import msgspec
import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.documents import decode_json, starts_json
from ecgedge.io.recording import Stored, in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, lead_named, mv_per_unit, time_of

# ISO/IEEE 11073 codes of the leads' potentials.
_LEADS = {"131329": "I", "131330": "II", "131389": "III", "131390": "aVR", "131391": "aVL", "131392": "aVF"}
_LEADS |= {str(131330 + number): f"V{number}" for number in range(1, 7)}
_ANY_LEAD = "131328"
_APPLE = "HKElectrocardiogram."


class _Coding(msgspec.Struct):
    code: str = ""


class _Concept(msgspec.Struct):
    coding: list[_Coding] = []


class _Quantity(msgspec.Struct):
    value: float = 0.0
    unit: str = ""
    code: str = ""


class _Sampled(msgspec.Struct):
    origin: _Quantity
    period: float = 0.0
    factor: float = 1.0
    dimensions: int = 1
    data: str = ""


class _Component(msgspec.Struct, rename="camel"):
    code: _Concept = msgspec.field(default_factory=_Concept)
    value_sampled_data: _Sampled | None = None
    value_quantity: _Quantity | None = None
    value_string: str | None = None


class _Observation(_Component, rename="camel"):
    component: list[_Component] = []
    effective_period: dict[str, Any] = {}
    effective_date_time: str | None = None


def recognises(source: Source) -> bool:
    """Any JSON that no other reader knows: `resourceType` may come last, after the samples."""
    return starts_json(source)


def read(source: Source, lead: str | None) -> list[Stored]:
    resources = list(_resources(decode_json(source, Any)))
    if not resources:
        raise InputError("it is JSON, but not a FHIR, Fitbit or Movesense ECG export. See docs/devices.md")
    observations = (
        msgspec.convert(each, _Observation, strict=False) for each in resources if each["resourceType"] == "Observation"
    )
    return [stored for observation in observations if (stored := _recording(observation, lead))]


def _resources(document: Any) -> Iterator[dict[str, Any]]:
    for item in document if isinstance(document, list) else [document]:
        if isinstance(item, dict) and "resourceType" in item:
            yield item
            yield from _resources(
                [entry.get("resource") for entry in item.get("entry") or [] if isinstance(entry, dict)]
            )


def _recording(observation: _Observation, wanted: str | None) -> Stored | None:
    by_code: dict[str, _Component] = {}
    leads: dict[str, list[_Sampled]] = {}
    for component in (observation, *observation.component):
        codes = [coding.code for coding in component.code.coding]
        by_code |= dict.fromkeys(codes, component)
        names = [_LEADS.get(code, "ECG") for code in codes if code in _LEADS or code == _ANY_LEAD]
        if component.value_sampled_data and (names or _ANY_LEAD in by_code):
            leads.setdefault(names[0] if names else "ECG", []).append(component.value_sampled_data)
    if not leads:
        return None
    name = list(leads)[choose_lead(list(leads), wanted)]
    values, first = np.concatenate([_values(part) for part in leads[name]]), leads[name][0]

    def stated(key: str) -> _Component:
        return by_code.get(_APPLE + key, _Component())

    count, frequency = (
        stated("NumberOfVoltageMeasurements").value_quantity,
        stated("SamplingFrequency").value_quantity,
    )
    if count and len(values) < count.value:
        raise InputError(f"it has {len(values)} of the {count.value:.0f} samples that it lists. Export it again")
    # The standard's period is in ms. Some writers use seconds; as ms those would mean over 20 kHz.
    period_s = first.period / 1000 if first.period >= 0.05 else first.period
    times = [time_of(text) for text in (*observation.effective_period.values(), observation.effective_date_time)]
    return Stored(
        in_memory(values),
        frequency.value if frequency else 1 / period_s if period_s else None,
        mv_per_unit(first.origin.code) or mv_per_unit(first.origin.unit),
        "Apple Watch" if any(code.startswith(_APPLE) for code in by_code) else None,
        stated("Classification").value_string,
        lead_named(name),
        min(filter(None, times), key=lambda time: time.timestamp(), default=None),  # start and end can be swapped
    )


def _values(sampled: _Sampled) -> np.ndarray:
    if sampled.dimensions != 1:
        raise InputError("it interleaves several signals in one component, which ecgedge does not read")
    words = ["nan" if word in ("E", "L", "U") else word for word in sampled.data.split()]  # error, or out of range
    return sampled.origin.value + sampled.factor * np.array(words, float)
