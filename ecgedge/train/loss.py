"""What training minimises: the error against the labels, and against the teachers."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from ecgedge.train.network import Batch, Network

_SMOOTHING, _FINDING_SMOOTHING = 0.01, 0.001  # they keep logits inside the int8 range
_FINDING_WEIGHT = 0.3
_TEMPERATURE = 2.0
_ANCHOR = 0.5  # how much the base still counts where a fine-tuning row has a rhythm


def label_loss(network: Network, logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy in which any allowed label counts as right, and that of each known finding."""
    labels = network.shape.labels
    allowed = torch.as_tensor(batch.allowed, device=logits.device)
    class_weights = logits.new_tensor([network.recipe.class_weights.get(label, 1.0) for label in labels])
    weights = (allowed * class_weights).sum(dim=1) / allowed.sum(dim=1)
    logs = logits[:, : len(labels)].log_softmax(dim=1)
    losses = weights * (-logs.masked_fill(~allowed, -torch.inf).logsumexp(dim=1) - _SMOOTHING * logs.mean(dim=1))
    if batch.findings is not None:
        truth = torch.as_tensor(batch.findings, device=logits.device)
        if_present = logits.new_tensor(
            [network.recipe.class_weights.get(name, 1.0) for name in network.recipe.findings]
        )
        losses = losses + _finding_losses(logits[:, len(labels) :], truth, torch.where(truth == 1, if_present, 1.0))
    if batch.taught is not None:
        taught = torch.as_tensor(batch.taught, device=logits.device)
        losses = losses - (taught[:, : len(labels)].nan_to_num() * logs).sum(dim=1)
        losses = losses + _finding_losses(logits[:, len(labels) :], taught[:, len(labels) :], 1.0)
    return losses.mean()


def _finding_losses(logits: Tensor, truth: Tensor, weights: Tensor | float) -> Tensor:
    truth = truth.clamp(_FINDING_SMOOTHING, 1 - _FINDING_SMOOTHING)
    errors = functional.binary_cross_entropy_with_logits(logits, truth.nan_to_num(), reduction="none")
    return _FINDING_WEIGHT * (errors * weights * ~truth.isnan()).sum(dim=1)


class Teachers(NamedTuple):
    networks: Sequence[Network]
    fine_tuning: bool = False  # then they mostly keep what the new labels say nothing of

    def loss(self, network: Network, logits: Tensor, batch: Batch) -> Tensor:
        """The divergence from their mean logits, over the outputs that they have."""
        with torch.no_grad():
            taught = torch.stack([teacher(batch).float() for teacher in self.networks]).mean(dim=0) / _TEMPERATURE
        own, count = logits[:, : taught.shape[1]] / _TEMPERATURE, len(network.shape.labels)
        student, teacher = (each[:, :count].log_softmax(dim=1) for each in (own, taught))
        losses = functional.kl_div(student, teacher, reduction="none", log_target=True).sum(dim=1)
        if self.fine_tuning:
            losses = losses * torch.as_tensor(batch.allowed.all(axis=1), device=logits.device).float().clamp(
                min=_ANCHOR
            )
        if batch.findings is not None:
            errors = functional.binary_cross_entropy_with_logits(
                own[:, count:], taught[:, count:].sigmoid(), reduction="none"
            )
            if self.fine_tuning:
                errors = errors * torch.as_tensor(batch.findings[:, : errors.shape[1]], device=logits.device).isnan()
            losses = losses + _FINDING_WEIGHT * errors.sum(dim=1)
        return _TEMPERATURE**2 * losses.mean()
