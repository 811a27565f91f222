"""A graph in torch, on the CPU or a GPU. It needs only torch and numpy."""

import sys

import numpy as np
import torch

from ecgedge.errors import InputError
from ecgedge.graph import Graph
from ecgedge.graph.torch import GraphModule


def checked_device(name: str) -> torch.device:
    kind, _, index = name.lower().partition(":")
    if name.lower() != "cpu" and (kind != "cuda" or not (index or "0").isdecimal()):
        raise InputError(f"There is no device {name!r}. Choose cpu, cuda or cuda:N.")
    if kind == "cuda" and int(index or 0) >= torch.cuda.device_count():
        cause = "torch finds no such GPU" if torch.version.cuda else "this torch was built without CUDA"
        raise InputError(f"Cannot use {name}: {cause}. Use the CPU, or a machine with an NVIDIA GPU and a CUDA torch.")
    return torch.device(name.lower())


def has_kernel(device: torch.device) -> bool:
    """Whether `CudaRunner` works there. Its products of int8 need compute capability 6.1."""
    nvidia = device.type == "cuda" and sys.platform == "linux" and torch.version.cuda is not None
    return nvidia and torch.cuda.get_device_capability(device) >= (6, 1)


class EagerRunner:
    def __init__(self, graph: Graph, device: torch.device) -> None:
        self._module, self._device = GraphModule(graph).to(device), device

    @torch.inference_mode()
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return [
            each.cpu().numpy() for each in self._module(*(torch.tensor(each, device=self._device) for each in inputs))
        ]
