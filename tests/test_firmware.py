"""The C library: its networks, its stream, its export and its cost."""

import json
import re
import runpy
import shutil
import subprocess
import sys

import numpy as np
import pytest
from helpers import EXAMPLE, ROOT, ecg, streamed, troubled

import ecgedge
from ecgedge.export.tflite import to_tflite
from ecgedge.export.vectors import trace
from ecgedge.runtime.bundle import Bundle
from ecgedge.runtime.graph import Graph, Layer, Quantization
from ecgedge.runtime.layout import SHIPPED
from firmware_sim import machines
from firmware_sim.build import BOARD, WARNINGS, Image, build
from firmware_sim.constants import Sensor
from firmware_sim.device import UV_PER_COUNT, Command, Device, Reply, firmware, message, sample_messages
from firmware_sim.library import library_files

qemu = pytest.mark.skipif(not shutil.which("qemu-system-arm"), reason="needs qemu-system-arm")
gcc = pytest.mark.skipif(not (shutil.which("gcc") and shutil.which("cmake")), reason="needs gcc and cmake")
KERNELS = ["c", "cortex-m4", pytest.param("cortex-m55", marks=qemu)]
FINISH = message(Command.FINISH)


def graph_outputs(target, graphs, calls):
    """Run each graph's calls, in order, on the kernel of `target`."""
    files = library_files(Bundle.open(), graphs, Sensor(512, 1))
    listed = ",".join(f"&{name.upper()}" for name in graphs)
    device = Device(machines.start(build(target, files, [BOARD / "harness.c"], (*WARNINGS, f"-DRUNS_GRAPHS={listed}"))))
    return {
        name: [
            np.frombuffer(reply.payload, "<i4").tolist()
            for reply in device.exchange(
                message(Command.RUN, [index, signal.size, features.size, *signal.ravel(), *features.ravel()])
                for signal, features in calls[name]
            )
        ]
        for index, name in enumerate(graphs)
    }


def extreme_calls(graph, rng):
    shapes = graph.inputs()[0].shape(), (1, 1, 1, graph.feature_count)
    values = ([-128], [127], [-128, 127], np.arange(-128, 128), np.arange(-20, 20))
    return [tuple(rng.choice(each, shape).astype(np.int8) for shape in shapes) for each in values * 2]


def micro_outputs(graph, calls):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    interpreter, state, outputs = (
        micro.Interpreter.from_bytes(to_tflite(graph), arena_size=2**20),
        graph.initial_state(),
        [],
    )
    for signal, features in calls:
        for index, array in enumerate([signal, *state, *[features] * bool(features.size)]):
            interpreter.set_input(array, index)
        interpreter.invoke()
        state = [interpreter.get_output(1 + index) for index in range(len(state))]
        outputs.append(interpreter.get_output(0).ravel().tolist())
    return outputs


@pytest.mark.parametrize("target", KERNELS)
def test_the_shipped_networks_equal_tflite_micro(target, real):
    bundle, rng = Bundle.open(), np.random.default_rng(0)
    graphs, calls = bundle.graphs(), {}
    signal_mv = ecgedge.read(real / "data" / "mitdb" / "203")[0].signal[: 40 * 360]
    for name, (signals, *others) in trace(graphs, bundle.manifest.models, signal_mv, 360).inputs.items():
        signals = signals.reshape(-1, *graphs[name].inputs()[0].shape())
        features = others[0][:, None] if graphs[name].feature_count else np.empty((len(signals), 0))
        calls[name] = [*zip(signals, features, strict=True), *extreme_calls(graphs[name], rng)]
    assert graph_outputs(target, graphs, calls) == {name: micro_outputs(graphs[name], calls[name]) for name in graphs}


