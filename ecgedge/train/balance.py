"""Class weights that make a rare label count as much as a common one."""

import numpy as np

_HEAVIEST = 50.0


def balancing_weights(truth: np.ndarray, exclusive: bool = False) -> np.ndarray:
    """For the cases that have each label. `truth` is `[case, label]`: 1, 0, or NaN if unknown.

    Labels that exclude each other are weighed against the commonest, and others against the cases without them.
    """
    present, absent = ((truth == side).sum(axis=0).clip(min=1) for side in (1, 0))
    return np.minimum((present.max() if exclusive else absent) / present, _HEAVIEST)
