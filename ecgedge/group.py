"""Many streams at once, with each model called once for all of them. That is what a GPU needs."""

import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from ecgedge.bundles.load import load_models
from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.runtime.backends import Model
from ecgedge.runtime.models import Models
from ecgedge.streaming import Stream

MOST_AT_ONCE = 256

_Call = tuple[tuple[np.ndarray, ...], Future[list[np.ndarray]]]


class StreamGroup:
    """Many streams, with each model called once for all of them. Each gives the events that it would give alone.

    Args:
        rates_hz: The sampling rate of each stream, in Hz.
        backend: "litert", "onnx" or "torch".
        model: A bundle's folder. By default the shipped one.
        device: For the torch backend: "cpu", "cuda" or "cuda:N".

    Example:
        >>> group = ecgedge.StreamGroup([512, 512])
        >>> events_by_stream = group.push([recording.signal, []])
        >>> [events[-1].rhythm for events in group.finish()]
        ['other', 'unreadable']
    """

    def __init__(
        self,
        rates_hz: Iterable[float],
        *,
        backend: str = "litert",
        model: str | Path | Models | None = None,
        device: str = "cpu",
    ) -> None:
        self._batcher = _Batcher(load_models(model, backend, device))
        self._streams = [Stream(rate_hz, model=self._batcher.models) for rate_hz in rates_hz]

    def push(self, blocks_mv: Sequence[ArrayLike]) -> list[list[Event] | InputError]:
        """Return each stream's new events. A stream with bad input gives its error instead, and stops no other.

        Args:
            blocks_mv: For each stream, its next samples in millivolts. A block may be empty.
        """
        if len(blocks_mv) != len(self._streams):
            raise InputError(f"The group has {len(self._streams)} streams, but was given {len(blocks_mv)} blocks.")
        return self._together(
            [partial(stream.push, block) for stream, block in zip(self._streams, blocks_mv, strict=True)]
        )

    def finish(self) -> list[list[Event] | InputError]:
        """End every stream, and return each one's remaining events, or its error."""
        return self._together([stream.finish for stream in self._streams])

    def _together(self, jobs: Sequence[Callable[[], list[Event]]]) -> list[list[Event] | InputError]:
        results: list[list[Event] | InputError] = []
        for start in range(0, len(jobs), MOST_AT_ONCE):
            results += self._batcher.run(jobs[start : start + MOST_AT_ONCE])
        return results


class _Batcher:
    """Each job has a thread, only so that it can wait in the middle of its stages until all the others do."""

    def __init__(self, models: Models) -> None:
        self._graphs = models.graphs
        waiting = {name: Model(model.graph, partial(self._wait, name)) for name, model in models.graphs.items()}
        self.models = replace(models, graphs=waiting)
        self._lock = threading.Lock()
        self._busy = 0
        self._calls: defaultdict[tuple[str, int], list[_Call]] = defaultdict(list)

    def run(self, jobs: Sequence[Callable[[], list[Event]]]) -> list[list[Event] | InputError]:
        self._busy = len(jobs)
        with ThreadPoolExecutor(len(jobs)) as pool:
            return list(pool.map(self._job, jobs))

    def _job(self, job: Callable[[], list[Event]]) -> list[Event] | InputError:
        try:
            return job()
        except InputError as error:
            return error
        finally:
            with self._lock:
                self._pause()

    def _wait(self, name: str, *inputs: np.ndarray) -> list[np.ndarray]:
        answer: Future[list[np.ndarray]] = Future()
        with self._lock:
            self._calls[name, inputs[0].shape[2]].append((inputs, answer))
            self._pause()
        return answer.result()

    def _pause(self) -> None:
        """The last thread to pause answers the earliest graph's calls, so that those streams catch up."""
        self._busy -= 1
        if self._busy or not self._calls:
            return
        name, _ = key = min(self._calls, key=lambda key: list(self._graphs).index(key[0]))
        given, answers = zip(*self._calls.pop(key), strict=True)
        self._busy = len(answers)
        try:
            outputs = self._graphs[name].run(*map(np.concatenate, zip(*given, strict=True)))
        except Exception as error:
            for answer in answers:
                answer.set_exception(error)
            return
        bounds = np.cumsum([len(inputs[0]) for inputs in given])[:-1]
        for answer, *parts in zip(answers, *(np.split(output, bounds) for output in outputs), strict=True):
            answer.set_result(parts)
