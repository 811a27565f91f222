"""What ecgedge accepts. docs/devices.md states the same limits."""

from numbers import Real

from ecgedge.errors import InputError

RATE_RANGE_HZ = (90, 20_000)
WHOLE_FILE_BYTES = 512 * 2**20  # for formats that are read at once; the others are read in blocks
ARCHIVE_RECORDINGS = 100_000
LONGEST_GAP_S = 7 * 24 * 3600


def checked_rate_hz(rate_hz: object) -> float:
    lowest, highest = RATE_RANGE_HZ
    if not isinstance(rate_hz, Real) or not lowest <= float(rate_hz) <= highest:
        raise InputError(f"The sampling rate must be a number from {lowest} to {highest:,} Hz, not {rate_hz}.")
    return float(rate_hz)