def awkward_graph(rng, length, channels, kernel, stride, width, gain):
    """A layer with the largest weights there are, and one after it that sums all of its outputs."""
    weight = rng.integers(-127, 128, (width, kernel, channels), np.int8)
    weight[0], weight[1] = 127, -127
    scale = gain * rng.uniform(0.002, 0.01, width) / np.sqrt(weight[0].size)
    scale[:2], scale[-1] = 0.007 / weight[0].size, 1e-12
    bias = rng.integers(-900, 900, width, np.int32)
    first = Layer(weight, bias, scale.astype(np.float32), stride, Quantization(1 / 32, -128))
    weight = rng.integers(-127, 128, (9, (length - kernel) // stride + 1, width), np.int8)
    scale = np.full(9, 0.004 / np.sqrt(weight[0].size), np.float32)
    last = Layer(weight, np.zeros(9, np.int32), scale, 1, Quantization(1 / 32, 0))
    return Graph((first, last), Quantization(1 / 32, 0), length)


@pytest.mark.parametrize("target", KERNELS)
def test_awkward_shapes_and_scales_equal_tflite_micro(target):
    """Odd widths and steps, depths at and past one exact sum, and shifts either way."""
    rng = np.random.default_rng(1)
    shapes = [
        (30, 1, 7, 3, 7, 1),
        (21, 3, 5, 2, 5, 1),
        (20, 32, 16, 1, 6, 1),
        (20, 42, 16, 1, 4, 1),
        (9, 2, 1, 2, 6, 900),
    ]
    awkward = {f"awkward{index}": awkward_graph(rng, *shape) for index, shape in enumerate(shapes)}
    graphs = dict(Bundle.open().graphs()) | awkward
    calls = {name: extreme_calls(graph, rng) for name, graph in graphs.items()}
    found = graph_outputs(target, graphs, calls)
    for name, graph in awkward.items():
        assert found[name] == micro_outputs(graph, calls[name])
        assert len(set(map(tuple, found[name]))) > 6


@pytest.mark.parametrize(
    ("rate_hz", "length_s"), [(100, 150), (130, 31.3), (511.68, 150), (511.68, 64.4), (2000, 9), (2000, 5)]
)
def test_the_c_stream_is_the_python_stream(rate_hz, length_s):
    """Python on the integer reference. The filters differ by a microvolt here and there, which may tip a call."""
    signal = troubled(rate_hz, 3)[: int(length_s * rate_hz)]
    bundle, c = Bundle.open(), ecgedge.analyze(signal, rate_hz, backend="c")
    python = ecgedge.Result(trace(bundle.graphs(), bundle.manifest.models, signal, rate_hz).events)
    assert (c.gaps, c.rhythm, c.summary.flagged.keys()) == (python.gaps, python.rhythm, python.summary.flagged.keys())
    assert c.beat_times == pytest.approx(python.beat_times, abs=1 / 128)
    assert np.mean([abs(a.confidence - b.confidence) < 0.001 for a, b in zip(c.beats, python.beats, strict=True)]) > 0.8
    assert (c.beat_labels != python.beat_labels).sum() <= 1
    assert [episode.label for episode in c.episodes] == [episode.label for episode in python.episodes]
    assert [window.end for window in c.windows] == pytest.approx([window.end for window in python.windows], abs=0.02)
    for ours, theirs in zip(c.windows, python.windows, strict=True):
        if ours.start == theirs.start:
            assert ours.probabilities | ours.findings == pytest.approx(theirs.probabilities | theirs.findings, abs=0.05)
            assert ours.heart_rate_bpm == pytest.approx(theirs.heart_rate_bpm, abs=0.11)
    assert c.summary.readable_fraction == pytest.approx(python.summary.readable_fraction, abs=0.001)


@pytest.mark.parametrize("corpus", ["mitdb", "cinc2017"])
def test_the_firmware_follows_python_on_the_test_splits(real, corpus):
    found = runpy.run_path(str(ROOT / "benchmarks" / "agreement.py"))["agreement"](real / "data", corpus, "c")
    assert found["beats"] >= 0.998
    assert found["verdicts"] >= 0.99
    assert found["largest_score_difference"] <= 0.005


@pytest.mark.parametrize("target", KERNELS[1:])
def test_every_core_and_any_chunking_give_the_same_events(target):
    signal = troubled(130)
    assert streamed(signal, 130, [977, 1, 0], backend=target) == ecgedge.analyze(signal, 130, backend="c").events


@pytest.mark.parametrize(
    ("parts", "verdict"), [([(100, False), (50, True)], 1), ([(100, False)], 0), ([(70, None), (20, False)], 3)]
)
def test_the_firmwares_own_verdict_on_a_long_recording(parts, verdict):
    signal = np.concatenate([ecg(length_s, 130, af=af)[0] * (af is not None) for length_s, af in parts])
    last = Device(machines.start(firmware(None, 130, "c"))).exchange([*sample_messages(signal), FINISH])[-1]
    *_, rate_dbpm, rhythm = np.frombuffer(last.payload, "<i4")[:7]
    summary = ecgedge.analyze(signal, 130, backend="c").summary
    assert (rhythm, Bundle.open().manifest.models["window"].labels[rhythm]) == (verdict, summary.rhythm)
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
                times = 1 if early.kind == Reply.BEAT else 2
                assert (late.kind, late.payload[8 * times :]) == (early.kind, early.payload[8 * times :])
                shift_us = np.frombuffer(late.payload, "<i8", times) - np.frombuffer(early.payload, "<i8", times)
                assert set(shift_us.tolist()) == {start_s * 10**6}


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


@gcc
def test_an_export_builds_with_cmake_and_its_example_reads_an_ecg(cli, tmp_path):
    out = tmp_path / "ecg"
    outcome = cli("export", "--format", "c", "--out", out, "--rate", 250, "--uv-per-count", 0.38, "--prefix", "wrist")
    assert (outcome.status, "250 Hz and 0.38" in outcome.out) == (0, True)
    assert not [path.name for path in out.glob("*.[ch]") if re.search("(?i)ecgedge_", path.read_text())]
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror -DWRIST_PROFILE"
    for command in (
        ["cmake", "-B", "build", flags],
        ["cmake", "--build", "build"],
        ["gcc", *WARNINGS, "-c", "wrist_tflite.c"],
    ):
        subprocess.run(command, cwd=out, check=True, capture_output=True)
    signal, true_s = ecg(30, 250, ectopics={9: "V"})
    counts = "".join(f"{round(value * 1000 / 0.38) + 8_000_000}\n" for value in signal)
    printed = subprocess.run(
        out / "build" / "wrist_example", input=counts, capture_output=True, text=True, check=True
    ).stdout
    assert (printed.count(" beat N"), printed.count(" beat V")) == (len(true_s) - 1, 1)
    assert all(words in printed for words in ("verdict other, 7", "trunk 0", "a signal second"))

    (out / "wrist_example.c").write_text("mine now")
    again = cli("export", "--format", "c", "--out", out, "--prefix", "wrist")
    assert (again.status, "was edited" in again.err, (out / "wrist_example.c").read_text()) == (2, True, "mine now")


def test_the_arrays_are_the_tflite_files_and_fit_their_arenas(cli, tmp_path):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    assert cli("export", "--format", "c", "--out", tmp_path).status == 0
    source, header = ((tmp_path / f"ecgedge_tflite.{suffix}").read_text() for suffix in "ch")
    arrays = dict(re.findall(r"ecgedge_(\w+)_tflite\[\d+\] = \{(.*?)\}", source, re.DOTALL))
    assert list(arrays) == list(Bundle.open().graphs())
    for name, numbers in arrays.items():
        content = bytes(map(int, numbers.split(",")))
        assert content == (SHIPPED / f"{name}.tflite").read_bytes()
        arena_bytes = int(re.search(rf"{name.upper()}_ARENA_BYTES (\d+)", header)[1])
        micro.Interpreter.from_bytes(content, arena_size=arena_bytes).invoke()


def test_a_labels_text_stays_text(tmp_path):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_text())
    findings = [each for each in manifest["models"]["window"]["findings"] if each["assessed"]]
    names = ['*/ "\\\n#error ??/', "größe", "gr_e", "names", "ecgedge"]
    for finding, name in zip(findings, names, strict=False):
        finding["name"] = name
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    assert list(ecgedge.analyze(ecg(12)[0], 512, backend="c", model=bundle).findings)[:5] == names


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--prefix", "9 lives"], "cannot name C symbols"),
        (["--prefix", ""], "cannot name C symbols"),
        (["--rate", 0], "sampling rate"),
        (["--uv-per-count", 0], "--uv-per-count must be"),
        (["--format", "onnx", "--rate", 250], "for --format c"),
    ],
)
def test_a_mistake_in_an_export_is_named(cli, tmp_path, flags, words):
    outcome = cli("export", "--format", "c", "--out", tmp_path / "out", *flags)
    assert (outcome.status, words in outcome.err, list(tmp_path.iterdir())) == (2, True, [])


