"""Four bidirectional LSTM layers of 128. A step is 100 ms of signal, which a CPU can afford."""

from typing import ClassVar

import torch
from torch import Tensor, nn

from ecgedge.study.families.base import Net
from ecgedge.study.settings import Settings

_LAYERS, _WIDTH, _FRAME = 4, 128, 10


class Recurrent(nn.Module):
    def __init__(self, leads: int, outputs: int, dropout: float) -> None:
        super().__init__()
        self.norm = nn.BatchNorm1d(leads * _FRAME)
        self.lstm = nn.LSTM(leads * _FRAME, _WIDTH, _LAYERS, dropout=dropout, bidirectional=True)
        self.head = nn.Linear(4 * _WIDTH, outputs)

    def forward(self, leads_mv: Tensor) -> Tensor:
        frames = leads_mv.reshape(-1, leads_mv.shape[1], leads_mv.shape[2] // _FRAME, _FRAME).transpose(2, 3)
        states = self.lstm(self.norm(frames.flatten(1, 2)).permute(2, 0, 1))[0]
        return self.head(torch.cat((states.mean(dim=0), states.amax(dim=0)), dim=1))


class BiLstm(Net):
    representation = "waveform"
    defaults: ClassVar = {"epochs": 30, "patience": 6}
    halves, calibrated = True, False

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__(shape, outputs, settings)
        self.top = Recurrent(shape[0], outputs, settings.dropout)
