"""The scales of every model's inputs and logits. They are fixed, so the stream need not know the bundle."""

import numpy as np

INPUT_SCALE = 1 / 32
LOGIT_SCALE = 1 / 16


def softmax(logits: np.ndarray) -> np.ndarray:
    """Probabilities from a graph's int8 logits, along the last axis."""
    weights = np.exp(logits * LOGIT_SCALE)
    return weights / weights.sum(axis=-1, keepdims=True)


def sigmoid(logits: np.ndarray) -> np.ndarray:
    return 1 / (1 + np.exp(logits * -LOGIT_SCALE))