def test_the_stream_command_runs_the_firmware(cli):
    def beats(backend):
        lines = cli("stream", EXAMPLE, "--json", "--backend", backend).lines
        return [(round(line["t"], 2), line["label"]) for line in lines if line["type"] == "beat"], lines[-1]["reason"]

    assert beats("cortex-m4") == beats("litert")
    with pytest.raises(ecgedge.InputError, match="unit is likely wrong"):
        ecgedge.analyze(1000 * ecg()[0], 512, backend="cortex-m4")


def test_a_real_recording_fits_the_budget(cli, real):
    """Instructions are counted, not timed, so this is the same on any machine."""
    file = real / "wearables" / "real" / "apple_en_comma_inconclusive.csv"
    outcome = cli(
        "bench", "--target", "cortex-m4", "--file", file, "--max-flash", 96_000, "--max-ram", 16_000, "--json"
    )
    (cost,) = outcome.lines
    assert (outcome.status, cost["instructions_per_signal_second"] <= 750_000) == (0, True)
    assert sum(cost["stages"].values()) == pytest.approx(cost["instructions_per_signal_second"], rel=0.02)
    assert cost["layers"]["trunk 0"]["calls"] == 30


@qemu
def test_bench_prints_its_estimates_and_fails_over_a_limit(cli):
    outcome = cli("bench", "--target", "cortex-m55", "--clock-mhz", 96, "--max-flash", "10K", "--max-ram", "1000 KB")
    assert (outcome.status, outcome.err.count("\n"), "over --max-flash 10,240" in outcome.err) == (1, 1, True)
    assert all(words in outcome.out for words in ("synthetic", "Estimated", "not cycles", "96 MHz", "trunk 1"))


def test_missing_tools_say_how_to_install_them(cli, monkeypatch):
    monkeypatch.setattr("shutil.which", lambda _: None)
    assert "apt install qemu-system-arm" in cli("bench", "--target", "cortex-m55").err
    monkeypatch.setattr("ecgedge.extras.find_spec", lambda _: None)
    outcome = cli("bench", "--target", "cortex-m4", "--rate", 333)
    assert (outcome.status, '".[firmware]"' in outcome.err) == (2, True)
