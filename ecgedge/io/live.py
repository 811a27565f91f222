"""Samples as text from a pipe or a serial device, given as they come."""

import errno
import os
from collections.abc import Iterator

import numpy as np

from ecgedge.errors import InputError

_READ_BYTES = 2**16
_OPENING_LINES = 30  # may be a header, or a line that was half sent when the port opened


def live_blocks(descriptor: int, mv_per_value: float) -> Iterator[np.ndarray]:
    """One sample a line, until the other end closes."""
    number, started = 0, False
    for lines in _lines(descriptor):
        values = []
        for line in lines:
            number += 1
            text = line.strip(b' \t",;\xef\xbb\xbf')
            try:
                # "512,3" could be two columns, so a comma is not taken for a decimal mark here.
                values += [float(text)] if text else []
            except ValueError:
                if started or values or number > _OPENING_LINES:
                    raise InputError(f"Line {number} of the input is not a number. Send one sample a line.") from None
        if values:
            started = True
            yield (np.array(values) * mv_per_value).astype(np.float32)
    if not started:
        raise InputError("No samples arrived. Send one number a line.")


def _lines(descriptor: int) -> Iterator[list[bytes]]:
    unfinished = b""
    while received := _receive(descriptor):
        *lines, unfinished = (unfinished + received).replace(b"\r\n", b"\n").replace(b"\r", b"\n").split(b"\n")
        if len(unfinished) > _READ_BYTES:
            raise InputError("The input has no line ends. Send one sample a line, as text.")
        yield lines
    yield [unfinished]


def _receive(descriptor: int) -> bytes:
    try:
        return os.read(descriptor, _READ_BYTES)
    except OSError as error:
        if error.errno != errno.EIO:  # how a serial device ends when it is unplugged
            raise
        return b""
