"""Apple Watch and Samsung Health Monitor CSV: `key,value` lines, then one sample a line.

It is not valid CSV: a decimal comma may be unquoted. Apple translates the keys but keeps their
order, so a line is known by its value and its neighbours. The wearer's name and birth date come
before the recording's date, and nothing is taken from there by position.
"""

import re
from collections.abc import Iterator
from functools import partial

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import Stored, in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import TIME_WORDS, choose_lead, mv_per_unit, time_of, words_of

_PADDING = " \t,;|\"'\u00a0"
_UNTIDY = (*_PADDING.replace(",", ""), ",\n", "\n,", "\n\n")
_PAIR = re.compile(r"([^,;\t|]*)[,;\t|]?(.*)")
# A spreadsheet takes a decimal comma for a separator, and saves it as its own.
_COMMA = re.compile(r'"? *[,;\t|] *"?')
_SAMPLE = re.compile(r"[-+−]?[.,]?\d[\d.,\s'eE+-]*")
_RATE = re.compile(r"(\d+(?:[.,]\d+)?)\s*([^\W\d]*)")
_HERTZ = {"hz", "hertz", "hercios", "ヘルツ", "赫兹"}
_VERDICT_KEYS = {"classification", "klassifizierung", "clasificación", "分類", "分类"}
_DATE_AND_TIME = re.compile(r"\d+\D+\d+\D+\d+\D+\d+[:.]\d\d")
_HEADER_LINES = 60
_SHORTEST_S = 25  # that a watch saves


def _header(source: Source) -> tuple[list[tuple[str, str]], int]:
    """The pairs above the first sample, and that sample's line."""
    pairs: list[tuple[str, str]] = []
    lines = [line[:500].strip(_PADDING) for line in source.head_lines[:_HEADER_LINES]]
    for number, line in enumerate(lines):
        if _is_sample(line):
            return pairs, number
        if line and (pair := _PAIR.match(line)):
            pairs.append((pair[1].strip(_PADDING).lower(), pair[2].strip(_PADDING)))
    return pairs, len(lines)


def _rate_hz(pairs: list[tuple[str, str]]) -> float | None:
    """The value in hertz or, in a language not known here, the number two lines above the unit."""
    rates = [_RATE.fullmatch(_COMMA.sub(",", value)) for _, value in pairs]
    rate = next((rate for rate in rates if rate and rate[2].lower() in _HERTZ), rates[-3])
    return float(rate[1].replace(",", ".")) if rate else None


def _unit_line(pairs: list[tuple[str, str]]) -> int | None:
    """It ends the header, or only the lead follows it. Anything else there names a table's columns."""
    index = len(pairs) - 1 - (pairs[-1][0] == "lead")
    return index if len(words_of(pairs[index][1])) == 1 and mv_per_unit(pairs[index][1]) else None


def recognises(source: Source) -> bool:
    pairs, _ = _header(source)
    if len(pairs) < 5 or (unit_line := _unit_line(pairs)) is None:
        return False
    return bool(_rate_hz(pairs)) and not TIME_WORDS & set(words_of(pairs[unit_line][0]))


def read(source: Source, lead: str | None) -> list[Stored]:
    pairs, first_line = _header(source)
    rate_hz, unit_line, keyed = _rate_hz(pairs), _unit_line(pairs), dict(pairs)
    assert rate_hz
    assert unit_line is not None
    dated = [index for index, (key, value) in enumerate(pairs) if _DATE_AND_TIME.match(value) and "birth" not in key]
    about = pairs[dated[-1] :] if dated else []
    in_apples_order = len(about) == 8 and unit_line == len(pairs) - 1
    verdict = next((keyed[key] for key in _VERDICT_KEYS & keyed.keys()), about[1][1] if in_apples_order else "")
    samsung = "created time" in keyed or "galaxy" in keyed.get("device", "").lower()
    numeral = re.search(r"(?<![A-Z])I+$", keyed.get("lead", pairs[unit_line - 1][1]).upper())
    lead_name = numeral[0] if numeral else "I"
    choose_lead([lead_name], lead)
    stored = Stored(
        partial(_blocks, source, first_line, rate_hz),
        rate_hz,
        mv_per_unit(pairs[unit_line][1]),
        device="Samsung Galaxy Watch" if samsung else "Apple Watch",
        device_verdict=verdict or None,
        lead=lead_name,
        start_time=time_of(about[0][1]) if about else None,
    )
    return [stored]


def _blocks(source: Source, first_line: int, rate_hz: float) -> Iterator[np.ndarray]:
    body = "".join(source.text().replace("−", "-").split("\n", first_line)[first_line:])
    text = body.strip(_PADDING + "\n")
    try:
        # Stripping each line takes as long as parsing them, and a watch's own file needs none.
        values = _numbers("\n".join(filter(None, _lines(text))) if any(mark in text for mark in _UNTIDY) else text)
    except ValueError as error:
        number = next(
            (number for number, line in enumerate(_lines(body), first_line + 1) if line and not _is_sample(line)), None
        )
        raise InputError(f"{f'line {number}' if number else 'a line'} is not a sample. Export it again") from error
    if len(values) < (_SHORTEST_S - 0.5) * rate_hz and _ends_mid_number(_lines(body)):
        raise InputError(f"it is cut off in the middle of a line, after {len(values) / rate_hz:.0f} s. Export it again")
    return in_memory(values)()


def _lines(text: str) -> list[str]:
    return [line.strip(_PADDING) for line in text.split("\n")]


def _ends_mid_number(lines: list[str]) -> bool:
    """No line end, and fewer decimals than the other samples have."""
    decimals = [len("".join(_COMMA.split(line.replace(".", ","))[1:])) for line in lines[-200:] if line]
    return bool(decimals and lines[-1] and decimals[-1] < np.median(decimals))


def _numbers(text: str) -> np.ndarray:
    if any(mark in text for mark in ';\t|" '):
        text = _COMMA.sub(",", text)
    # The commoner mark is the decimal one. The other can only group thousands.
    decimal, other = (",", ".") if text.count(",") > text.count(".") else (".", ",")
    grouping = f"{other}' \u00a0\u202f"
    if any(mark in text for mark in grouping):
        text = re.sub(rf"(?<=\d)[{grouping}](?=\d\d\d(?!\d))", "", text)
    return np.array(text.replace(decimal, ".").split("\n") if text else [], float)


def _is_sample(line: str) -> bool:
    return bool(_SAMPLE.fullmatch(_COMMA.sub(",", line)))
