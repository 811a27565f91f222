"""Hand chunks of files to Dask, a few at a time, and take back what each gave."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import ExitStack, contextmanager

import dask
from distributed import Client, KilledWorker, LocalCluster, as_completed

from ecgedge.batch.work import Finished, Input, Options, analyse, failure
from ecgedge.errors import InputError

_LOOPBACK = "127.0.0.1"
_CONNECT_S = 10
_AHEAD = 3  # chunks for each thread; more would only hold results in memory
_LOCAL_SETTINGS = {
    # Sampling the stack costs a worker several percent.
    "distributed.worker.profile.enabled": False,
    "distributed.admin.tick.interval": "500ms",
}


@contextmanager
def connected(scheduler: str | None, workers: int) -> Iterator[Client]:
    with ExitStack() as stack:
        if scheduler is None:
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
            scheduler = stack.enter_context(cluster).scheduler_address
        try:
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
    try:
        while waiting or given:
            room = _AHEAD * max(sum(client.nthreads().values()), 1)
            while waiting and len(given) < room:
                future = client.submit(analyse, _Opaque(chunk := waiting.popleft()), options, pure=False)
                given[future.key] = chunk
                running.add(future)
            future = next(running)
            chunk = given.pop(future.key)
            try:
                yield chunk, future.result()
            except KilledWorker:
                # One of these files keeps killing workers. Find it, and spare the others.
                if len(chunk) > 1:
                    waiting.extend([file] for file in chunk)
                else:
                    yield (
                        chunk,
                        Finished(None, [failure(chunk[0], "Its worker died each time, perhaps out of memory.")]),
                    )
            future.release()
    except (CancelledError, OSError) as error:
        raise InputError("The scheduler was lost. Run the same command again to go on.") from error


class _Opaque(tuple):
    """Dask would search a plain list, item by item, for other tasks."""
