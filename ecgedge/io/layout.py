"""Find where a text table's numbers start, and how they are separated."""

import csv
import re
from dataclasses import dataclass

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.source import Source

_NUMBER = re.compile(r"[-+]?(?:(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d+)?|inf(?:inity)?|nan)", re.IGNORECASE)
_CLOCK = re.compile(r"[\d/.-]*[T ]?\d+:\d\d[\d:.,]*(?: ?Z| ?[+-][\d:]+)?")
MISSING = ("", "nan", "NaN", "NAN", "NA", "na", "N/A", "n/a", "#N/A", "null", "NULL", "None", "-")
SPACES = " "
NO_SEPARATOR = "\x1f"
_SAMPLED_LINES = 400


@dataclass(frozen=True)
class Layout:
    preamble: list[str]  # every line above the numbers
    names: list[str]  # empty strings where there is no header
    rows: list[list[str]]  # the first of them
    separator: str
    decimal: str

    def column(self, index: int) -> list[str]:
        """The filled cells in the first rows."""
        cells = (row[index] for row in self.rows if index < len(row))
        return [cell for cell in cells if cell not in MISSING or _NUMBER.fullmatch(cell)]

    def numbers(self, index: int) -> np.ndarray | None:
        cells = self.column(index)
        if not cells or sum(bool(_NUMBER.fullmatch(cell)) for cell in cells) < 0.9 * len(cells):
            return None
        return np.array([cell.replace(",", ".") for cell in cells if _NUMBER.fullmatch(cell)], float)

    def is_clock(self, index: int) -> bool:
        cells = self.column(index)
        return bool(cells) and all(_CLOCK.fullmatch(cell) for cell in cells)


def cells_of(line: str, separator: str) -> list[str]:
    line = line.strip() if separator == SPACES else line
    cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
    return [cell.strip(" \t'").replace("−", "-") for cell in cells]


def find_layout(source: Source) -> Layout:
    lines = source.head_lines
    filled = [(number, line) for number, line in enumerate(lines) if line.strip(" \t,;|")]
    separator = _separator([line for _, line in filled[len(filled) // 2 :][:_SAMPLED_LINES]])
    rows = [(number, cells_of(line, separator)) for number, line in filled[: 2 * _SAMPLED_LINES]]
    numeric = [_numeric_cells(cells) if not lines[number].startswith("#") else 0 for number, cells in rows]
    usual = max(int(np.quantile(numeric[len(numeric) // 2 :] or [0], 0.1)), 1)
    # A title or a `key,value` line may hold a number too, but has words where the rows have numbers.
    shape = _wordless(rows[-1][1]) if rows else set()
    first = next((i for i, (_, cells) in enumerate(rows) if numeric[i] and _fits(cells, shape, usual)), None)
    if first is None:
        raise InputError("it has no columns of numbers, and is not an export that ecgedge knows. See docs/devices.md")
    while first and all(cell in MISSING for cell in rows[first - 1][1]):
        first -= 1

    body, headers = [cells for _, cells in rows[first:]], [cells for _, cells in rows[:first]]
    if separator == "," and is_decimal_comma(body, headers):
        separator, body = NO_SEPARATOR, [[",".join(cells)] for cells in body]
    width = max(map(len, body))
    decimal = "," if any("," in cell and _NUMBER.fullmatch(cell) for cells in body for cell in cells) else "."
    _refuse_thousands(body, width)
    header_lines = [lines[number].lstrip("# ") for number, _ in rows[:first]]
    names = _names([cells_of(line, separator if width > 1 else NO_SEPARATOR) for line in header_lines[-2:]], width)
    return Layout(lines[: rows[first][0]], names, body, separator, decimal)


def _separator(lines: list[str]) -> str:
    for separator in "\t;|":
        if 2 * sum(separator in line.strip() for line in lines) > len(lines):
            return separator
    spaced = sum(bool(re.search(r'\d"? +"?[-+.\d]', line)) and ":" not in line for line in lines)
    return SPACES if 2 * spaced > len(lines) else ","


def _numeric_cells(cells: list[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def _wordless(cells: list[str]) -> set[int]:
    return {index for index, cell in enumerate(cells) if _NUMBER.fullmatch(cell) or _CLOCK.fullmatch(cell)}


def _fits(cells: list[str], shape: set[int], usual: int) -> bool:
    words = {index for index, cell in enumerate(cells) if cell not in MISSING} - _wordless(cells)
    return not words & shape and len(cells) >= usual


def is_decimal_comma(body: list[list[str]], headers: list[list[str]]) -> bool:
    """Whether lines such as `-208,763` are one number and not two."""
    pairs = [cells for cells in body if len(cells) > 1]
    if not pairs or not all(len(c) == 2 and re.fullmatch(r"-?\d+", c[0]) and c[1].isdecimal() for c in pairs):
        return False
    if headers and len(headers[-1]) <= 2:
        return len(headers[-1]) == 1
    wholes = np.array([int(whole) for whole, _ in pairs])
    if (np.diff(wholes) >= 0).all() and wholes[-1] > wholes[0] + len(wholes) / 20:
        return False
    if len(pairs) < len(body) or any(whole[0] == "-" or re.match(r"0\d", part) for whole, part in pairs):
        return True
    raise InputError(
        f"a line such as {','.join(pairs[0])} may be one number or two. Add a header line that names each column"
    )


def _refuse_thousands(body: list[list[str]], width: int) -> None:
    """Among whole numbers, 1,128 and 1.128 are not decimals; but pandas would read them so."""
    for index in range(width):
        cells = [row[index] for row in body if index < len(row) and _NUMBER.fullmatch(row[index])]
        marked = [cell for cell in cells if not cell.lstrip("+-").isdecimal()]
        grouped = all(re.fullmatch(r"[-+]?[1-9]\d{0,2}[.,]\d{3}", cell) for cell in marked)
        if marked and grouped and len(cells) - len(marked) > len(cells) / 10:
            raise InputError(f"{marked[0]} in column {index + 1} has a thousands separator. Save it without them")


def _names(headers: list[list[str]], width: int) -> list[str]:
    """A row of units under the row of names is part of the names."""
    if not headers:
        return [""] * width
    names = headers[-1]
    units = re.compile(r"[(\[]?([munµμ]?[vs]|sec|seconds|hh:mm:ss\S*|-|)[)\]]?", re.IGNORECASE)
    if len(headers) == 2 and len(headers[0]) == len(names) and all(units.fullmatch(name) for name in names):
        names = [f"{name} {unit}".strip(" -") for name, unit in zip(*headers, strict=True)]
    # A title, or a line about the wearer, which must not turn up in a list of leads.
    if len(names) == 1 < width or re.search("name|birth|patient", names[0] if len(names) == 2 else "", re.IGNORECASE):
        names = []
    return names + [""] * (width - len(names))
