"""One lead of one recording."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property

import numpy as np

BLOCK = 2**16  # samples that a reader takes from a long file at a time
Blocks = Callable[[], Iterator[np.ndarray]]


@dataclass(frozen=True, eq=False)
class Recording:
    """One lead of one recording, as `read` gives it. Its samples stay in the file until they are asked for.

    Attributes:
        rate_hz: The sampling rate, in Hz.
        device: What recorded it. This and the next three are None where the file does not say.
        device_verdict: The device's own result, as the file words it.
        lead: "I" for Lead I.
        start_time: When it began.
        expected_samples: Its length. For a text file this is an estimate, to show progress by.

    Example:
        >>> len(recording.signal) / recording.rate_hz
        30.0
    """

    rate_hz: float
    device: str | None
    device_verdict: str | None
    lead: str | None
    start_time: datetime | None
    expected_samples: int | None
    source: str = field(repr=False)  # its file, whose name may be the wearer's: results never show it
    _blocks: Blocks = field(repr=False)

    @property
    def is_other_lead(self) -> bool:
        """Known not to be Lead I."""
        return self.lead not in ("I", None)

    def blocks(self) -> Iterator[np.ndarray]:
        """The signal in millivolts, piece by piece, in memory that does not grow with the file."""
        return self._blocks()

    @cached_property
    def signal(self) -> np.ndarray:
        """float32 millivolts, NaN in gaps."""
        return np.concatenate(list(self.blocks()))


@dataclass(frozen=True)
class Stored:
    """What a reader finds: values as the file has them, and what the file says about them."""

    blocks: Blocks
    rate_hz: float | None
    mv_per_value: float | None
    device: str | None = None
    device_verdict: str | None = None
    lead: str | None = "I"
    start_time: datetime | None = None
    expected_samples: int | None = None


def to_millivolts(values: np.ndarray | list[float], mv_per_value: float) -> np.ndarray:
    with np.errstate(over="ignore"):  # what float32 cannot hold becomes infinite, and so a gap
        return np.multiply(values, mv_per_value, dtype=float).astype(np.float32)


def in_memory(values: np.ndarray) -> Blocks:
    return lambda: (values[start : start + BLOCK] for start in range(0, len(values), BLOCK))
