"""Units, lead names, numbers and dates as files and people write them."""

import re
from collections.abc import Sequence
from datetime import datetime

from ecgedge.errors import InputError

_MV_PER_UNIT = {"nv": 1e-6, "uv": 1e-3, "mv": 1.0, "v": 1e3}
_SPELLINGS = {"micro": "u", "µ": "u", "μ": "u", "\ufffd": "u", "milli": "m", "nano": "n", "volts": "v", "volt": "v"}
_STANDARD_LEADS = ("I", "II", "III", "aVR", "aVL", "aVF", "V1", "V2", "V3", "V4", "V5", "V6", "MLII", "MLIII")
_LEADS = {name.lower(): name for name in _STANDARD_LEADS} | {"lead1": "I", "lead2": "II", "lead3": "III"}
SECONDS_PER_UNIT = {
    **dict.fromkeys(("s", "sec", "secs", "seconds"), 1.0),
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 1e-3),
    **dict.fromkeys(("us", "µs", "μs", "micros", "microseconds"), 1e-6),
    **dict.fromkeys(("ns", "nanos", "nanoseconds"), 1e-9),
}
TIME_WORDS = {"t", "time", "times", "timestamp", "datetime", "elapsed", "zeit", "tiempo", "temps", *SECONDS_PER_UNIT}
_ECG_WORDS = {"ecg", "ekg"}
_SIGNAL_WORDS = {"voltage", "signal", "value", "amplitude"}


def words_of(label: str) -> list[str]:
    """Lower-case words: "ECG_V1 [µV]" gives ecg, v1, uv."""
    label = re.sub(r"(?<=[a-z]{2})(?=[A-Z][a-z])", " ", label).lower()
    for spelling, short in _SPELLINGS.items():
        label = re.sub(f"{spelling}(?=v|\\b)", short, label)
    label = re.sub(r"\b([umn]) v\b", r"\1v", label)
    return re.findall(r"[^\W\d_]+\d*|\d+", label)


def mv_per_unit(label: str) -> float | None:
    """The size of the unit that a label ends in, such as "µV" or "ecg (mV)"."""
    words = words_of(label)
    return _MV_PER_UNIT.get(words[-1]) if words else None


def lead_named(label: str) -> str | None:
    """The standard name of the lead in a label such as "ECG Lead_1", "EKG I" or "v5 (mV)"."""
    words = [word for word in words_of(label) if word not in _ECG_WORDS and word not in _MV_PER_UNIT]
    joined = "".join(words)
    return _LEADS.get(joined) or _LEADS.get(joined.removeprefix("lead"))


def choose_lead(labels: Sequence[str], wanted: str | None) -> int:
    """The index of the wanted lead, given by name or by its number from 1; by default Lead I."""
    leads = [lead_named(label) for label in labels]
    choices = ", ".join(label or f"column {number}" for number, label in enumerate(labels[:20], 1))
    if wanted is not None:
        for index, label in enumerate(labels):
            if wanted.casefold() == label.casefold() or (leads[index] and leads[index] == lead_named(wanted)):
                return index
        if wanted.isdecimal() and 1 <= int(wanted) <= len(labels):
            return int(wanted) - 1
        raise InputError(f"it has no lead {wanted!r}. Pass --lead with a name or a number from 1 of: {choices}")
    words = [{word.rstrip("0123456789") for word in words_of(label)} for label in labels]
    for likely in (
        [lead == "I" for lead in leads],
        [lead is not None for lead in leads],
        [bool(each & _ECG_WORDS) for each in words],
    ):
        if any(likely):
            return likely.index(True)
    named = [index for index, each in enumerate(words) if each & (_SIGNAL_WORDS | _MV_PER_UNIT.keys())]
    if len(labels) == 1 or len(named) == 1:
        return named[0] if named else 0
    raise InputError(
        f"it does not say which signal is the ECG. Pass --lead with a name or a number from 1 of: {choices}"
    )


def time_of(text: object) -> datetime | None:
    """An ISO 8601 time, give or take the zone's spelling. A time that cannot be read is not an error."""
    text = re.sub(r"\s*([+-])(\d):", r"\g<1>0\2:", str(text).strip())
    try:
        return datetime.fromisoformat(re.sub(r"\s+(?=[+-]\d)", "", text))
    except ValueError:
        return None
