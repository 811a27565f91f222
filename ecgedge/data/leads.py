"""The sets of leads that studies compare, and the leads that follow from the eight independent ones."""

from collections.abc import Callable, Sequence

import numpy as np

from ecgedge.io import Recording

INDEPENDENT = ("I", "II", "V1", "V2", "V3", "V4", "V5", "V6")
LEAD_SETS = {"I": ("I",), "5": ("I", "V3", "V4", "V5", "V6"), "12": INDEPENDENT}
_LIMB = {"III": (-1, 1), "aVR": (-0.5, -0.5), "aVL": (1, -0.5), "aVF": (-0.5, 1)}
# Kors et al., European Heart Journal 11, 1990.
_KORS = np.array(
    [
        [0.38, -0.07, -0.13, 0.05, -0.01, 0.14, 0.06, 0.54],
        [-0.07, 0.93, 0.06, -0.02, -0.05, 0.06, -0.17, 0.13],
        [0.11, -0.23, -0.43, -0.06, -0.14, -0.20, -0.11, 0.31],
    ],
    np.float32,
)


def with_other_leads(first: Recording, reader: Callable[[str], Recording], names: Sequence[str]) -> np.ndarray:
    """`[lead, sample]`."""
    return np.stack([first.signal, *(reader(name).signal for name in names)]) if names else first.signal[None]


def by_name(leads_mv: np.ndarray, names: Sequence[str]) -> dict[str, np.ndarray]:
    """With the other limb leads, if there are I and II."""
    found = dict(zip(names, leads_mv, strict=True))
    if "II" in found:
        found |= {name: first * found["I"] + second * found["II"] for name, (first, second) in _LIMB.items()}
    return found


def orthogonal(independent_mv: np.ndarray) -> np.ndarray:
    """X, Y and Z."""
    return _KORS @ independent_mv
