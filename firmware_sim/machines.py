"""What runs an image: unicorn, QEMU, or this computer. Each is a link that takes and gives bytes."""

import shutil
import struct
import subprocess
import tempfile
import weakref
from pathlib import Path
from typing import Any, Protocol

from ecgedge.errors import ExportError, InputError
from firmware_sim.build import HOST, Image

_QEMU = "qemu-system-arm"
_BOARDS = {"cortex-m4": ("mps2-an386", 25e6), "cortex-m55": ("mps3-an547", 32e6)}  # with SysTick's rate in Hz
_ICOUNT_SHIFT = 5  # an instruction takes 32 ns of virtual time: about a tick
_MEMORY, _RAM = 512 * 1024, 0x2000_0000
_SYSTEM_CONTROL, _SYSTICK_VALUE = 0xE000_E000, 0x18
_WRITE, _READ, _OPEN = 5, 6, 1


class Machine(Protocol):
    instructions_per_tick: float

    def send(self, data: bytes) -> None: ...

    def receive(self, size: int) -> bytes: ...


def start(image: Image, counts: bool = False) -> Machine:
    """Counting instructions makes unicorn a hundred times slower, so it is asked for."""
    return Unicorn(image, counts) if image.target == "cortex-m4" else Process(image)


def require_qemu() -> str:
    if program := shutil.which(_QEMU):
        return program
    raise InputError(
        f"Cortex-M55 needs QEMU 7 or later, and {_QEMU} was not found. Install it with `apt install qemu-system-arm` "
        "or `brew install qemu`. Cortex-M4 runs without it."
    )


class Process:
    """The host build, or a Cortex-M image under QEMU, on standard input and output."""

    def __init__(self, image: Image) -> None:
        folder = tempfile.TemporaryDirectory()
        path = Path(folder.name, "image")
        path.write_bytes(image.content)
        path.chmod(0o700)
        command, self.instructions_per_tick = [str(path)], 0.0
        if image.target != HOST:
            board, tick_hz = _BOARDS[image.target]
            command = [require_qemu(), "-machine", board, "-kernel", str(path), "-nodefaults", "-display", "none"]
            command += ["-semihosting", "-icount", f"shift={_ICOUNT_SHIFT},sleep=off"]
            self.instructions_per_tick = 1e9 / tick_hz / 2**_ICOUNT_SHIFT
        self._errors = Path(folder.name, "errors")
        with self._errors.open("wb") as errors:
            # In a session of its own, so that Ctrl-C leaves it running to give the summary.
            self._process = subprocess.Popen(
                command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=errors, start_new_session=True
            )
        weakref.finalize(self, _stop, self._process, folder)

    def send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(data)
            self._process.stdin.flush()
        except BrokenPipeError as error:
            raise self._stopped() from error

    def receive(self, size: int) -> bytes:
        assert self._process.stdout
        if len(data := self._process.stdout.read(size)) < size:
            raise self._stopped()
        return data

    def _stopped(self) -> ExportError:
        return ExportError(
            f"The firmware stopped with status {self._process.wait()}. {self._errors.read_text()[-2000:]}"
        )


def _stop(process: subprocess.Popen, folder: tempfile.TemporaryDirectory) -> None:
    process.kill()
    process.communicate()
    folder.cleanup()


class Unicorn:
    """A Cortex-M4 in this process. Its SysTick counts instructions."""

    instructions_per_tick = 1.0

    def __init__(self, image: Image, counts: bool) -> None:
        import unicorn
        from unicorn import arm_const

        self._flash, self._registers = image.flash, arm_const
        self._input, self._output = bytearray(), bytearray()
        self.instructions = 0
        self._blocks: dict[tuple[int, int], int] = {}
        core = self._core = unicorn.Uc(unicorn.UC_ARCH_ARM, unicorn.UC_MODE_THUMB | unicorn.UC_MODE_MCLASS)
        core.ctl_set_cpu_model(arm_const.UC_CPU_ARM_CORTEX_M4)
        core.mem_map(0, _MEMORY, unicorn.UC_PROT_READ | unicorn.UC_PROT_EXEC)
        core.mem_map(_RAM, _MEMORY, unicorn.UC_PROT_READ | unicorn.UC_PROT_WRITE)
        core.mem_write(0, self._flash)
        core.hook_add(unicorn.UC_HOOK_INTR, self._semihost)
        if counts:
            core.hook_add(unicorn.UC_HOOK_BLOCK, self._count)
            core.mmio_map(_SYSTEM_CONTROL, 0x1000, self._read_timer, None, lambda *_: None, None)
        else:
            core.mem_map(_SYSTEM_CONTROL, 0x1000)
        stack, self._resume = struct.unpack_from("<II", self._flash)
        core.reg_write(arm_const.UC_ARM_REG_SP, stack)

    def send(self, data: bytes) -> None:
        """Run until the firmware has read all of it and asks for more."""
        self._input += data
        self._core.emu_start(self._resume, _MEMORY)

    def receive(self, size: int) -> bytes:
        if len(self._output) < size:
            raise ExportError("The firmware stopped before it had answered.")
        data = bytes(self._output[:size])
        del self._output[:size]
        return data

    def _count(self, _core: Any, address: int, size: int, _data: None) -> None:
        try:
            self.instructions += self._blocks[address, size]
        except KeyError:
            count, at = 0, address
            while at < address + size:  # a Thumb instruction is two halfwords if the first is 0xE800 or more
                count, at = count + 1, at + (4 if self._flash[at + 1] >= 0xE8 else 2)
            self._blocks[address, size] = count
            self.instructions += count

    def _read_timer(self, _core: Any, offset: int, _size: int, _data: None) -> int:
        return -self.instructions & 0xFFFFFF if offset == _SYSTICK_VALUE else 0

    def _semihost(self, core: Any, _number: int, _data: None) -> None:
        names = self._registers
        operation, block, at = map(core.reg_read, (names.UC_ARM_REG_R0, names.UC_ARM_REG_R1, names.UC_ARM_REG_PC))
        if self._flash[at : at + 2] != b"\xab\xbe" or operation not in (_OPEN, _READ, _WRITE):
            raise ExportError(f"The firmware faulted at {at:#x}.")
        _, address, size = struct.unpack("<III", core.mem_read(block, 12))
        if operation == _READ and len(self._input) < size:
            self._resume = at | 1
            core.emu_stop()
            return
        if operation == _READ:
            core.mem_write(address, bytes(self._input[:size]))
            del self._input[:size]
        elif operation == _WRITE:
            self._output += core.mem_read(address, size)
        core.reg_write(names.UC_ARM_REG_R0, 0)
        core.reg_write(names.UC_ARM_REG_PC, at + 2 | 1)
