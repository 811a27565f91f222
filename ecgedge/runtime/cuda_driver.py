"""The kernel of graph/cuda.cu on one GPU. NVRTC, which comes with torch, compiles it, and torch gives the memory.

Copies and launches go straight to the driver: through torch they would take longer than a small graph does.
"""

import ctypes
from ctypes import byref, c_char_p, c_size_t, c_void_p
from functools import cache
from typing import Any

import numpy as np
import torch
from torch import Tensor

from ecgedge.errors import InputError
from ecgedge.graph.cuda import KERNEL, Program

_SHARED_BYTES = 48 * 1024  # what every GPU gives a block
_WIDE_BLOCK, _NARROW_BLOCK = 1024, 128  # threads: many for an example that has a multiprocessor to itself


class Lane:
    """A CUDA stream and its buffers, for one thread at a time."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._stream = device, torch.cuda.Stream(device)
        self._driver, self._context, self._kernel = _loaded(device)
        self._multiprocessors = torch.cuda.get_device_properties(device).multi_processor_count
        self._host = self._ports = self._arenas = torch.empty(0, dtype=torch.int8)
        self._staged = self._host.numpy()
        self._arguments = (ctypes.c_uint64 * 6)()
        self._pointers = (c_void_p * 6)(*(ctypes.addressof(self._arguments) + 8 * index for index in range(6)))

    def staged(self, size_bytes: int) -> np.ndarray:
        """Pinned memory for the ports of the next `run`."""
        if size_bytes > len(self._staged):
            self._ports = self._allocated(size_bytes)
            self._host = torch.empty(len(self._ports), dtype=torch.int8, pin_memory=True)
            self._staged = self._host.numpy()
        return self._staged

    def run(self, program: Program, steps: Tensor, constants: Tensor, count: int) -> None:
        """Turn the staged inputs of `count` examples into the outputs behind them."""
        shared_bytes = program.arena_bytes if program.arena_bytes <= _SHARED_BYTES else 0
        if not shared_bytes and count * program.arena_bytes > len(self._arenas):
            self._arenas = self._allocated(count * program.arena_bytes)
        host, ports = self._host.data_ptr(), self._ports.data_ptr()
        arenas = 0 if shared_bytes else self._arenas.data_ptr()
        tables = steps.data_ptr(), len(program.steps), constants.data_ptr()
        self._arguments[:] = [*tables, ports, arenas, program.arena_bytes]
        given, found = count * program.input_bytes, count * (program.port_bytes - program.input_bytes)
        threads = _WIDE_BLOCK if count <= self._multiprocessors else _NARROW_BLOCK
        driver, stream = self._driver, c_void_p(self._stream.cuda_stream)
        driver.cuCtxPushCurrent_v2(self._context)
        try:
            driver.cuMemcpyHtoDAsync_v2(c_void_p(ports), c_void_p(host), c_size_t(given), stream)
            driver.cuLaunchKernel(self._kernel, count, 1, 1, threads, 1, 1, shared_bytes, stream, self._pointers, None)
            driver.cuMemcpyDtoHAsync_v2(c_void_p(host + given), c_void_p(ports + given), c_size_t(found), stream)
            driver.cuStreamSynchronize(stream)
        finally:
            driver.cuCtxPopCurrent_v2(byref(c_void_p()))

    def _allocated(self, size_bytes: int) -> Tensor:
        with torch.cuda.stream(self._stream):
            return torch.empty(1 << (size_bytes - 1).bit_length(), dtype=torch.int8, device=self._device)


class _Library:
    """A C library whose functions return a status, and raise unless it is 0."""

    def __init__(self, name: str) -> None:
        try:
            self._library = ctypes.CDLL(name)
        except OSError as error:
            raise InputError(f"Cannot use the GPU: {error}. Install a CUDA build of torch again.") from error

    def __getattr__(self, name: str) -> Any:
        def check(status: int, *_: object) -> None:
            if status:
                raise RuntimeError(f"{name} failed with CUDA status {status}")

        function = getattr(self._library, name)
        function.errcheck = check
        setattr(self, name, function)
        return function


@cache
def _loaded(device: torch.device) -> tuple[_Library, c_void_p, c_void_p]:
    """The driver, the context that torch uses too, and the kernel in it."""
    cubin = _compiled(*torch.cuda.get_device_capability(device))
    driver, handle = _Library("libcuda.so.1"), ctypes.c_int()
    context, module, kernel = c_void_p(), c_void_p(), c_void_p()
    driver.cuDeviceGet(byref(handle), device.index)
    driver.cuDevicePrimaryCtxRetain(byref(context), handle)
    driver.cuCtxPushCurrent_v2(context)
    try:
        driver.cuModuleLoadData(byref(module), cubin)
        driver.cuModuleGetFunction(byref(kernel), module, b"run_graph")
    finally:
        driver.cuCtxPopCurrent_v2(byref(c_void_p()))
    return driver, context, kernel


def _compiled(major: int, minor: int) -> bytes:
    nvrtc = _Library(f"libnvrtc.so.{str(torch.version.cuda).partition('.')[0]}")
    program, size = c_void_p(), c_size_t()
    nvrtc.nvrtcCreateProgram(byref(program), KERNEL.read_bytes(), KERNEL.name.encode(), 0, None, None)
    try:
        nvrtc.nvrtcCompileProgram(program, 1, (c_char_p * 1)(f"--gpu-architecture=sm_{major}{minor}".encode()))
        nvrtc.nvrtcGetCUBINSize(program, byref(size))
        nvrtc.nvrtcGetCUBIN(program, cubin := ctypes.create_string_buffer(size.value))
    except RuntimeError as error:
        nvrtc.nvrtcGetProgramLogSize(program, byref(size))
        nvrtc.nvrtcGetProgramLog(program, log := ctypes.create_string_buffer(size.value))
        raise InputError(f"Cannot compile for this GPU: {log.value.decode().strip()}. Use the CPU.") from error
    finally:
        nvrtc.nvrtcDestroyProgram(byref(program))
    return cubin.raw
