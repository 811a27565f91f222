"""The one int8 graph that every export and backend is made from, and its form for each target."""

from ecgedge.graph.logits import INPUT_SCALE, LOGIT_SCALE, sigmoid, softmax
from ecgedge.graph.operators import (
    RELU_ZERO_POINT,
    Add,
    Carry,
    Concatenate,
    Convolution,
    Crop,
    Operator,
    Quantization,
    TensorInfo,
)
from ecgedge.graph.wiring import Graph, chain, receptive_field, warmup_steps

__all__ = [
    "INPUT_SCALE",
    "LOGIT_SCALE",
    "RELU_ZERO_POINT",
    "Add",
    "Carry",
    "Concatenate",
    "Convolution",
    "Crop",
    "Graph",
    "Operator",
    "Quantization",
    "TensorInfo",
    "chain",
    "receptive_field",
    "sigmoid",
    "softmax",
    "warmup_steps",
]
