"""The host's side of the harness: messages to a running firmware, and what comes back."""

import struct
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import stamp_of
from firmware_sim.build import BOARD, WARNINGS, Image, build
from firmware_sim.library import library_files
from firmware_sim.machines import Machine
from firmware_sim.sensor import Sensor

# As board/harness.c numbers them.
Command = IntEnum("Command", "PUSH GAP FINISH SYNC RUN START", start=0)
Reply = IntEnum("Reply", "BEAT WINDOW GAP VERDICT SYNCED OUTPUT PROFILE SAMPLE TENSOR NOTICED SPELL", start=0)
BLOCK = 32  # samples: the FIFO of a usual ECG front end
UV_PER_COUNT = 1 / 256  # fine enough to add nothing to a recording's own steps
_BATCH_BYTES = 8192  # fits a pipe, so that the host never waits to write while the firmware does


class Message(NamedTuple):
    kind: int
    payload: bytes


class Counters(NamedTuple):
    instructions: float
    worst_push_instructions: float
    stack_bytes: int


def firmware(model: str | Path | None, rate_hz: float, target: str, *flags: str) -> Image:
    """It is compiled again only once the bundle has been rewritten."""
    return _compiled(*stamp_of(model), rate_hz, target, flags)


@lru_cache(maxsize=16)
def _compiled(folder: Path, _modified_ns: int, rate_hz: float, target: str, flags: tuple[str, ...]) -> Image:
    bundle = Bundle.open(folder)
    files = library_files(bundle, bundle.graphs(), Sensor(rate_hz, UV_PER_COUNT))
    return build(target, files, [BOARD / "harness.c"], (*WARNINGS, *flags))


def message(command: Command, words: Sequence[int] | np.ndarray = ()) -> bytes:
    return struct.pack("<ii", command, len(words)) + np.asarray(words, np.int64).astype("<i4").tobytes()


def sample_messages(samples_mv: np.ndarray, block: int = BLOCK) -> Iterator[bytes]:
    """Sensor-sized blocks of counts. What no ADC could give is a gap."""
    counts = np.rint(samples_mv.astype(float) * (1000 / UV_PER_COUNT))
    missing = ~np.isfinite(counts)
    bounds = [0, *np.flatnonzero(np.diff(missing)) + 1, len(counts)] if len(counts) else []
    for start, stop in pairwise(bounds):
        for at in range(start, stop, block):
            piece = counts[at : min(at + block, stop)].clip(-(2**31), 2**31 - 1)
            yield message(Command.GAP, [len(piece)]) if missing[start] else message(Command.PUSH, piece)


class Device:
    def __init__(self, machine: Machine, start_s: int = 0) -> None:
        self._machine = machine
        self.counters = Counters(0, 0, 0)
        self.stage_instructions = self.stage_calls = np.empty(0)
        self.exchange([message(Command.START, [start_s])])

    def exchange(self, messages: Iterable[bytes]) -> list[Message]:
        """Send them all, and return the events and outputs that they brought."""
        replies: list[Message] = []
        batch = bytearray()
        for each in messages:
            batch += each
            if len(batch) >= _BATCH_BYTES:
                replies += self._synchronise(batch)
                batch.clear()
        return replies + self._synchronise(batch)

    def _synchronise(self, batch: bytearray) -> list[Message]:
        machine = self._machine
        replies: list[Message] = []
        machine.send(bytes(batch) + message(Command.SYNC))
        while True:
            kind, length = struct.unpack("<ii", machine.receive(8))
            payload = machine.receive(4 * length)
            if kind == Reply.SYNCED:
                total, worst, stack_bytes = struct.unpack("<qqq", payload)
                per_tick = machine.instructions_per_tick
                self.counters = Counters(per_tick * total, per_tick * worst, stack_bytes)
                return replies
            if kind == Reply.PROFILE:
                ticks, calls = np.frombuffer(payload, "<i8").reshape(-1, 2).T
                own = (ticks - calls * ticks[-1] / calls[-1])[:-1]
                self.stage_instructions = machine.instructions_per_tick * own.clip(min=0)
                self.stage_calls = calls[:-1]
            else:
                replies.append(Message(kind, payload))
