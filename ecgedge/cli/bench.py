"""`ecgedge bench`."""

import re
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from ecgedge.cli.common import (
    AsJson,
    BundleArgument,
    Gain,
    Rate,
    Unit,
    complain,
    console,
    heavy_imports,
    print_json,
)
from ecgedge.errors import InputError

if TYPE_CHECKING:
    import numpy as np

_SYNTHETIC_S, _SYNTHETIC_RATE_HZ, _LONGEST_S = 60, 512, 120


class Target(StrEnum):
    M4 = "cortex-m4"
    M55 = "cortex-m55"


def _size(text: str) -> int:
    if not (match := re.fullmatch(r"(\d+) ?(?:(ki?)b?|b?)", text.strip().lower())):
        raise typer.BadParameter("give bytes, or kilobytes of 1,024 as in 96K")
    return int(match[1]) * (1024 if match[2] else 1)


def bench(
    target: Annotated[Target, typer.Option(case_sensitive=False, help="The core to emulate.")],
    bundle: BundleArgument = None,
    file: Annotated[
        str | None, typer.Option(help=f"Run the first {_LONGEST_S} s of this recording, and not a synthetic one.")
    ] = None,
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    heart_rate: Annotated[float, typer.Option(metavar="BPM", min=30, max=220, help="Of the synthetic one.")] = 75,
    block: Annotated[int, typer.Option(metavar="SAMPLES", min=1, max=64, help="The length of a push.")] = 32,
    clock_mhz: Annotated[float, typer.Option(min=0.1, max=10_000, help="For the estimate of time.")] = 64,
    max_flash: Annotated[int | None, typer.Option(metavar="SIZE", parser=_size, help="Fail above this.")] = None,
    max_ram: Annotated[int | None, typer.Option(metavar="SIZE", parser=_size, help="Fail above this.")] = None,
    as_json: AsJson = False,
) -> None:
    """Measure the C pipeline's instructions, flash and RAM on an emulated core.

    Example: ecgedge bench --target cortex-m4 --max-flash 96K --max-ram 16K
    """
    with heavy_imports():
        from firmware_sim.bench import bench

    result = bench(bundle, target.value, *_signal(file, rate, unit, gain, heart_rate), block, clock_mhz)
    result["signal"]["synthetic"] = file is None
    if as_json:
        print_json(result)
    else:
        _print(result)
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


def _print(result: dict[str, Any]) -> None:
    from rich import box
    from rich.table import Column, Table

    def table(title: str, *titles: str) -> Table:
        return Table(title, *(Column(each, justify="right") for each in titles), box=box.SIMPLE_HEAD, pad_edge=False)

    signal, estimate, total = result["signal"], result["estimate"], result["instructions_per_signal_second"]
    stages = table("Stage", "Instructions a signal second", "Share")
    for name, count in result["stages"].items():
        stages.add_row(name, f"{count:,}", f"{count / total:.0%}")
    layers = table("Layer", "Calls", "MACs a call", "Instructions a call", "A MAC")
    for name, layer in result["layers"].items():
        if count := layer["instructions_per_call"]:
            layers.add_row(
                name, f"{layer['calls']:,}", f"{layer['macs']:,}", f"{count:,}", f"{count / layer['macs']:.2f}"
            )
    each = {name: result[f"instructions_per_{name}"] for name in ("signal_second", "beat", "window")}
    facts = Table.grid(Column(style="bold"), "", padding=(0, 2))
    facts.add_row(
        "Instructions", ", ".join(f"{count:,} a {name.replace('_', ' ')}" for name, count in each.items() if count)
    )
    facts.add_row(
        "Worst push", f"{result['worst_push_instructions']:,} instructions, for {result['block_samples']} samples"
    )
    facts.add_row("Flash", f"{result['flash_bytes']:,} bytes")
    facts.add_row("RAM", f"{result['ram_bytes']:,} bytes, with a stack peak of {result['stack_bytes']:,}")
    facts.add_row(
        "Estimated time",
        f"{estimate['ms_per_signal_second']:.1f} ms a signal second, a duty cycle of {estimate['duty_cycle']:.2%}; "
        f"the worst push {estimate['worst_push_ms']:.1f} ms",
    )
    console().print(
        f"{result['target']} in {result['emulator']}: a {'synthetic' if signal['synthetic'] else 'recorded'} ECG of "
        f"{signal['duration_s']:.0f} s at {signal['rate_hz']:.0f} Hz, with {signal['beats']} beats",
        layers,
        stages,
        facts,
        f"\nAn emulator counts instructions, not cycles. Times assume {estimate['cycles_per_instruction']} cycles an "
        f"instruction at {estimate['clock_mhz']:g} MHz, and no wait states.",
        sep="\n",
    )
