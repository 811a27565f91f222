"""What a reference network tells the code that trains it."""

from collections.abc import Iterable, Mapping
from typing import Any, ClassVar

import torch
from torch import Tensor, nn

from ecgedge.study.settings import Settings


class Net(nn.Module):
    """`top(base(inputs))` gives logits. Only `top` learns from labels; `base` is fixed, or pre-trained."""

    representation: ClassVar[str] = ""  # or features
    defaults: ClassVar[Mapping[str, Any]] = {}
    halves: ClassVar[bool] = False  # whether bfloat16 trains it faster
    calibrated: ClassVar[bool] = True  # whether int8 activations have fixed ranges
    convolutional: ClassVar[bool] = False  # then `top` is a body, whose output Grad-CAM weighs, and a head
    base: nn.Module
    top: nn.Module

    def __init__(self, shape: tuple[int, ...], outputs: int, settings: Settings) -> None:
        super().__init__()
        self.base = nn.Identity()

    def forward(self, inputs: Tensor) -> Tensor:
        return self.top(self.base(inputs))

    def adapt(self, inputs: Tensor) -> None:
        """Take any statistics of the training inputs."""

    def own_loss(self, inputs: Tensor) -> Tensor:
        """What pre-training minimises."""
        raise NotImplementedError

    def optimizer(self, parameters: Iterable[nn.Parameter], settings: Settings) -> torch.optim.Optimizer:
        betas = settings.momentum, 0.999
        return torch.optim.AdamW(
            parameters, settings.learning_rate, betas, weight_decay=settings.weight_decay, fused=True
        )


class Mean(nn.Module):
    def __init__(self, axis: int) -> None:
        super().__init__()
        self.axis = axis

    def forward(self, tensor: Tensor) -> Tensor:
        return tensor.mean(dim=self.axis)
