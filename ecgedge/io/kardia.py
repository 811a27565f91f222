"""AliveCor Kardia ATC. Checksums are not checked: sound recordings exist with wrong ones."""

import struct

import numpy as np

from ecgedge.errors import InputError
from ecgedge.io.recording import Stored, in_memory
from ecgedge.io.source import Source
from ecgedge.io.words import choose_lead, time_of

_MAGIC = b"ALIVE\0\0\0"
_LEADS = {b"ecg ": "I", b"ecg2": "II", b"ecg3": "III", b"ecg4": "aVR", b"ecg5": "aVL", b"ecg6": "aVF"}
_BLOCK_HEAD, _FORMAT = struct.Struct("<4sI"), struct.Struct("<BHH")
_VERSION_BYTES = _CHECKSUM_BYTES = 4


def recognises(source: Source) -> bool:
    return source.head.startswith(_MAGIC)


def read(source: Source, lead: str | None) -> list[Stored]:
    blocks = _blocks(source.content())
    present = [key for key in _LEADS if key in blocks]
    if not present or len(blocks.get(b"fmt ", b"")) < _FORMAT.size:
        raise InputError("it is cut off before its ECG. Export it again")
    sample_format, rate_hz, nv_per_count = _FORMAT.unpack_from(blocks[b"fmt "])
    if sample_format != 1:
        raise InputError(f"its samples are in ATC format {sample_format}, and only format 1 is known")
    key = present[choose_lead([_LEADS[key] for key in present], lead)]
    counts = np.frombuffer(blocks[key], "<i2", len(blocks[key]) // 2)
    start_time = time_of(blocks.get(b"info", b"")[:32].partition(b"\0")[0].decode("latin-1"))
    return [Stored(in_memory(counts), rate_hz, nv_per_count * 1e-6, "AliveCor Kardia", None, _LEADS[key], start_time)]


def _blocks(content: bytes) -> dict[bytes, bytes]:
    blocks, at = {}, len(_MAGIC) + _VERSION_BYTES
    while at + _BLOCK_HEAD.size <= len(content):
        key, length = _BLOCK_HEAD.unpack_from(content, at)
        at += _BLOCK_HEAD.size
        if at + length > len(content):
            raise InputError("it is cut off in the middle of a block. Export it again")
        blocks[key] = content[at : at + length]
        at += length + _CHECKSUM_BYTES
    return blocks
