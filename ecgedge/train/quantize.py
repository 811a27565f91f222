"""From a trained network to graphs: fold batch normalisation, calibrate, and round to int8."""

import copy
from collections.abc import Iterable
from itertools import pairwise
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from ecgedge.graph import INPUT_SCALE, LOGIT_SCALE, RELU_ZERO_POINT, Convolution, Graph, Quantization, TensorInfo, chain
from ecgedge.train.network import Batch, Block, Network, convolve

INPUT = Quantization(INPUT_SCALE, 0)
_BIAS_LIMIT = 2**24


def _rounded(tensor: Tensor, quantization: Quantization) -> Tensor:
    return torch.fake_quantize_per_tensor_affine(tensor, *quantization, -128, 127)


class FoldedBlock(nn.Module):
    """A block without batch normalisation. With `rounds` set it computes as the int8 layer will."""

    def __init__(self, block: Block, feature_count: int) -> None:
        super().__init__()
        weight, bias, norm = block.conv.weight, block.conv.bias, block.norm
        if norm is not None:
            weight, bias = nn.utils.fuse_conv_bn_weights(
                weight,
                bias,
                cast(Tensor, norm.running_mean),
                cast(Tensor, norm.running_var),
                norm.eps,
                norm.weight,
                norm.bias,
            )
        self.weight, self.bias = weight, cast(nn.Parameter, bias)
        self.steps, self.feature_count = (block.conv.stride[1], block.conv.dilation[1]), feature_count
        self.entering = INPUT
        self.output = Quantization(LOGIT_SCALE, 0 if norm is None else RELU_ZERO_POINT)
        self.rounds = False

    def forward(self, tensor: Tensor) -> Tensor:
        weight = self.weight
        if self.rounds:
            steps, unit = self._integer_weight()
            weight = weight + (steps * unit - weight).detach()
            if self.feature_count:  # a pooled mean is rounded too
                pooled, features = tensor.split([tensor.shape[1] - self.feature_count, self.feature_count], dim=1)
                tensor = torch.cat((_rounded(pooled, self.entering), features), dim=1)
        tensor = convolve(tensor, weight, self.bias, *self.steps)
        if self.rounds:
            return _rounded(tensor, self.output)
        return tensor.relu() if self.output.relu else tensor

    @torch.no_grad()
    def _integer_weight(self) -> tuple[Tensor, Tensor]:
        """Integer weights, and what one step of each is worth.

        TFLite concatenates only tensors of one scale, so features claim the scale of the tensor they
        join, and their weights make up the difference.
        """
        claim = torch.ones(1, self.weight.shape[1], 1, 1)
        claim[:, claim.shape[1] - self.feature_count :] = INPUT_SCALE / self.entering.scale
        scale = (self.weight * claim).abs().amax(dim=(1, 2, 3)) / 127
        scale = torch.maximum(scale, self.bias.abs() / (self.entering.scale * _BIAS_LIMIT)).clamp(min=1e-6)
        unit = scale[:, None, None, None] / claim
        return (self.weight / unit).round(), unit

    def layer(self) -> Convolution:
        bias = self.bias.detach().numpy()
        if not self.rounds:
            weight = self.weight.detach()[:, :, 0].transpose(1, 2).numpy()
            return Convolution(np.ascontiguousarray(weight), bias, np.ones_like(bias), self.output, *self.steps)
        steps, unit = self._integer_weight()
        weight, scale = (
            np.ascontiguousarray(steps[:, :, 0].transpose(1, 2).numpy(), np.int8),
            unit[:, 0, 0, 0].numpy(),
        )
        # Features claim that tensor's zero point as well; the bias takes it back out.
        claimed = self.entering.zero_point * weight[:, 0, weight.shape[2] - self.feature_count :].sum(axis=1)
        bias = (np.rint(bias / (scale * self.entering.scale)) + claimed).astype(np.int32)
        return Convolution(weight, bias, scale.copy(), self.output, *self.steps)


def fold(network: Network) -> Network:
    folded = copy.deepcopy(network).eval()
    folded.blocks = nn.ModuleList(
        FoldedBlock(cast(Block, block), network.shape.feature_count * (index == network.join))
        for index, block in enumerate(folded.blocks)
    )
    return folded


@torch.no_grad()
def calibrate(network: Network, batches: Iterable[Batch]) -> Network:
    """A folded copy that computes in int8, with activation ranges fitted to `batches`."""
    folded = fold(network)
    blocks = cast(list[FoldedBlock], list(folded.blocks))
    seen: dict[nn.Module, list[Tensor]] = {block: [] for block in blocks[:-1]}
    hooks = [block.register_forward_hook(lambda module, _, out: seen[module].append(out[out > 0])) for block in seen]
    for batch in batches:
        folded(batch)
    for hook in hooks:
        hook.remove()
    for block, following in pairwise(blocks):
        block.output = following.entering = Quantization(_best_scale(torch.cat(seen[block])), RELU_ZERO_POINT)
    for block in blocks:
        block.rounds = True
    return folded


def _best_scale(values: Tensor) -> float:
    """The scale with the least squared error. A percentile would clip QRS peaks, which are rare and matter."""
    if not len(values):
        return INPUT_SCALE
    counts, edges = np.histogram(values.numpy(), 2048, (0, values.max().item()))
    limits = edges[128::16]
    clipping = (np.maximum(edges[1:] - limits[:, None], 0) ** 2 * counts).sum(axis=1)
    rounding = counts.sum() * (limits / 255) ** 2 / 12
    return float(np.float32(limits[(clipping + rounding).argmin()] / 255))


def to_graphs(folded: Network) -> tuple[Graph, ...]:
    """One graph, or for the window model its trunk and its head."""
    layers = tuple(cast(FoldedBlock, block).layer() for block in folded.blocks)
    shape, join = folded.shape, folded.join
    signal = TensorInfo("signal", shape.length, shape.channels, INPUT)
    if not shape.pooled:
        return (chain(signal, layers, shape.streams),)
    pooled = TensorInfo("signal", 1, 2 * len(layers[join - 1].weight), layers[join - 1].quantization)
    return chain(signal, layers[:join], streaming=True), chain(pooled, layers[join:])
