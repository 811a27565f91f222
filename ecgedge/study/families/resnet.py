"""A convolution, three residual units and global average pooling."""

from itertools import pairwise, starmap
from typing import ClassVar

import torch
from torch import Tensor, nn

from ecgedge.study.families.base import Mean, Net
from ecgedge.study.settings import Settings

_KERNEL = 5
_WIDTHS = (32, 48, 64, 96)


def convolution(inputs: int, outputs: int, stride: int) -> nn.Module:
    weighted = nn.Conv2d(inputs, outputs, (1, _KERNEL), (1, stride), (0, _KERNEL // 2), bias=False)
    return nn.Sequential(weighted, nn.BatchNorm2d(outputs))


class Body(nn.Sequential):
    """Its layers are 2-D with the channels last, which a CPU runs much faster than 1-D ones."""

    def __init__(self, *layers: nn.Module) -> None:
        super().__init__(*layers)
        self.to(memory_format=torch.channels_last)

    def forward(self, leads_mv: Tensor) -> Tensor:
        return super().forward(leads_mv.unsqueeze(2)).flatten(2)


class Unit(nn.Module):
    def __init__(self, inputs: int, outputs: int, stride: int, dropout: float) -> None:
        super().__init__()
        self.path = nn.Sequential(
            convolution(inputs, outputs, stride), nn.ReLU(), nn.Dropout(dropout), convolution(outputs, outputs, 1)
        )
        self.shortcut = nn.Sequential(nn.MaxPool2d((1, stride), ceil_mode=True), nn.Conv2d(inputs, outputs, 1))
        self.out = nn.Sequential(nn.ReLU(), nn.Dropout(dropout))

    def forward(self, tensor: Tensor) -> Tensor:
        return self.out(self.path(tensor) + self.shortcut(tensor))


class ResNet(Net):
    representation = "waveform"
    defaults: ClassVar = {"learning_rate": 0.0001, "epochs": 100, "patience": 25}
    convolutional = halves = True

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        units = (
            (*widths, stride, settings.dropout) for widths, stride in zip(pairwise(_WIDTHS), (2, 3, 4), strict=True)
        )
        body = Body(convolution(shape[0], _WIDTHS[0], 2), nn.ReLU(), *starmap(Unit, units))
        self.top = nn.Sequential(body, nn.Sequential(Mean(2), nn.Linear(_WIDTHS[-1], outputs)))
