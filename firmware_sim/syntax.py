"""Python values as C source."""

import re
import textwrap
from collections.abc import Iterable, Mapping, Sequence

import numpy as np


def defines(values: Mapping[str, int | str], prefix: str = "") -> str:
    return "".join(f"#define {prefix}{name} {_bracketed(value)}\n" for name, value in values.items())


def _bracketed(value: int | str) -> int | str:
    return f"({value})" if isinstance(value, int) and value < 0 else value


def array(declaration: str, values: np.ndarray | Iterable) -> str:
    """`declaration` is a type and a name; the dimensions are the values'."""
    values = np.asarray(values)
    return f"static const {declaration}{''.join(f'[{size}]' for size in values.shape)} = {braces(values)};\n"


def braces(values: np.ndarray) -> str:
    rows = ["{" + ",".join(map(str, row)) + "}" for row in values.tolist()] if values.ndim > 1 else values.tolist()
    lines = textwrap.wrap(", ".join(map(str, rows)), 116, break_on_hyphens=False)
    return "{" + "".join(f"\n    {line}" for line in lines) + "\n}"


def named_values(name: str, fields: Sequence[str]) -> str:
    """A type whose values are filled in by their names, and read in order from `all`."""
    listed = textwrap.fill(", ".join(fields), 100, subsequent_indent=" " * 16)
    members = f"    struct {{\n        int32_t {listed};\n    }} named;\n    int32_t all[{len(fields)}];\n"
    return f"typedef union {{\n{members}}} {name};\n"


def string(text: str) -> str:
    """A literal in which a user's text stays text: all but letters, digits and a few marks are escaped."""
    return '"' + re.sub(rb"[^\w .,()-]", lambda match: b"\\%03o" % match[0][0], text.encode()).decode() + '"'


def strings(texts: Iterable[str]) -> str:
    return "{" + "".join(f"{string(text)}, " for text in texts) + '""}'


def numbers(values: Iterable[int | str]) -> str:
    """Like `strings`, it has one more at the end: C has no empty arrays."""
    return "{" + "".join(f"{value}, " for value in values) + "0}"


def identifiers(texts: Iterable[str]) -> list[str]:
    """Upper-case names, numbered where two would be the same."""
    names: list[str] = []
    for index, text in enumerate(texts):
        name = re.sub(r"[^A-Z0-9]+", "_", text.upper())
        while name in names or name == "NAMES":
            name = f"{name}_{index}"
        names.append(name)
    return names


def initializer(fields: Mapping[str, int | str]) -> str:
    """By name, without the zeros."""
    return "{" + ", ".join(f".{name} = {value}" for name, value in fields.items() if value) + "}"
