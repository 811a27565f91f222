"""Compile the library and the harness for a target, with the clang that ziglang installs."""

import subprocess
import sys
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from pathlib import Path

from ecgedge.errors import ExportError
from ecgedge.extras import require

BOARD = Path(__file__).parent / "board"
HOST = "c"
_CORES = {
    "cortex-m4": ("thumb-freestanding-eabi", "cortex_m4"),
    "cortex-m55": ("thumb-freestanding-eabihf", "cortex_m55+mve"),
}
WARNINGS = ("-std=c99", "-Wall", "-Wextra", "-Werror")
OPTIMISATION = "-Os"


@dataclass(frozen=True)
class Image:
    target: str
    content: bytes  # an ELF file, or this computer's kind of program

    @cached_property
    def _sections(self) -> dict[str, tuple[int, bytes]]:
        from elftools.elf.elffile import ELFFile

        sections = ELFFile(BytesIO(self.content)).iter_sections()
        return {
            each.name: (each["sh_size"], each.data()) for each in sections if each.name in (".text", ".data", ".bss")
        }

    @property
    def flash(self) -> bytes:
        return b"".join(self._sections.get(name, (0, b""))[1] for name in (".text", ".data"))

    @property
    def static_ram_bytes(self) -> int:
        return sum(self._sections.get(name, (0, b""))[0] for name in (".data", ".bss"))


def build(target: str, files: Mapping[str, str], sources: Sequence[str | Path], flags: Sequence[str] = ()) -> Image:
    """`sources` are among `files`, or paths."""
    require("firmware", "The simulator")
    machine: list[str | Path]
    if target == HOST:
        machine = [BOARD / "host.c"]
    else:
        triple, core = _CORES[target]
        machine = ["-target", triple, f"-mcpu={core}", "-ffreestanding", "-fomit-frame-pointer", "-ffunction-sections"]
        machine += ["-fdata-sections", "-Wl,--gc-sections", "-T", BOARD / "cortex_m.ld", BOARD / "cortex_m.c"]
    with tempfile.TemporaryDirectory() as name:
        for file, text in files.items():
            Path(name, file).write_text(text, encoding="utf-8")
        compiler = [sys.executable, "-m", "ziglang", "cc", OPTIMISATION, "-g0", "-I.", f"-I{BOARD}"]
        done = subprocess.run(
            [*compiler, *machine, *flags, *sources, "-o", "image"],
            cwd=name,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )
        if done.returncode:
            raise ExportError(f"The firmware for {target} did not compile: {done.stderr.strip()[:2000]}")
        return Image(target, Path(name, "image").read_bytes())
