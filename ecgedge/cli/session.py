"""Feed recordings to a stream, and their events to a display, until they end or the user stops it."""

import os
import signal
import sys
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import numpy as np

from ecgedge.bundles.load import load_models
from ecgedge.cli.common import complain, console, load_stages, progress, quiet_litert
from ecgedge.cli.displays import Display, EventLines, JsonLines
from ecgedge.cli.saving import Saver, saver_of
from ecgedge.errors import InputError
from ecgedge.events import Event
from ecgedge.io import Recording
from ecgedge.runtime.backends import FIRMWARE_BACKENDS
from ecgedge.streaming import Stream
from ecgedge.wording import NOTICE

_TICK_S = 0.05
_LONG_SAMPLES = 2_000_000  # worth a progress bar
_MOST_IN_FULL = 5  # more recordings get a line each
_INTERRUPTED = 130


class Session:
    def __init__(
        self, model: Path | None, backend: str, device: str, intervals: bool, as_json: bool, live: bool, realtime: bool
    ) -> None:
        if backend not in ("onnx", "torch"):
            quiet_litert()
        load_models(model, "litert" if backend in FIRMWARE_BACKENDS else backend, device)
        load_stages()
        self._new_stream = partial(Stream, backend=backend, model=model, device=device, intervals=intervals)
        self._as_json, self._realtime = as_json, realtime
        self._timely = live or realtime
        self._stopped = self._waiting = False

    def run(self, recordings: Mapping[int, Recording | InputError], out: Path | None) -> int:
        """Return the exit status. One bad recording does not keep the user from the others."""
        previous = signal.signal(signal.SIGINT, self._stop)
        try:
            with saver_of(out) as saver:
                return self._run_all(recordings, saver)
        except BrokenPipeError:
            os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # or the flush at exit fails again
            if out:
                complain(f"The output was closed early, so {out} was not written.")
            return 1 if out else 0
        finally:
            signal.signal(signal.SIGINT, previous)

    def _run_all(self, recordings: Mapping[int, Recording | InputError], saver: Saver | None) -> int:
        failures = 0
        for number, recording in recordings.items():
            try:
                if isinstance(recording, InputError):
                    raise recording
                display = self._display(number, recording, len(recordings))
                self._run_one(recording, saver.beside(display, number, recording) if saver else display)
            except InputError as error:
                complain(f"Recording {number}: {error}" if len(recordings) > 1 else str(error))
                failures += 1
            if self._stopped:
                break
        if not self._as_json and failures < len(recordings):
            hint = "Add --recording N to see one in full. " if len(recordings) > _MOST_IN_FULL else ""
            console().print(f"\n{hint}{NOTICE}", style="dim")
        if self._stopped and not self._timely:
            complain("Interrupted: the results cover only what was read so far." + " Nothing was saved." * bool(saver))
            return _INTERRUPTED
        if saver:
            saver.worth_keeping = failures < len(recordings)
        return 2 if failures else 0

    def _display(self, number: int, recording: Recording, count: int) -> Display:
        if self._as_json:
            return JsonLines(number, recording)
        from ecgedge.cli.monitor import Monitor
        from ecgedge.cli.summary import Closing

        closing = Closing(number if count > 1 else None, recording, brief=count > _MOST_IN_FULL)
        if not self._timely:
            return closing
        return Monitor(closing, recording.rate_hz) if sys.stdout.isatty() else EventLines(closing)

    def _run_one(self, recording: Recording, display: Display) -> None:
        stream = self._new_stream(recording.rate_hz)
        blocks = _paced(recording.blocks(), recording.rate_hz) if self._realtime else recording.blocks()
        with display:
            if self._timely:
                for block in self._until_stopped(blocks):
                    display.show(stream.push(block), block)
                display.show(stream.finish())
                return
            held: list[Event] = []
            for block in self._until_stopped(self._with_progress(blocks, recording.expected_samples or 0)):
                # One block late, so that a short file that turns out to be bad prints nothing.
                if held:
                    display.show(held)
                held = stream.push(block)
            display.show(held + stream.finish())

    def _with_progress(self, blocks: Iterator[np.ndarray], total: int) -> Iterator[np.ndarray]:
        if total < _LONG_SAMPLES or (self._as_json and sys.stdout.isatty()):
            yield from blocks
            return
        with progress() as bars:
            bar = bars.add_task("Analysing", total=total)
            for block in blocks:
                yield block
                bars.advance(bar, len(block))

    def _stop(self, *_: object) -> None:
        """Ctrl-C breaks into a wait for samples, but never into the analysis of them."""
        self._stopped = True
        if self._waiting:
            self._waiting = False
            raise KeyboardInterrupt

    def _until_stopped(self, blocks: Iterator[np.ndarray]) -> Iterator[np.ndarray]:
        while True:
            try:
                self._waiting = self._timely
                block = None if self._stopped else next(blocks, None)
            except KeyboardInterrupt:
                return
            finally:
                self._waiting = False
            if block is None:
                return
            yield block


def _paced(blocks: Iterable[np.ndarray], rate_hz: float) -> Iterator[np.ndarray]:
    start_s, given, tick = time.monotonic(), 0, round(_TICK_S * rate_hz)
    for block in blocks:
        for at in range(0, len(block), tick):
            piece = block[at : at + tick]
            given += len(piece)
            time.sleep(max(start_s + given / rate_hz - time.monotonic(), 0))
            yield piece
