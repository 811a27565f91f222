"""`bench`'s results as tables."""

from typing import Any

from rich.table import Column, Table

from ecgedge.cli.common import console, table_of
from ecgedge.text import printable

_QUANTILES = ("p50", "p95", "p99", "worst")
_LATENCIES = {"push": "a push of 1 s", "beat": "a beat", "window": "a window", "beat_delay": "heartbeat to event"}


def _facts() -> Table:
    return Table.grid(Column(style="bold"), "", padding=(0, 2))


def _quantiles(latencies_ms: dict[str, float]) -> list[str]:
    return [f"{latencies_ms[key]:,.{3 if latencies_ms[key] < 100 else 0}f}" for key in _QUANTILES]


def _machine(hardware: dict[str, Any]) -> str:
    return printable("{processor}, {cores} cores, {system}, Python {python}".format_map(hardware))


def _source(signal: dict[str, Any]) -> str:
    kind = "synthetic" if signal["synthetic"] else "recorded"
    return f"a {kind} ECG of {signal['duration_s']:.0f} s at {signal['rate_hz']:.0f} Hz"


def print_cpu(result: dict[str, Any]) -> None:
    backends = result["backends"]
    live = table_of("Live, ms", *_QUANTILES)
    for name, words in _LATENCIES.items():
        for backend, row in backends.items():
            if row[f"{name}_ms"]:
                live.add_row(f"{words}, {backend}", *_quantiles(row[f"{name}_ms"]))
    whole = table_of("An hour at once, ms", *backends)
    for name in next(iter(backends.values()))["stages_ms_per_hour"]:
        whole.add_row(name, *(f"{row['stages_ms_per_hour'].get(name, 0):.1f}" for row in backends.values()))
    whole.add_row("all, timed apart", *(f"{row['hour_ms']:.1f}" for row in backends.values()), style="bold")
    whole.add_row("times real time", *(f"{row['signal_seconds_per_second']:,}" for row in backends.values()))
    whole.add_row(
        "a live stream's peak, KB", *(f"{row['peak_live_stream_bytes'] / 1000:,.0f}" for row in backends.values())
    )
    models = table_of("Models alone, ms for 5 s", *_QUANTILES, "Weights, bytes", "MACs a second")
    for row in result["models"]:
        sizes = (f"{row[key]:,}" for key in ("weight_bytes", "macs_per_signal_second"))
        models.add_row(f"{row['variant']}, {row['backend']}", *_quantiles(row["hop_ms"]), *sizes)
    out = console()
    out.print(f"{_machine(result['hardware'])}; one thread; {_source(result['signal'])}", live, whole, models, sep="\n")
    if peak_bytes := result["peak_process_bytes"]:
        out.print(f"The process, with all of these loaded, peaked at {peak_bytes / 1e6:,.0f} MB.")


def print_gpu(result: dict[str, Any]) -> None:
    table = table_of("Wearers", *(f"{key}, ms" for key in _QUANTILES), "Eager p50", "CPU p50", "Times real time")
    for row in result["batches"]:
        others = (_quantiles(row[key])[0] for key in ("eager_ms", "cpu_ms"))
        table.add_row(
            f"{row['batch']:,}", *_quantiles(row["fused_ms"]), *others, f"{row['signal_seconds_per_second']:,}"
        )
    batch, cpu = result["beats_cpu_from_batch"], f"the CPU ({result['cpu_backend']})"
    console().print(
        f"{result['hardware']['gpu']}, torch {result['hardware']['torch']}; {_machine(result['hardware'])}",
        f"The int8 models alone, on {result['signal_s']} s of each wearer, with the copies to and from the GPU.",
        table,
        f"It beats {cpu} from a batch of {batch:,}." if batch else f"It does not beat {cpu} at the largest batch.",
        f"Their labels agree on {result['label_agreement']:.2%} of random inputs.",
        sep="\n",
    )


def print_firmware(result: dict[str, Any]) -> None:
    signal, estimate, total = result["signal"], result["estimate"], result["instructions_per_signal_second"]
    stages = table_of("Stage", "Instructions a signal second", "Share")
    for name, count in result["stages"].items():
        stages.add_row(name, f"{count:,}", f"{count / total:.0%}")
    layers = table_of("Layer", "Calls", "MACs a call", "Instructions a call", "A MAC")
    for name, layer in result["layers"].items():
        if count := layer["instructions_per_call"]:
            layers.add_row(
                name, f"{layer['calls']:,}", f"{layer['macs']:,}", f"{count:,}", f"{count / layer['macs']:.2f}"
            )
    each = {name: result[f"instructions_per_{name}"] for name in ("signal_second", "beat", "window")}
    facts = _facts()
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
        f"{result['target']} in {result['emulator']}: {_source(signal)}, with {signal['beats']} beats",
        layers,
        stages,
        facts,
        f"\nAn emulator counts instructions, not cycles. Times assume {estimate['cycles_per_instruction']} cycles an "
        f"instruction at {estimate['clock_mhz']:g} MHz, and no wait states.",
        sep="\n",
    )
