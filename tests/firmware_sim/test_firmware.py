"""The C library as firmware: on each core, on hostile input, and behind `Stream`."""

import re
import runpy
import subprocess
import sys

import numpy as np
import pytest
from helpers import CORES, EXAMPLE, ROOT, ecg, gcc, qemu, streamed, troubled

import ecgedge
from ecgedge.bundles.bundle import Bundle
from firmware_sim import machines
from firmware_sim.build import BOARD, WARNINGS, Image
from firmware_sim.device import UV_PER_COUNT, Command, Device, Reply, firmware, message, sample_messages
from firmware_sim.library import library_files
from firmware_sim.sensor import Sensor

FINISH = message(Command.FINISH)


@pytest.mark.parametrize("length_s", [17, 31.3, 41, 43.6, 64.4])
def test_the_firmwares_windows_span_what_pythons_do(length_s):
    python, c = (ecgedge.analyze(ecg(length_s, 130)[0], 130, backend=backend) for backend in ("litert", "c"))
    assert [(window.start, window.end) for window in c.windows] == [
        (window.start, window.end) for window in python.windows
    ]


@pytest.mark.parametrize("corpus", ["mitdb", "cinc2017"])
def test_the_firmware_follows_python_on_the_test_splits(real, corpus):
    found = runpy.run_path(str(ROOT / "benchmarks" / "agreement.py"))["agreement"](real / "data", corpus, "c")
    assert found["beats_apart_from_q"] >= 0.998
    assert found["beats"] >= 0.997, "a close call on a second's noise changes all of its beats"
    assert found["verdicts"] >= 0.99
    assert found["largest_score_difference"] <= 0.005


@pytest.mark.parametrize("target", CORES)
def test_every_core_and_any_chunking_give_the_same_events(target):
    signal = troubled(130)
    assert streamed(signal, 130, [977, 1, 0], backend=target) == ecgedge.analyze(signal, 130, backend="c").events


@pytest.mark.parametrize(
    ("parts", "verdict"),
    [
        ([(100, False), (50, True)], 1),
        ([(100, False)], 0),
        ([(70, None), (20, False)], 0),
        ([(70, None), (9, False)], 3),
    ],
)
def test_the_firmwares_own_verdict_on_a_long_recording(parts, verdict):
    signal = np.concatenate([ecg(length_s, 130, af=af)[0] * (af is not None) for length_s, af in parts])
    last = Device(machines.start(firmware(None, 130, "c"))).exchange([*sample_messages(signal), FINISH])[-1]
    *_, rate_dbpm, rhythm = np.frombuffer(last.payload, "<i4")[:7]
    summary = ecgedge.analyze(signal, 130, backend="c").summary
    assert rhythm == verdict
    assert Bundle.open().manifest.models["window"].labels[rhythm] == summary.rhythm
    assert rate_dbpm / 10 == pytest.approx(summary.heart_rate_bpm or 0, abs=0.11)


@gcc
@pytest.mark.parametrize("sensor", [Sensor(90, 1000), Sensor(512, UV_PER_COUNT), Sensor(20_000, -0.001)], ids=str)
def test_the_host_build_is_clean_under_the_sanitizers(tmp_path, sensor):
    bundle, rng = Bundle.open(), np.random.default_rng(0)
    for name, text in library_files(bundle, bundle.graphs(), sensor).items():
        (tmp_path / name).write_text(text)
    flags = [*WARNINGS, "-pedantic", "-Wshadow", "-O1", "-fsanitize=address,undefined", "-fno-sanitize-recover=all"]
    subprocess.run(
        ["gcc", *flags, f"-I{tmp_path}", BOARD / "harness.c", BOARD / "host.c", "-o", tmp_path / "host"], check=True
    )
    image, count = Image("c", (tmp_path / "host").read_bytes()), round(12 * sensor.rate_hz)
    rails, times_s = np.array([-(2**31), 2**31 - 1]), np.arange(count) / sensor.rate_hz
    hostile = [
        rng.choice(rails, count),
        rng.integers(*rails, count),
        *(rails[(times_s * each).astype(int) % 2] for each in (1, 9, 60)),
        *(np.rint(size_uv / sensor.uv_per_count * (times_s * 4.8 % 1 < 0.08)).clip(*rails) for size_uv in (20, 29_000)),
    ]
    messages = []
    for counts in hostile:
        messages += [message(Command.PUSH, counts[at : at + 64]) for at in range(0, count, 64)]
        messages.append(message(Command.GAP, [rng.integers(count // 4)]))
    assert Device(machines.start(image)).exchange([*messages, FINISH])[-1].kind == Reply.VERDICT

    if sensor.rate_hz == 512:
        messages = [*sample_messages(troubled(512)), FINISH]
        first = Device(machines.start(image)).exchange(messages)
        # Just short of 2**31 and 2**32 in subsamples, in samples and in seconds.
        for start_s in (2**20 - 50, 2**21 - 50, 2**24 - 50, 2**25 - 50, 2**31 - 50, 2**32 - 50):
            for early, late in zip(first, Device(machines.start(image), start_s).exchange(messages), strict=True):
                times = {Reply.SPELL: 0, Reply.BEAT: 1}.get(early.kind, 2)
                assert late.kind == early.kind
                assert late.payload[8 * times :] == early.payload[8 * times :]
                shift_us = np.frombuffer(late.payload, "<i8", times) - np.frombuffer(early.payload, "<i8", times)
                assert shift_us.tolist() == [start_s * 10**6] * times


@qemu
def test_unicorn_and_qemu_count_the_same():
    image, counts = firmware(None, 512, "cortex-m4"), []
    for machine in (machines.Unicorn(image, counts=True), machines.Process(image)):
        device = Device(machine)
        device.exchange([*sample_messages(ecg(12)[0]), FINISH])
        counts.append(device.counters.instructions)
    assert counts[0] == pytest.approx(counts[1], rel=0.001)
    assert counts[0] > 12 * 100_000


def test_the_library_needs_no_float_and_no_runtime(tmp_path):
    from elftools.elf.elffile import ELFFile

    bundle = Bundle.open()
    for name, text in library_files(bundle, bundle.graphs(), Sensor(256, 0.38)).items():
        (tmp_path / name).write_text(text)
    flags = ["-target", "thumb-freestanding-eabi", "-mcpu=cortex_m4", "-Os", "-c", "ecgedge.c", "-o", "library.o"]
    subprocess.run([sys.executable, "-m", "ziglang", "cc", *flags], cwd=tmp_path, check=True)
    with (tmp_path / "library.o").open("rb") as file:
        elf = ELFFile(file)
        symbols = [
            each
            for each in elf.get_section_by_name(".symtab").iter_symbols()
            if each["st_info"]["bind"] == "STB_GLOBAL"
        ]
        assert not [each.name for each in elf.iter_sections() if each.name.startswith((".data", ".bss"))]
    names = {each.name for each in symbols if not re.match(r"(__aeabi_)?mem|__aeabi_unwind", each.name)}
    assert names == {"ecgedge_init", "ecgedge_push", "ecgedge_gap", "ecgedge_finish"}


def test_the_stream_command_runs_the_firmware(cli):
    def beats(backend):
        lines = cli("stream", EXAMPLE, "--json", "--backend", backend).lines
        return [(round(line["t"], 2), line["label"]) for line in lines if line["type"] == "beat"], lines[-1]["reason"]

    assert beats("cortex-m4") == beats("litert")
    with pytest.raises(ecgedge.InputError, match="unit is likely wrong"):
        ecgedge.analyze(1000 * ecg()[0], 512, backend="cortex-m4")
