"""One way to call a model file, whichever runtime runs it."""

import os
import threading
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Protocol

import numpy as np

from ecgedge.errors import InputError
from ecgedge.extras import require
from ecgedge.runtime.graph import Graph
from ecgedge.runtime.layout import SHIPPED


class Runner(Protocol):
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Arrays in the order of the graph's inputs, to arrays in the order of its outputs."""


@dataclass(frozen=True)
class Model:
    graph: Graph
    run: Runner

    def logits(self, signal: np.ndarray, features: np.ndarray | None = None) -> np.ndarray:
        """`[example, label]`. Features are only ever added at the end, so a graph takes as many as it knows."""
        if features is None or not self.graph.feature_count:
            return self.run(signal)[0][:, 0, 0]
        return self.run(signal, np.ascontiguousarray(features[..., : self.graph.feature_count]))[0][:, 0, 0]


class LiteRTRunner:
    def __init__(self, content: bytes) -> None:
        from ai_edge_litert.interpreter import Interpreter

        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._inputs = [port["index"] for port in self._interpreter.get_input_details()]
        self._outputs = [port["index"] for port in self._interpreter.get_output_details()]
        self._shape: tuple[int, ...] = ()
        self._lock = threading.Lock()

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        interpreter = self._interpreter
        with self._lock:
            if inputs[0].shape != self._shape:
                self._shape = ()
                for index, array in zip(self._inputs, inputs, strict=True):
                    interpreter.resize_tensor_input(index, array.shape)
                interpreter.allocate_tensors()
                self._shape = inputs[0].shape
            for index, array in zip(self._inputs, inputs, strict=True):
                interpreter.set_tensor(index, array)
            interpreter.invoke()
            return [interpreter.get_tensor(index) for index in self._outputs]


@cache
def quiet_litert() -> None:
    """LiteRT announces itself once a process, from C++, and has no setting for that: let it do so unheard."""
    # The shipped bundle is missing only while it is being rebuilt.
    with Path(os.devnull).open("wb") as sink, suppress(FileNotFoundError):
        stderr = os.dup(2)
        os.dup2(sink.fileno(), 2)
        try:
            LiteRTRunner((SHIPPED / "referee.tflite").read_bytes())
        finally:
            os.dup2(stderr, 2)
            os.close(stderr)


class OnnxRunner:
    def __init__(self, content: bytes) -> None:
        import onnxruntime

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        self._session = onnxruntime.InferenceSession(content, options, providers=["CPUExecutionProvider"])
        self._names = [port.name for port in self._session.get_inputs()]

    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        return self._session.run(None, dict(zip(self._names, inputs, strict=True)))


FILE_RUNNERS: dict[str, Callable[[bytes], Runner]] = {"tflite": LiteRTRunner, "onnx": OnnxRunner}
FILE_FORMATS = {"litert": "tflite", "onnx": "onnx"}
BACKENDS = (*FILE_FORMATS, "torch")
FIRMWARE_BACKENDS = ("c", "cortex-m4", "cortex-m55")  # the whole pipeline in C, on this computer or an emulated core


def torch_runner(graph: Graph, device: str) -> Runner:
    require("torch", "That backend")
    from ecgedge.runtime.torch_runner import EagerRunner, FusedRunner, checked_device

    where = checked_device(device)
    return FusedRunner(graph, where) if where.type == "cuda" else EagerRunner(graph, where)


def check_backend(backend: str, device: str) -> None:
    if backend not in BACKENDS:
        raise InputError(
            f"There is no backend {backend!r} here. Choose {', '.join(BACKENDS)}, or for one stream "
            f"{', '.join(FIRMWARE_BACKENDS)}."
        )
    if device != "cpu" and backend != "torch":
        raise InputError(f"Only the torch backend runs on {device}. Pass --backend torch.")


def load_runner(folder: Path, name: str, graph: Graph, backend: str, device: str) -> Runner:
    if backend == "torch":
        return torch_runner(graph, device)
    return load_file(folder / f"{name}.{FILE_FORMATS[backend]}", FILE_FORMATS[backend])


def load_file(path: Path, file_format: str) -> Runner:
    try:
        return FILE_RUNNERS[file_format](path.read_bytes())
    except ImportError:
        raise
    except Exception as error:  # each runtime has its own exception types
        raise InputError(f"{path} is missing or damaged: {error}") from error
