"""Time by stage, for `bench`. Unless one is running, a stage pays for one lookup."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import wraps
from time import perf_counter


class _Stopwatch:
    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._stage, self._since_s = "other", perf_counter()

    def switch(self, stage: str) -> str:
        now_s, left = perf_counter(), self._stage
        self.seconds[left] += now_s - self._since_s
        self._stage, self._since_s = stage, now_s
        return left


_running: ContextVar[_Stopwatch | None] = ContextVar("stopwatch", default=None)


def stage[**Arguments, Result](name: str) -> Callable[[Callable[Arguments, Result]], Callable[Arguments, Result]]:
    """A function's time counts for `name`, less that of the stages that it calls."""

    def decorate(function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
        @wraps(function)
        def timed(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Result:
            if (watch := _running.get()) is None:
                return function(*arguments, **keywords)
            outer = watch.switch(name)
            try:
                return function(*arguments, **keywords)
            finally:
                watch.switch(outer)

        return timed

    return decorate


@contextmanager
def seconds_by_stage() -> Iterator[dict[str, float]]:
    watch = _Stopwatch()
    token = _running.set(watch)
    try:
        yield watch.seconds
    finally:
        watch.switch("other")
        _running.reset(token)
