"""Check the graphs, `stream`, `train` and `bench` on a GPU against the CPU, with synthetic data alone.

python scripts/check_gpu.py                # everything
python scripts/check_gpu.py table --write  # only the tables of docs/speed.md, and the graphs that they time
"""

import argparse
import copy
import json
import os
import re
import subprocess
import sys
import tempfile
import time
import traceback
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import wfdb
from rich.progress import Progress

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # ecgedge need not be installed
sys.path.append(str(Path(__file__).resolve().parents[1] / "tests"))

from graphs import graph_with_features, random_graph
from helpers import EXAMPLE, ROOT, streamed, troubled

import ecgedge
from ecgedge.bench.gpu import BATCHES
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.load import load_models
from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.graph import Add, Convolution, Crop, Graph, Quantization, TensorInfo
from ecgedge.graph.reference import run_reference
from ecgedge.graph.tflite import to_tflite
from ecgedge.runtime.backends import LiteRTRunner, Model, torch_runner
from ecgedge.runtime.models import Models
from ecgedge.runtime.timing import repeated
from ecgedge.runtime.torch_runner import EagerRunner, checked_device
from ecgedge.stream.spec import SHAPES
from ecgedge.train import run
from ecgedge.train.loop import Loop
from ecgedge.train.loss import label_loss
from ecgedge.train.network import Network
from ecgedge.train.recipe import read_recipe
from ecgedge.train.task import Tasks

RATE_HZ = 512
TIMING_S = 0.5
GRADIENT_ERROR = 0.05  # cuDNN convolves in TF32, which tips some ReLUs over
SCORE_GAP = 0.15  # dropout draws other numbers on a GPU, and the validation sets are tiny
PAGE = ROOT / "docs" / "speed.md"

failures: list[str] = []


def check(holds: bool, words: str) -> None:
    """A failure stops nothing: a GPU may be hard to come by, so one run should tell all it can."""
    print(f"  {'ok' if holds else 'FAILED'}: {words}", flush=True)
    if not holds:
        failures.append(words)


def started(*arguments: object, stderr: int | None = None, **environment: str) -> subprocess.Popen:
    command, variables = [sys.executable, "-m", "ecgedge", *map(str, arguments), "--json"], os.environ | environment
    return subprocess.Popen(command, cwd=ROOT, env=variables, stdout=subprocess.PIPE, stderr=stderr, text=True)


def printed(process: subprocess.Popen) -> list[dict]:
    out, err = process.communicate()
    if process.returncode:
        raise RuntimeError(f"{' '.join(process.args)} ended with status {process.returncode}. {err or ''}")
    return [json.loads(line) for line in out.splitlines()]


def residual_graph() -> Graph:
    """Random weights in the shape of a small 1-D ResNet: 10 s at 128 Hz, a stem, and four stages of two blocks."""
    rng, operators = np.random.default_rng(0), []
    signed, rectified = Quantization(1 / 32, 0), Quantization(1 / 32, -128)
    signal = TensorInfo("signal", 1280, 1, signed)

    def add(kind: type, *arguments: object, inputs: list[TensorInfo]) -> TensorInfo:
        operators.append(kind(*arguments, inputs=tuple(each.name for each in inputs), output=f"t{len(operators)}"))
        return operators[-1].result(*inputs)

    def convolved(tensor: TensorInfo, width: int, kernel: int, stride: int, scale: Quantization) -> TensorInfo:
        weight = rng.integers(-127, 128, (width, kernel, tensor.channels), np.int8)
        weight_scale = np.full(width, 0.012 / np.sqrt(weight[0].size), np.float32)  # neither dies out nor saturates
        bias = rng.integers(-3000, 3000, width, np.int32)
        return add(Convolution, weight, bias, weight_scale, scale, stride, inputs=[tensor])

    tensor = convolved(signal, 16, 15, 2, rectified)
    for width in (16, 24, 32, 48):
        tensor = convolved(tensor, width, 3, 2, rectified)
        for _ in range(2):
            branch = convolved(convolved(tensor, width, 3, 1, rectified), width, 3, 1, signed)
            shortcut = add(Crop, tensor.length - branch.length, inputs=[tensor])
            tensor = add(Add, rectified, inputs=[shortcut, branch])
    convolved(tensor, 4, tensor.length, 1, signed)
    return Graph((signal,), tuple(operators))


