"""A recording of any length, analysed, with its signal at hand for drawing."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace

import numpy as np

from ecgedge.io import Recording
from ecgedge.result import Result, streamed
from ecgedge.streaming import Stream


@contextmanager
def analysed(recording: Recording, new_stream: Callable[..., Stream]) -> Iterator[Result]:
    """The signal waits in a temporary file, so that a week of it takes no memory."""
    with tempfile.TemporaryFile() as file:

        def kept() -> Iterator[np.ndarray]:
            for block_mv in recording.blocks():
                file.write(block_mv.data)
                yield block_mv

        result = streamed(kept(), new_stream(recording.rate_hz))
        file.flush()
        yield replace(result, signal_mv=np.memmap(file, np.float32, "r"))
