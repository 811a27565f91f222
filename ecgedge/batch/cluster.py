"""Hand chunks of files to Dask, a few at a time, and take back what each gave."""

import logging
import signal
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed
from distributed.comm import get_address_host_port

from ecgedge.batch.work import Finished, Input, Options, analyse, failure
from ecgedge.errors import InputError

_LOOPBACK = "127.0.0.1"
_CONNECT_S = 10
_AHEAD = 3  # chunks for each thread; more would only hold results in memory
_LOCAL_SETTINGS = {
    # Sampling the stack costs a worker several percent.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
    # Dask would have malloc hand memory back at once, so that every array is paged in anew.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": 2**26,
    "distributed.nanny.pre-spawn-environ.MALLOC_MMAP_THRESHOLD_": 2**24,
}


@contextmanager
def _local(workers: int) -> Iterator[str]:
    # Workers inherit this, and so leave Ctrl-C to the client, which closes them in order.
    handler = signal.signal(signal.SIGINT, signal.SIG_IGN)
    with ExitStack() as stack:
        try:
            stack.enter_context(dask.config.set(_LOCAL_SETTINGS))
            # Without a dashboard it still serves HTTP, and by default on every interface.
            cluster = LocalCluster(
                n_workers=workers,
                threads_per_worker=1,
                host=_LOOPBACK,
                dashboard_address=f"{_LOOPBACK}:0",
                worker_dashboard_address=f"{_LOOPBACK}:0",
                scheduler_kwargs={"dashboard": False},
                memory_limit=0,
                silence_logs=logging.CRITICAL,
            )
        finally:
            signal.signal(signal.SIGINT, handler)
        yield stack.enter_context(cluster).scheduler_address


@contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        scheduler = scheduler or stack.enter_context(_local(workers))
        try:
            get_address_host_port(scheduler)  # a client with a malformed address hangs when it is closed
            client = Client(scheduler, timeout=_CONNECT_S, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"No Dask scheduler answers at {scheduler}. Give its address, as tcp://HOST:8786."
            ) from error
        yield stack.enter_context(client)


def finished(
    client: Client, chunks: Iterable[Sequence[Input]], options: Options
) -> Iterator[tuple[Sequence[Input], Finished]]:
    """Dask gives a lost worker's chunks to another."""
    waiting, running = deque(chunks), as_completed(loop=client.loop)
    given: dict[object, Sequence[Input]] = {}
    # Dask blames every chunk that a dying worker held, so each of their files is tried with nothing else running.
    suspects: deque[Input] = deque()

    def submit(chunk: Sequence[Input]) -> None:
        future = client.submit(analyse, _Opaque(chunk), options, pure=False)
        given[future.key] = chunk
        running.add(future)

    try:
        while waiting or given or suspects:
            if alone := bool(suspects and not given):
                submit([suspects.popleft()])
            room = 0 if alone or suspects else _AHEAD * max(sum(client.nthreads().values()), 1)
            while waiting and len(given) < room:
                submit(waiting.popleft())
            future = next(running)
            chunk = given.pop(future.key)
            try:
                yield chunk, future.result()
            except KilledWorker:
                if alone:
                    yield (
                        chunk,
                        Finished(None, [failure(chunk[0], "Its worker died each time, perhaps out of memory.")]),
                    )
                else:
                    suspects.extend(chunk)
            future.release()
    except (CancelledError, OSError) as error:
        raise InputError("The scheduler was lost. Run the same command again to go on.") from error


class _Opaque(tuple):
    """Dask would search a plain list, item by item, for other tasks."""