def random_inputs(graph: Graph, count: int, steps: int = 1) -> list[np.ndarray]:
    rng = np.random.default_rng([count, steps])
    return [rng.integers(-128, 128, port.shape(count), np.int8) for port in graph.inputs(steps)]


def is_exact(graph: Graph, device: str, largest_batch: int) -> bool:
    """The reference is slow, so a batch draws its rows from a few examples. Long calls do not fit in shared memory."""
    runner, rng = torch_runner(graph, device), np.random.default_rng(0)
    calls = [(1, 1), (7, 1), (200, 1), (largest_batch, 1)] + [(1, 5), (200, 3), (1, 600), (20, 300)] * graph.streaming
    for count, steps in calls:
        examples = random_inputs(graph, min(count, 7), steps)
        rows = rng.integers(len(examples[0]), size=count)
        pairs = zip(runner(*(each[rows] for each in examples)), run_reference(graph, examples), strict=True)
        if not all(np.array_equal(found, expected[rows]) for found, expected in pairs):
            return False
    return True


def check_timed_graphs(device: str) -> None:
    for name, graph in (Bundle.open().graphs() | {"residual graph": residual_graph()}).items():
        check(is_exact(graph, device, max(BATCHES)), f"the {name} gives the reference's integers")


def check_graphs(device: str) -> None:
    for make, count in ((random_graph, 60), (graph_with_features, 10)):
        wrong = [seed for seed in range(count) if not is_exact(make(seed), device, 3000)]
        check(not wrong, f"{count} of {make.__name__} give the reference's integers; wrong seeds: {wrong}")


