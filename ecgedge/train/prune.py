"""Structured pruning: whole channels go, so the network really is smaller."""

import copy
from collections.abc import Iterable, Sequence

import numpy as np
import torch

from ecgedge.train.loss import label_loss
from ecgedge.train.network import Batch, Network

_ROUNDS = 4


def prune(network: Network, keep: Sequence[int], batches: Sequence[Batch]) -> Network:
    """Cut in several rounds: of two channels that do the same job, the second matters once the first is gone."""
    for widths in np.linspace(network.widths, keep, _ROUNDS + 1)[1:].round().astype(int):
        ranked = [np.argsort(-scores, kind="stable") for scores in _importance(network, batches)]
        network = keep_channels(network, [np.sort(order[:width]) for order, width in zip(ranked, widths, strict=True)])
    return network


def _importance(network: Network, batches: Iterable[Batch]) -> list[np.ndarray]:
    """The first-order change in loss from switching a channel off, squared (Molchanov et al., 2019)."""
    network = copy.deepcopy(network).train()
    norms = [module for module in network.modules() if isinstance(module, torch.nn.BatchNorm2d)]
    totals = [np.zeros(width) for width in network.widths]
    for batch in batches:
        network.zero_grad()
        label_loss(network, network(batch), batch).backward()
        for total, norm in zip(totals, norms, strict=True):
            changes = [each.detach().numpy() * np.asarray(each.grad) for each in norm.parameters()]
            total += np.sum(changes, axis=0) ** 2
    return totals


def keep_channels(network: Network, kept: Sequence[np.ndarray]) -> Network:
    """A new network with only these output channels of each hidden layer."""
    arrays = network.to_arrays()
    for index, channels in enumerate(kept):
        for name, array in arrays.items():
            if name.startswith(f"blocks.{index}.") and array.ndim:
                arrays[name] = array[channels]
        following = f"blocks.{index + 1}.conv.weight"
        columns = channels
        if index + 1 == network.join:
            width, pools = network.widths[index], 1 + network.shape.pooled
            features = np.arange(pools * width, arrays[following].shape[1])
            columns = np.concatenate([*(channels + pool * width for pool in range(pools)), features])
        arrays[following] = arrays[following][:, columns]
    return Network.from_arrays(network.shape, network.recipe, arrays)
