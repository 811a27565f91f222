"""A recording of any length, analysed, with its signal at hand for drawing."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from ecgedge.io import Recording
from ecgedge.result import Result
from ecgedge.stream.pipeline import Stream


@contextmanager
def analysed(recording: Recording, new_stream: Callable[..., Stream]) -> Iterator[Result]:
    """The signal waits in a temporary file, so that a week of it takes no memory."""
    stream, events = new_stream(recording.rate_hz), []
    with tempfile.TemporaryFile() as file:
        for block_mv in recording.blocks():
            events += stream.push(block_mv)
            file.write(block_mv.data)
        file.flush()
        yield Result(events + stream.finish(), np.memmap(file, np.float32, "r"), recording.rate_hz)