def check_stream(device: str) -> None:
    on_gpu, on_cpu = started("stream", EXAMPLE, "--backend", "torch", "--device", device), started("stream", EXAMPLE)
    found, expected = (
        [(each["type"], each.get("label"), each.get("rhythm")) for each in printed(process)]
        for process in (on_gpu, on_cpu)
    )
    check(found == expected, f"`ecgedge stream` gives LiteRT's {len(expected)} events and their labels")

    shipped, options = load_models(), {"backend": "torch", "device": device}
    exact = {name: Model(each.graph, partial(referred, each.graph)) for name, each in shipped.graphs.items()}
    signals = [troubled(RATE_HZ, seed) for seed in range(4)]
    alone = [streamed(each, RATE_HZ, [len(each)], model=Models(exact, shipped.entries)) for each in signals]
    for title, sizes in (("at once", [len(signals[0])]), ("live", [RATE_HZ // 5, RATE_HZ, 7 * RATE_HZ])):
        expected = streamed(signals[0], RATE_HZ, sizes, model=Models(exact, shipped.entries))
        same = streamed(signals[0], RATE_HZ, sizes, **options) == expected
        check(same, f"a troubled recording, {title}, gives the reference's {len(expected)} events in every field")
    group = ecgedge.StreamGroup([RATE_HZ] * len(signals), **options)
    together = [first + last for first, last in zip(group.push(signals), group.finish(), strict=True)]
    check(together == alone, "a StreamGroup gives them too")


def referred(graph: Graph, *inputs: np.ndarray) -> list[np.ndarray]:
    return run_reference(graph, inputs)


def write_corpora(folder: Path) -> None:
    """Synthetic records in the layouts of MIT-BIH and CinC 2017."""

    def write(place: Path, name: str, leads_mv: np.ndarray, rate_hz: int) -> None:
        place.mkdir(parents=True, exist_ok=True)
        wfdb.wrsamp(name, rate_hz, ["mV"], ["I"], leads_mv.T.astype(float), fmt=["16"], write_dir=str(place))

    ectopics = dict.fromkeys(range(5, 999, 10), "V") | dict.fromkeys(range(10, 999, 10), "S")
    for number in (100, 101, 106, 108, 114):
        record = synthetic_ecg(360, 360, heart_rate_bpm=number - 40, ectopics=ectopics, seed=number)
        write(folder / "mitdb", str(number), record.leads_mv, 360)
        samples = np.rint(record.beat_times_s * 360).astype(int)
        wfdb.wrann(str(number), "atr", samples, record.beat_labels.tolist(), write_dir=str(folder / "mitdb"))
    codes = {f"A{number:05}": "NAO"[number % 3] for number in range(1, 301)}
    for seed, (name, code) in enumerate(codes.items()):
        record = synthetic_ecg(15, 300, heart_rate_bpm=140 if code == "O" else 75, af=code == "A", seed=seed)
        write(folder / "cinc2017" / "A00", name, record.leads_mv, 300)
    lines = (f"A00/{name},{code}\n" for name, code in codes.items())
    (folder / "cinc2017" / "REFERENCE-v3.csv").write_text("".join(lines))


def brief_recipes() -> dict[str, str]:
    """The shipped layers, on a short schedule. Each is trained alone, so that both devices get the same examples."""
    text = (ROOT / "export" / "ecgedge.toml").read_text("utf-8")
    text = re.sub(r"(?m)^data = \[[^]]*\]", 'data = ["mitdb", "cinc2017"]', text)
    for key, most in (("copies", 3), ("batch_size", 32), ("epochs", 6)):
        text = re.sub(rf"\b({key} = )(\d+)", lambda found, most=most: f"{found[1]}{min(int(found[2]), most)}", text)
    return {table[1 : table.index("]")]: table for table in re.split(r"(?m)^(?=\[\w+\]$)", text)[1:]}


def gradient_error(recipe_path: Path, data: Path, device: str) -> float:
    """Of one batch, relative to the CPU's gradient."""
    ((name, recipe),) = read_recipe(recipe_path).models.items()
    examples = Tasks(data, Progress(disable=True)).build(name, recipe, 0, load_models().graphs).validation
    batch = next(examples.batches(recipe.batch_size))
    torch.manual_seed(0)
    network, gradients = Network(SHAPES[name], recipe, recipe.widths).eval(), []
    for each in (copy.deepcopy(network).to(device), network):
        label_loss(each, each(batch), batch).backward()
        gradients.append(torch.cat([parameter.grad.cpu().flatten() for parameter in each.parameters()]))
    return float((gradients[0] - gradients[1]).norm() / gradients[1].norm())


def trained_with_a_break(recipe_path: Path, data: Path, out: Path) -> tuple[Bundle, set[str]]:
    """The bundle of a run that was interrupted and resumed, and the devices of its float stages."""
    epoch_of, epochs, devices = Loop._epoch, [], set()

    def watched(loop: Loop, module: torch.nn.Module, *arguments: object) -> float:
        epochs.append(loop.title)
        if len(epochs) == 3:
            raise InterruptedError
        if not loop.title.endswith("int8"):
            devices.add(next(module.parameters()).device.type)
        return epoch_of(loop, module, *arguments)

    train = partial(run.run, run.train_job(recipe_path, None, "int8"), data, out, progress := Progress(disable=True))
    with patch.object(Loop, "_epoch", watched), progress.console.capture():
        try:
            train()
        except InterruptedError:
            return train(), devices
    raise AssertionError("the run was never interrupted")


def check_train(device: str) -> None:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as processes:
        write_corpora(data := Path(folder))
        on_cpu = {}
        for name, text in brief_recipes().items():
            (data / f"{name}.toml").write_text(text, "utf-8")
            command = ("train", data / f"{name}.toml", "--data", data, "--out", data / f"{name}-cpu")
            process = started(*command, stderr=subprocess.PIPE, CUDA_VISIBLE_DEVICES="", OMP_NUM_THREADS="1")
            on_cpu[name] = processes.enter_context(process)
        for name, process in on_cpu.items():
            error = gradient_error(data / f"{name}.toml", data, device)
            check(error < GRADIENT_ERROR, f"the {name}'s gradient is the CPU's within {error:.1e}")
            bundle, devices = trained_with_a_break(data / f"{name}.toml", data, data / f"{name}-gpu")
            check(devices == {torch.device(device).type}, f"it trained, and resumed, on {', '.join(devices)}")
            score = bundle.manifest.models[name].measurements[-1].score
            expected = printed(process)[-1]["models"][name][-1]["score"]
            check(score > expected - SCORE_GAP, f"in int8 it scores {score:.3f}, and {expected:.3f} from the CPU")


def markdown(title: str, times_ms: dict[int, list[float]]) -> str:
    """From the kernel's, eager torch's and LiteRT's time, by batch."""

    def number(value: float) -> str:
        return f"{value:,.0f}" if value >= 100 else f"{value:#.3g}"

    def row(first: str, unit: str, kernel: float, *others: float) -> str:
        peers = (f"{number(each)} {unit}, {each / kernel:.{1 if each > kernel else 2}f}×" for each in others)
        return f"| {first} | {number(kernel)} {unit} | {' | '.join(peers)} |\n"

    best_us = np.min([1000 * np.array(each) / batch for batch, each in times_ms.items()], axis=0)
    head = f"| {title} | ecgedge | Eager torch, same GPU | LiteRT, one core |\n| --- | --: | --: | --: |\n"
    rows = (row(f"{batch:,}", "ms", *each) for batch, each in times_ms.items())
    return head + "".join(rows) + row("For one, at each column's best batch", "µs", *best_us)


def check_table(device: str, write: bool) -> None:
    check_timed_graphs(device)
    (result,) = printed(started("bench", "--target", "cuda", "--device", device, "--seconds", TIMING_S))
    check(result["label_agreement"] > 0.99, f"`ecgedge bench` agrees with the CPU on {result['label_agreement']:.2%}")
    paths = ("fused_ms", "eager_ms", "cpu_ms")
    shipped = {row["batch"]: [row[path]["p50"] for path in paths] for row in result["batches"]}

    graph, residual = residual_graph(), {}
    runners = torch_runner(graph, device), EagerRunner(graph, checked_device(device)), LiteRTRunner(to_tflite(graph))
    for batch in BATCHES:
        inputs = random_inputs(graph, batch)
        residual[batch] = [1000 * np.median(repeated(partial(each, *inputs), TIMING_S)) for each in runners]

    machine = result["hardware"]
    blocks = {
        "machine": f"{machine['gpu']}, torch {machine['torch']}; {machine['processor']}, {machine['cores']} cores, "
        f"{machine['system']}, Python {machine['python']}.\n",
        "shipped": markdown(f"Wearers, {result['signal_s']} s of each", shipped),
        "residual": markdown(f"Examples, {graph.macs / 1e6:.1f} million MACs each", residual),
    }
    print("", *blocks.values(), sep="\n")
    if write and not failures:
        marked = r"(<!-- gpu (\w+) -->\n)(?:.+\n)*"
        PAGE.write_text(re.sub(marked, lambda block: block[1] + blocks[block[2]], PAGE.read_text("utf-8")), "utf-8")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*", help="any of graphs, stream, train and table; by default all")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--write", action="store_true", help="rewrite the GPU's tables in docs/speed.md")
    options = parser.parse_args()
    table = partial(check_table, write=options.write)
    checks = {"graphs": check_graphs, "stream": check_stream, "train": check_train, "table": table}
    if unknown := set(options.parts) - checks.keys():
        parser.error(f"there is no part {unknown.pop()!r}")
    try:
        checked_device(options.device)
    except ecgedge.InputError as error:
        parser.error(str(error))
    for name in options.parts or checks:
        print(name, flush=True)
        start_s = time.perf_counter()
        try:
            checks[name](options.device)
        except Exception:
            traceback.print_exc()
            check(False, f"{name} ran to its end")
        print(f"  {name} took {time.perf_counter() - start_s:.0f} s", flush=True)
    sys.exit(f"Failed: {'; '.join(failures)}." if failures else 0)


if __name__ == "__main__":
    main()
