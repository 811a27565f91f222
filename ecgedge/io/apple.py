"""Apple Watch and Samsung Health Monitor CSV: `key,value` lines, then one sample a line.

It is not valid CSV: a decimal comma may be unquoted. Apple translates the keys but keeps their
order, so a line is known by its value and its neighbours. Lines above the recording's date hold the
wearer's name and birth date, and are never looked at.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import Stored, in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, mv_per_unit, time_of

_PADDING = " \t,;|\"'\u00a0"
_PAIR = re.compile(r"([^,;\t|]*)[,;\t|]?(.*)")
_SAMPLE = re.compile(r"[-+−]?[.,]?\d[\d.,\s'eE+-]*")
_RATE = re.compile(r"(\d+(?:[.,]\d+)?)\"?\s*[^\W\d]*")
_DATE_AND_TIME = re.compile(r"\d+\D+\d+\D+\d+\D+\d+[:.]\d\d")
_HEADER_LINES = 60


def _header(source: Source) -> tuple[list[tuple[str, str]], int]:
    """The pairs above the first sample, and that sample's line."""
    pairs: list[tuple[str, str]] = []
    lines = source.head_lines[:_HEADER_LINES]
    for number, line in enumerate(lines):
        if _SAMPLE.fullmatch(line.strip(_PADDING)):
            return pairs, number
        if line.strip(_PADDING) and (pair := _PAIR.match(line.strip(_PADDING))):
            pairs.append((pair[1].strip(_PADDING).lower(), pair[2].strip(_PADDING)))
    return pairs, len(lines)


def recognises(source: Source) -> bool:
    pairs, _ = _header(source)
    return len(pairs) >= 5 and bool(_RATE.fullmatch(pairs[-3][1])) and mv_per_unit(pairs[-1][1]) is not None


def read(source: Source, lead: str | None) -> list[Stored]:
    pairs, first_line = _header(source)
    *earlier, (_, rate), (_, lead_text), (_, unit) = pairs
    dated = [index for index, (_, value) in enumerate(earlier) if _DATE_AND_TIME.match(value)]
    about = earlier[dated[-1] :] if dated else []
    keyed = dict(earlier)
    verdict = keyed.get("classification", about[1][1] if len(about) == 5 else "")
    model = keyed.get("device", about[-1][1] if len(about) == 5 else "")
    samsung = "created time" in keyed or "galaxy" in model.lower()
    numeral = re.search(r"I+$", lead_text.upper())
    lead_name = numeral[0] if numeral else "I"
    choose_lead([lead_name], lead)
    rate_match = _RATE.fullmatch(rate)
    assert rate_match
    stored = Stored(
        partial(_blocks, source, first_line),
        rate_hz=float(rate_match[1].replace(",", ".")),
        mv_per_value=mv_per_unit(unit),
        device="Samsung Galaxy Watch" if samsung else "Apple Watch",
        device_verdict=verdict or None,
        lead=lead_name,
        start_time=time_of(about[0][1]) if about else None,
    )
    return [stored]


def _blocks(source: Source, first_line: int) -> Iterator[np.ndarray]:
    lines = [line.strip(_PADDING) for line in source.text().replace("−", "-").split("\n")[first_line:]]
    text = "\n".join(filter(None, lines))
    # The commoner mark is the decimal one. The other can only group thousands.
    decimal, grouping = (",", ".") if text.count(",") > text.count(".") else (".", ",")
    plain = partial(re.compile(rf"(?<=\d)[{grouping}' \u00a0\u202f](?=\d\d\d(?!\d))").sub, "")
    if any(mark in text for mark in f"{grouping}' \u00a0\u202f"):
        text = plain(text)
    try:
        values = np.array(text.replace(decimal, ".").split("\n") if text else [], float)
    except ValueError:
        for number, line in enumerate(lines, first_line + 1):
            try:
                float(plain(line).replace(decimal, ".") or 0)
            except ValueError:
                raise InputError(f"line {number} is not a sample. Export the recording again") from None
        raise
    return in_memory(values)()
