"""A small convolutional network on the representative beat."""

import math
from itertools import pairwise

from torch import nn

from ecgedge.study.families.base import Net
from ecgedge.study.families.resnet import Body, convolution
from ecgedge.study.settings import Settings

_WIDTHS, _DENSE = (16, 32, 32), 64


class BeatCnn(Net):
    representation = "beat"
    convolutional = True

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        body = Body(*(nn.Sequential(convolution(*pair, 2), nn.ReLU()) for pair in pairwise((shape[0], *_WIDTHS))))
        flat = _WIDTHS[-1] * math.ceil(shape[1] / 2 ** len(_WIDTHS))
        head = (
            nn.Flatten(),
            nn.Dropout(settings.dropout),
            nn.Linear(flat, _DENSE),
            nn.ReLU(),
            nn.Linear(_DENSE, outputs),
        )
        self.top = nn.Sequential(body, nn.Sequential(*head))
