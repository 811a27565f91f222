"""`ecgedge bench`."""

import re
from enum import StrEnum
from importlib.util import find_spec
from typing import TYPE_CHECKING, Annotated

import typer

from ecgedge.cli.common import (
    AsJson,
    BundleArgument,
    Gain,
    Rate,
    Unit,
    complain,
    console,
    load_stages,
    print_json,
    quiet_litert,
)
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports, require

if TYPE_CHECKING:
    import numpy as np

_SYNTHETIC_S, _SYNTHETIC_RATE_HZ, _LONGEST_S = 60, 512, 120


class Target(StrEnum):
    CPU = "cpu"
    CUDA = "cuda"
    M4 = "cortex-m4"
    M55 = "cortex-m55"


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+) ?(?:(ki?)b?|b?)", text.strip().lower())):
        raise typer.BadParameter("give bytes, or kilobytes of 1,024 as in 96K")
    return int(match[1]) * (1024 if match[2] else 1)


def bench(
    bundle: BundleArgument = None,
    target: Annotated[Target, typer.Option(case_sensitive=False, help="A Cortex-M is emulated.")] = Target.CPU,
    backend: Annotated[list[str] | None, typer.Option(help="For cpu: only this one. It can be repeated.")] = None,
    device: Annotated[str, typer.Option(metavar="cuda:N", help="For cuda: which GPU.")] = "cuda",
    seconds: Annotated[
        float, typer.Option(min=0, max=600, help="For cpu and cuda: how long to repeat each timing.")
    ] = 0.5,
    file: Annotated[
        str | None, typer.Option(help=f"Run the first {_LONGEST_S} s of this recording, and not a synthetic one.")
    ] = None,
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    heart_rate: Annotated[float, typer.Option(metavar="BPM", min=30, max=220, help="Of the synthetic one.")] = 75,
    block: Annotated[
        int, typer.Option(metavar="SAMPLES", min=1, max=64, help="For a Cortex-M: the length of a push.")
    ] = 32,
    clock_mhz: Annotated[float, typer.Option(min=0.1, max=10_000, help="For a Cortex-M: to estimate time.")] = 64,
    max_flash: Annotated[int | None, typer.Option(metavar="SIZE", parser=_size, help="Fail above this.")] = None,
    max_ram: Annotated[int | None, typer.Option(metavar="SIZE", parser=_size, help="Fail above this.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure latency, throughput and memory here, on a GPU, or on an emulated core.

    Example: ecgedge bench --target cortex-m4 --max-flash 96K --max-ram 16K
    """
    from ecgedge.cli import costs

    if target in (Target.CPU, Target.CUDA) and (max_flash, max_ram) != (None, None):
        raise InputError("--max-flash and --max-ram are for a Cortex-M target.")
    if target == Target.CUDA:
        require("torch", "--target cuda")
        from ecgedge.bench import gpu

        result, show = gpu.bench(bundle, device, seconds), costs.print_gpu
    elif target == Target.CPU:
        with heavy_imports():
            from ecgedge.bench import cpu

        quiet_litert()
        load_stages()
        backends = backend or ["litert", "onnx", *["torch"] * bool(find_spec("torch"))]
        with console(stderr=True).status("Timing"):
            result, show = (
                cpu.bench(bundle, backends, *_signal(file, rate, unit, gain, heart_rate), seconds),
                costs.print_cpu,
            )
    else:
        with heavy_imports():
            from ecgedge.bench import firmware

        signal = _signal(file, rate, unit, gain, heart_rate)
        result, show = firmware.bench(bundle, target.value, *signal, block, clock_mhz), costs.print_firmware
    if "signal" in result:
        result["signal"]["synthetic"] = file is None
    (print_json if as_json else show)(result)
    limits = {"flash": max_flash, "ram": max_ram}
    over = {name: limit for name, limit in limits.items() if limit is not None and result[f"{name}_bytes"] > limit}
    for name, limit in over.items():
        complain(f"{result[f'{name}_bytes']:,} bytes is over --max-{name} {limit:,}.")
    raise typer.Exit(1 if over else 0)


def _signal(
    file: str | None, rate_hz: float | None, unit: str | None, gain: float | None, heart_rate_bpm: float
) -> tuple["np.ndarray", float]:
    import numpy as np

    from ecgedge.data.synthetic import synthetic_ecg
    from ecgedge.io import read
    from ecgedge.limits import checked_rate_hz

    if file is None:
        rate_hz = checked_rate_hz(_SYNTHETIC_RATE_HZ if rate_hz is None else rate_hz)
        return synthetic_ecg(_SYNTHETIC_S, rate_hz, heart_rate_bpm=heart_rate_bpm).leads_mv[0], rate_hz
    recording, signal_mv = read(file, rate_hz=rate_hz, unit=unit, gain=gain)[0], np.empty(0, np.float32)
    wanted = round(_LONGEST_S * recording.rate_hz)
    for block_mv in recording.blocks():
        if len(signal_mv := np.append(signal_mv, block_mv)) >= wanted:
            break
    if len(signal_mv) < 10 * recording.rate_hz:
        raise InputError(f"{file} is under 10 s long, too short to measure a window.")
    return signal_mv[:wanted], recording.rate_hz
