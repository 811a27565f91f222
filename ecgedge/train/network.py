"""The one network shape: convolutions, then optional pooling and features, then dense and context layers."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import arrays_name
from ecgedge.graph import INPUT_SCALE, receptive_field
from ecgedge.stream.spec import SHAPES, Shape
from ecgedge.train.recipe import ModelRecipe

_ROW_COLUMNS = 32


class Batch(NamedTuple):
    """int8 model inputs. For the window model, `signal` is many recordings end to end.

    For a model that streams it has a row for each clip, and each second or beat of those is an example.
    """

    signal: np.ndarray
    features: np.ndarray
    allowed: np.ndarray  # [example, label]: any of these labels is right
    owners: np.ndarray | None = None  # for each second, its example, or -1 if it is not usable
    findings: np.ndarray | None = None  # [example, finding]: 1, 0, or NaN if unknown
    taught: np.ndarray | None = None  # [example, output]: a teacher's probabilities, or NaN


class Block(nn.Module):
    """Conv1d as channels-last Conv2d, which is much faster on a CPU."""

    def __init__(self, inputs: int, outputs: int, kernel: int, stride: int, dilation: int, hidden: bool) -> None:
        super().__init__()
        self.conv = nn.Conv2d(inputs, outputs, (1, kernel), (1, stride), dilation=(1, dilation), bias=not hidden)
        self.norm = nn.BatchNorm2d(outputs) if hidden else None

    def forward(self, tensor: Tensor) -> Tensor:
        tensor = convolve(tensor, self.conv.weight, self.conv.bias, self.conv.stride[1], self.conv.dilation[1])
        return tensor if self.norm is None else self.norm(tensor).relu_()


def convolve(tensor: Tensor, weight: Tensor, bias: Tensor | None, stride: int, dilation: int) -> Tensor:
    if tensor.shape[3] == weight.shape[3]:
        return functional.linear(tensor.flatten(1), weight.flatten(1), bias)[:, :, None, None]
    return functional.conv2d(tensor, weight, bias, (1, stride), dilation=(1, dilation))


class Network(nn.Module):
    def __init__(self, shape: Shape, recipe: ModelRecipe, widths: Sequence[int]) -> None:
        super().__init__()
        self.shape, self.recipe, self.widths = shape, recipe, tuple(widths)
        self.join = len(recipe.convolutions)  # the layer that takes the pooled columns and the features
        geometry = [(kernel, stride, 1) for kernel, stride in recipe.geometry] + [(1, 1, 1)] * len(recipe.dense)
        geometry += [(layer.kernel, 1, layer.dilation) for layer in recipe.context] + [(1, 1, 1)]
        # A stream's states start at zero, and its first steps must be judged too.
        self._pads = [shape.streams * ((kernel - 1) * dilation + 1 - stride) for kernel, stride, dilation in geometry]
        inputs = [shape.channels, *widths]
        inputs[self.join] = inputs[self.join] * (1 + shape.pooled) + shape.feature_count
        outputs = [*widths, len(shape.labels) + len(recipe.findings)]
        self.blocks = nn.ModuleList(
            Block(inputs[index], outputs[index], *layer, hidden=index < len(widths))
            for index, layer in enumerate(geometry)
        ).to(memory_format=torch.channels_last)

    def forward(self, batch: Batch) -> Tensor:
        tensor = self.trunk(batch.signal) if self.shape.pooled else self._convolve(self._real(batch.signal))
        if batch.owners is not None:
            tensor = _pool(tensor, batch.owners[-len(tensor) :], len(batch.features))
        return self.head(tensor, batch.features)

    def trunk(self, signal: np.ndarray) -> Tensor:
        """`[second, channel]` for a long signal, without the first seconds, which have no whole field."""
        step, field = self.shape.length, receptive_field(self.recipe.geometry)
        samples = self._real(signal).flatten()[-field % step :]
        count = (len(samples) - field) // step + 1
        # Overlapping rows of a batch give the same columns as one long row, in half the time.
        samples = functional.pad(samples, (0, -count % _ROW_COLUMNS * step))
        rows = samples.unfold(0, field + (_ROW_COLUMNS - 1) * step, _ROW_COLUMNS * step)
        columns = self._convolve(rows.contiguous()[:, None, :, None].permute(0, 3, 1, 2))
        return columns.permute(0, 2, 3, 1).flatten(0, 2)[:count].float()

    def split(self, batch: Batch, depth: int) -> tuple[int, Tensor, Callable[[Tensor], Tensor]]:
        """For one recording: its first sample used, the output of that many layers, and the way from that to logits."""
        first = -receptive_field(self.recipe.geometry) % self.shape.length

        def finish(features: Tensor) -> Tensor:
            assert batch.owners is not None
            columns = nn.Sequential(*self.blocks[depth : self.join])(features[:, :, None])[0, :, 0].T
            return self.head(_pool(columns, batch.owners[-len(columns) :], 1), batch.features)

        return first, nn.Sequential(*self.blocks[:depth])(self._real(batch.signal)[..., first:])[:, :, 0], finish

    def head(self, tensor: Tensor, features: np.ndarray) -> Tensor:
        tensor = functional.dropout(tensor, self.recipe.dropout, self.training)
        given = self._real(features)
        if self.training and (share := self.recipe.feature_dropout):
            # Left whole, the features tell recordings apart, and the convolutions learn little.
            mean, spread = given.mean(dim=0), given.std(dim=0, correction=0)
            given = mean + functional.dropout(given - mean, share) + share / 2 * spread * torch.randn_like(given)
        logits = self._convolve(torch.cat((tensor, given), dim=1), range(self.join, len(self.blocks)))
        return logits[:, :, 0].transpose(1, 2).flatten(0, 1)

    def _real(self, integers: np.ndarray) -> Tensor:
        tensor = torch.from_numpy(integers.astype(np.float32) * np.float32(INPUT_SCALE))
        return tensor.to(next(self.parameters()).device).permute(0, 3, 1, 2)

    def _convolve(self, tensor: Tensor, layers: range | None = None) -> Tensor:
        for index in layers or range(self.join):
            tensor = self.blocks[index](functional.pad(tensor, (pad, 0)) if (pad := self._pads[index]) else tensor)
        return tensor

    def to_arrays(self) -> dict[str, np.ndarray]:
        return arrays_of(self)

    @classmethod
    def from_arrays(cls, shape: Shape, recipe: ModelRecipe, arrays: Mapping[str, np.ndarray]) -> "Network":
        widths = [len(arrays[f"blocks.{index}.conv.weight"]) for index in range(len(recipe.widths))]
        network = cls(shape, recipe, widths)
        # A fine-tuned network has more findings than its base. Their outputs start from zeros.
        last, outputs = f"blocks.{len(widths)}.", len(shape.labels) + len(recipe.findings)
        load_arrays(
            network, {name: _grown(each, outputs) if name.startswith(last) else each for name, each in arrays.items()}
        )
        return network.eval()


def arrays_of(module: nn.Module) -> dict[str, np.ndarray]:
    return {name: tensor.numpy(force=True).copy() for name, tensor in module.state_dict().items()}


def load_arrays(module: nn.Module, arrays: Mapping[str, np.ndarray]) -> None:
    module.load_state_dict({name: torch.from_numpy(array) for name, array in arrays.items()})


def stored_network(bundle: Bundle, name: str, stage: str) -> Network:
    """A model's float weights at `stage`, or before pruning if it has no such stage."""
    arrays = bundle.files.arrays(name, stage if arrays_name(name, stage) in bundle.files else "float")
    return Network.from_arrays(SHAPES[name], msgspec.convert(bundle.manifest.models[name].recipe, ModelRecipe), arrays)


def _grown(array: np.ndarray, rows: int) -> np.ndarray:
    return np.pad(array, [(0, max(rows - len(array), 0))] + [(0, 0)] * (array.ndim - 1))


def _pool(columns: Tensor, owners: np.ndarray, count: int) -> Tensor:
    """The differentiable twin of the stream's pooling: each example's mean and maximum column."""
    usable = (owners >= 0).nonzero()[0]
    sizes = np.bincount(owners[usable], minlength=count)
    index = np.full((count, sizes.max(initial=1)), len(columns))
    index[np.arange(index.shape[1]) < sizes[:, None]] = usable
    spans = functional.pad(columns, (0, 0, 0, 1)).index_select(0, torch.as_tensor(index.ravel(), device=columns.device))
    spans = spans.unflatten(0, index.shape)
    mean = spans.sum(dim=1) / torch.as_tensor(sizes.clip(min=1)[:, None], device=columns.device)
    return torch.cat((mean, spans.max(dim=1).values), dim=1)[:, :, None, None]
