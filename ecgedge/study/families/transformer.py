"""A decoder of amplitude tokens, as ECG-PT (Davies et al., 2024), pre-trained to predict the next one."""

from typing import ClassVar

import torch
from torch import Tensor, nn
from torch.nn import functional

from ecgedge.study.families.base import Mean, Net
from ecgedge.study.settings import Settings

_CONTEXT, _VOCABULARY, _BLOCKS, _WIDTH, _HEADS = 500, 101, 8, 64, 8


def tokens_of(leads_mv: Tensor) -> Tensor:
    """Each lead from its own lowest value to its highest."""
    leads_mv = leads_mv[:, :, :_CONTEXT]
    lowest, highest = leads_mv.amin(dim=2, keepdim=True), leads_mv.amax(dim=2, keepdim=True)
    return ((leads_mv - lowest) / (highest - lowest + 1e-6) * (_VOCABULARY - 1)).round().long()


class Embedding(nn.Module):
    """Each lead has its own table. Their sum is one sequence, so more leads cost little more."""

    def __init__(self, leads: int, length: int) -> None:
        super().__init__()
        self.tokens = nn.Embedding(leads * _VOCABULARY, _WIDTH)
        # A short pre-training need not find out that neighbouring amplitudes are alike.
        levels = torch.linspace(0, 1, _VOCABULARY)[:, None]
        waves = torch.sin(6 * levels * torch.randn(leads, 1, _WIDTH) + 2 * torch.pi * torch.rand(leads, 1, _WIDTH))
        self.tokens.weight.data = waves.flatten(0, 1) / leads**0.5
        rates = 0.002 ** torch.linspace(0, 1, _WIDTH // 2)
        angles = torch.arange(length)[:, None] * rates
        self.positions = nn.Parameter(torch.cat((angles.sin(), angles.cos()), dim=1))
        self.firsts = nn.Buffer(_VOCABULARY * torch.arange(leads)[:, None])

    def forward(self, leads_mv: Tensor) -> Tensor:
        return self.tokens(tokens_of(leads_mv) + self.firsts).sum(dim=1) + self.positions


class Block(nn.Module):
    def __init__(self, dropout: float) -> None:
        super().__init__()
        self.queries_keys_values = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, 3 * _WIDTH))
        self.mixed = nn.Sequential(nn.Linear(_WIDTH, _WIDTH), nn.Dropout(dropout))
        widened = nn.Linear(_WIDTH, 4 * _WIDTH), nn.ReLU(), nn.Linear(4 * _WIDTH, _WIDTH)
        self.forward_pass = nn.Sequential(nn.LayerNorm(_WIDTH), *widened, nn.Dropout(dropout))

    def forward(self, tensor: Tensor) -> Tensor:
        heads = self.queries_keys_values(tensor).reshape(-1, tensor.shape[1], 3, _HEADS, _WIDTH // _HEADS)
        queries, keys, values = heads.permute(2, 0, 3, 1, 4).unbind()
        attended = functional.scaled_dot_product_attention(queries, keys, values, is_causal=True)
        tensor = tensor + self.mixed(attended.transpose(1, 2).flatten(2))
        return tensor + self.forward_pass(tensor)


class Transformer(Net):
    representation = "waveform"
    defaults: ClassVar = {
        "learning_rate": 0.0003,
        "batch_size": 16,
        "epochs": 20,
        "patience": 4,
        "pretrain_epochs": 2,
        "dropout": 0.0,
    }
    halves, calibrated = True, False

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        *frozen, last = (Block(settings.dropout) for _ in range(_BLOCKS))
        self.base = nn.Sequential(Embedding(shape[0], min(shape[1], _CONTEXT)), *frozen)
        self.top: nn.Sequential = nn.Sequential(last, nn.LayerNorm(_WIDTH), Mean(1), nn.Linear(_WIDTH, outputs))
        self.next_tokens = nn.Linear(_WIDTH, shape[0] * _VOCABULARY)

    def own_loss(self, inputs: Tensor) -> Tensor:
        logits = self.next_tokens(self.top[:2](self.base(inputs))[:, :-1]).float()
        return functional.cross_entropy(logits.reshape(-1, _VOCABULARY), tokens_of(inputs).mT[:, 1:].flatten())
