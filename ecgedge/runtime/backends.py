"""One way to call a model file, whichever runtime runs it."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np

from ecgedge.errors import InputError
from ecgedge.extras import require
from ecgedge.graph import Graph


class Runner(Protocol):
    def __call__(self, *inputs: np.ndarray) -> list[np.ndarray]:
        """Arrays in the order of the graph's inputs, to arrays in the order of its outputs."""


@dataclass(frozen=True)
class Model:
    graph: Graph
    run: Runner

    def logits(self, *inputs: np.ndarray) -> np.ndarray:
        """`[example, label]`"""
        return np.ascontiguousarray(self.run(*inputs)[0][:, 0, 0])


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
    from ecgedge.runtime.cuda_runner import CudaRunner
    from ecgedge.runtime.torch_runner import EagerRunner, checked_device, has_kernel

    where = checked_device(device)
    return CudaRunner(graph, where) if graph.quantized and has_kernel(where) else EagerRunner(graph, where)


def check_backend(backend: str, device: str) -> None:
    if backend not in BACKENDS:
        raise InputError(
            f"There is no backend {backend!r} here. Choose {', '.join(BACKENDS)}, or for one stream "
            f"{', '.join(FIRMWARE_BACKENDS)}."
        )
    if device != "cpu" and backend != "torch":
        raise InputError(f"Only the torch backend runs on {device}. Pass --backend torch.")


def model_file(graph: Graph, file_format: str) -> bytes:
    """Each writer's library is slow to import, so only the one that is needed is."""
    if file_format == "tflite":
        from ecgedge.graph.tflite import to_tflite

        return to_tflite(graph)
    from ecgedge.graph.onnx import to_onnx

    return to_onnx(graph)


def load_file(path: Path, content: bytes | None = None) -> Runner:
    """In the runtime for its ending. `content` is its bytes, if they have been read."""
    try:
        return FILE_RUNNERS[path.suffix[1:]](path.read_bytes() if content is None else content)
    except ImportError:
        raise
    except Exception as error:  # each runtime has its own exception types
        raise InputError(f"{path} is missing or damaged: {error}") from error
