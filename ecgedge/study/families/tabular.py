"""Networks on features: a perceptron, a ResNet (Gorishniy et al., 2021), and a tiny sigmoid network."""

from collections.abc import Iterable
from typing import ClassVar

import torch
from torch import Tensor, nn

from ecgedge.study.families.base import Net
from ecgedge.study.settings import Settings

_WIDTH = 128
_FARTHEST = 5.0  # standard deviations; one wild value would take the whole int8 range


class Standardised(nn.Module):
    """A missing value becomes the training mean."""

    def __init__(self, count: int) -> None:
        super().__init__()
        self.mean, self.spread = nn.Buffer(torch.zeros(count)), nn.Buffer(torch.ones(count))

    def forward(self, values: Tensor) -> Tensor:
        return ((torch.where(values.isnan(), self.mean, values) - self.mean) / self.spread).clamp(-_FARTHEST, _FARTHEST)


class Tabular(Net):
    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        self.base: Standardised = Standardised(shape[0])
        self.top = nn.Sequential(*self.layers(shape[0], outputs, settings.dropout))

    def layers(self, inputs: int, outputs: int, dropout: float) -> Iterable[nn.Module]:
        raise NotImplementedError

    def adapt(self, inputs: Tensor) -> None:
        mean = inputs.double().nanmean(dim=0).nan_to_num()
        spread = ((inputs - mean) ** 2).nanmean(dim=0).sqrt()
        self.base.mean.copy_(mean)
        self.base.spread.copy_(torch.where(spread > 1e-12, spread, 1.0))


class Mlp(Tabular):
    def layers(self, inputs: int, outputs: int, dropout: float) -> Iterable[nn.Module]:
        for width in (inputs, _WIDTH):
            yield from (nn.Linear(width, _WIDTH), nn.ReLU(), nn.Dropout(dropout))
        yield nn.Linear(_WIDTH, outputs)


class Residual(nn.Sequential):
    def forward(self, tensor: Tensor) -> Tensor:
        return tensor + super().forward(tensor)


class TabularResNet(Tabular):
    def layers(self, inputs: int, outputs: int, dropout: float) -> Iterable[nn.Module]:
        yield nn.Linear(inputs, _WIDTH)
        for _ in range(2):
            widened = nn.Linear(_WIDTH, 2 * _WIDTH), nn.ReLU(), nn.Dropout(dropout), nn.Linear(2 * _WIDTH, _WIDTH)
            yield Residual(nn.BatchNorm1d(_WIDTH), *widened, nn.Dropout(dropout))
        yield from (nn.BatchNorm1d(_WIDTH), nn.ReLU(), nn.Linear(_WIDTH, outputs))


class SigmoidNet(Tabular):
    defaults: ClassVar = {"learning_rate": 0.2, "epochs": 200, "patience": 30}

    def layers(self, inputs: int, outputs: int, dropout: float) -> Iterable[nn.Module]:
        return nn.Linear(inputs, 8), nn.Sigmoid(), nn.Linear(8, 8), nn.Sigmoid(), nn.Linear(8, outputs)

    def optimizer(self, parameters: Iterable[nn.Parameter], settings: Settings) -> torch.optim.Optimizer:
        return torch.optim.SGD(
            parameters, settings.learning_rate, settings.momentum, weight_decay=settings.weight_decay
        )
