"""What the pipeline costs on an emulated core, for one recording."""

from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from ecgedge.bundles.bundle import Bundle
from ecgedge.export.vectors import trial_signal_mv
from firmware_sim import machines
from firmware_sim.constants import stage_names
from firmware_sim.device import Command, Device, Reply, firmware, message, sample_messages

# Assumed, not measured. In the M4's inner loop, 13 instructions take 19 cycles by Arm's timing table;
# the M55 takes two cycles for a vector instruction. Both leave out wait states.
CYCLES_PER_INSTRUCTION = {"cortex-m4": 1.5, "cortex-m55": 2.0}
_EMULATORS = {"cortex-m4": "unicorn", "cortex-m55": "QEMU"}
_EACH_SAMPLE, _EACH_WINDOW = ("conditioning", "states", "sentinel", "candidates"), ("trunk", "head", "windows")


def bench(
    model: Path | None, target: str, signal_mv: np.ndarray, rate_hz: float, block: int, clock_mhz: float
) -> dict[str, Any]:
    """Totals are from the plain image. Stages are from a second one that times itself."""
    recording, duration_s = [*sample_messages(signal_mv, block), message(Command.FINISH)], len(signal_mv) / rate_hz
    image = firmware(model, rate_hz, target)
    device = Device(machines.start(image, counts=True))
    events = Counter(reply.kind for reply in device.exchange(recording))
    instructions, worst_push, _ = device.counters
    # A clean recording does not reach every stage, and so may not reach the stack's peak.
    device.exchange([message(Command.START, [0]), *sample_messages(trial_signal_mv(rate_hz)), message(Command.FINISH)])
    stack_bytes = device.counters.stack_bytes

    profiled = Device(machines.start(firmware(model, rate_hz, target, "-DECGEDGE_PROFILE"), counts=True))
    profiled.exchange(recording)
    stages, layers = _breakdown(Bundle.open(model), profiled, duration_s)
    window_rate = sum(stages[name] for name in _EACH_WINDOW)
    beat_rate = sum(stages.values()) - window_rate - sum(stages[name] for name in _EACH_SAMPLE)
    beats, windows = events[Reply.BEAT], events[Reply.WINDOW]
    ms_per_instruction = CYCLES_PER_INSTRUCTION[target] / clock_mhz / 1000
    return {
        "target": target,
        "emulator": _EMULATORS[target],
        "signal": {"duration_s": round(duration_s, 3), "rate_hz": rate_hz, "beats": beats, "windows": windows},
        "block_samples": block,
        "instructions_per_signal_second": round(instructions / duration_s),
        "instructions_per_beat": round(beat_rate * duration_s / beats) if beats else None,
        "instructions_per_window": round(window_rate * duration_s / windows) if windows else None,
        "worst_push_instructions": round(worst_push),
        "flash_bytes": len(image.flash),
        "ram_bytes": image.static_ram_bytes + stack_bytes,
        "static_ram_bytes": image.static_ram_bytes,
        "stack_bytes": stack_bytes,
        "stages": stages,
        "layers": layers,
        "estimate": {
            "clock_mhz": clock_mhz,
            "cycles_per_instruction": CYCLES_PER_INSTRUCTION[target],
            "ms_per_signal_second": round(instructions / duration_s * ms_per_instruction, 3),
            "duty_cycle": round(instructions / duration_s * ms_per_instruction / 1000, 5),
            "worst_push_ms": round(worst_push * ms_per_instruction, 3),
        },
    }


def _breakdown(bundle: Bundle, profiled: Device, duration_s: float) -> tuple[dict[str, int], dict[str, Any]]:
    """Instructions a signal second by stage, with each graph as one, and then each layer's."""
    graphs = bundle.graphs()
    counted = dict(
        zip(stage_names(graphs), zip(profiled.stage_instructions, profiled.stage_calls, strict=True), strict=True)
    )
    stages: Counter[str] = Counter()
    layers = {}
    for name, graph in graphs.items():
        for index, layer in enumerate(graph.convolutions):
            total, calls = counted.pop(f"{name} {index}")
            stages[name] += round(total / duration_s)
            layers[f"{name} {index}"] = {
                "calls": int(calls),
                "macs": layer.weight.size * graph.tensors()[layer.output].length,
                "instructions_per_call": round(total / calls) if calls else None,
                "instructions_per_signal_second": round(total / duration_s),
            }
    return {name: round(total / duration_s) for name, (total, _) in counted.items()} | dict(stages), layers
