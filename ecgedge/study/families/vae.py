"""A variational autoencoder of the representative beat, with 30 latents for each of its leads."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from ecgedge.study.families.base import Net
from ecgedge.study.settings import Settings

LATENTS = 30
_WIDTH = 128
_NOISE_MV = 0.02  # how closely a beat is to be rebuilt


def _layers(inputs: int, outputs: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(inputs, _WIDTH), nn.ELU(), nn.Linear(_WIDTH, _WIDTH), nn.ELU(), nn.Linear(_WIDTH, outputs)
    )


class Encoder(nn.Module):
    def __init__(self, length: int) -> None:
        super().__init__()
        self.layers = _layers(length, 2 * LATENTS)

    def forward(self, beat_mv: Tensor) -> Tensor:
        return self.layers(beat_mv)[..., :LATENTS].flatten(1)


class Vae(Net):
    """Alone, it has a linear head. As a feature set, it gives the means of its latents."""

    representation = "beat"
    defaults: ClassVar = {"pretrain_epochs": 60, "learning_rate": 0.003}

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        self.base: Encoder = Encoder(shape[1])
        self.decoder = _layers(LATENTS, shape[1])
        self.top = nn.Linear(shape[0] * LATENTS, outputs)

    def own_loss(self, inputs: Tensor) -> Tensor:
        mean, log_variance = self.base.layers(inputs).chunk(2, dim=-1)
        log_variance = log_variance.clamp(max=4)
        rebuilt_mv = self.decoder(mean + (log_variance / 2).exp() * torch.randn_like(mean))
        error = nn.functional.huber_loss(rebuilt_mv / _NOISE_MV, inputs / _NOISE_MV, reduction="none", delta=5)
        return (error.sum(dim=-1) + (mean**2 + log_variance.exp() - 1 - log_variance).sum(dim=-1) / 2).mean()
