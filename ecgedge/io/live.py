"""Samples as text from a pipe or a serial device, given as they come."""

import codecs
import errno
import io
import os
import re
from collections.abc import Iterator
from itertools import chain

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.layout import is_decimal_comma
from ecgedge.io.recording import to_millivolts

_READ_BYTES = 2**16
_HEADER_LINES = 30  # may be text, or half a line from when the port opened
_OPENING_LINES = 200  # enough to tell a decimal comma from a second column
_PADDING = ' \t",;'


def live_blocks(descriptor: int, mv_per_value: float) -> Iterator[np.ndarray]:
    """One sample a line, until the other end closes."""
    batches, opening = _lines(descriptor), list[str]()
    while len(opening) < _OPENING_LINES and (lines := next(batches, None)) is not None:
        opening += lines
    cells = [line.split(",") for line in opening[:_OPENING_LINES] if re.fullmatch(r"-?\d+(,\d+)?", line)]
    decimal = "," if is_decimal_comma(cells, []) else "."

    number, started = 0, False
    for lines in chain([opening], batches):
        values = []
        for line in lines:
            number += 1
            try:
                values += [float(line.replace(decimal, "."))] if line else []
            except ValueError:
                if started or values or number > _HEADER_LINES:
                    raise InputError(f"Line {number} of the input is not a number. Send one sample a line.") from None
        if values:
            started = True
            yield to_millivolts(values, mv_per_value)
    if not started:
        raise InputError("No samples arrived. Send one number a line.")


def _lines(descriptor: int) -> Iterator[list[str]]:
    """The lines that each read completes, without padding."""
    decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8-sig")("replace"), translate=True)
    unfinished = ""
    while received := _receive(descriptor):
        *lines, unfinished = (unfinished + decoder.decode(received)).split("\n")
        if len(unfinished) > _READ_BYTES:
            raise InputError("The input has no line ends. Send one sample a line, as text.")
        yield [line.strip(_PADDING) for line in lines]
    yield [unfinished.strip(_PADDING)]


def _receive(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _READ_BYTES)
    except OSError as error:
        if error.errno != errno.EIO:  # how a serial device ends when it is unplugged
            raise
        return b""
