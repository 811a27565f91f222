"""Instructions on Cortex-M4 beside CMSIS-NN: the same int8 layers, compiler and emulator, in one run.

pip install ".[bench]"
python benchmarks/cortex_m4.py [--record FILE]

BakeNN generates the peer from TFLite files, in a temporary folder. It takes one input and one output, so each layer
is a model of its own. Its outputs are checked against the integer reference.
"""

import argparse
import tempfile
from pathlib import Path

import bakenn
import flatbuffers
import numpy as np
from ai_edge_litert.schema_py_generated import ModelT

import ecgedge
from ecgedge.bench.firmware import bench
from ecgedge.bundles.bundle import Bundle
from ecgedge.data.synthetic import synthetic_ecg
from ecgedge.graph import chain
from ecgedge.graph.reference import run_reference
from ecgedge.graph.tflite import to_tflite
from ecgedge.stream.rhythm.windows import HOP_S, WINDOW_S
from firmware_sim.build import build
from firmware_sim.machines import Unicorn

MAIN = """
#include "board.h"
{includes}
static int8_t input[4096], output[4096];
static uint8_t arena[65536] __attribute__((aligned(16)));
#define RUN(name, inputs, outputs) do {{ \\
    board_read(input, inputs), name(arena, input, output), board_write(output, outputs); }} while (0)
int main(void) {{ board_read(input, 1), board_write(output, 1); {calls} return board_read(input, 1); }}
"""


def peers_of(graphs):
    """Each layer alone, and the trunk over a whole window."""
    peers = {}
    for name, graph in graphs.items():
        tensors = graph.tensors()
        for index, layer in enumerate(graph.convolutions):
            peers[f"{name} {index}"] = chain(tensors[layer.inputs[0]]._replace(name="signal"), [layer])
    (second,) = graphs["trunk"].given
    window = second._replace(length=WINDOW_S * second.length)
    return peers | {"whole window": chain(window, graphs["trunk"].convolutions)}


def fixed_tflite(graph):
    """BakeNN refuses a file whose batch can be resized."""
    model, builder = ModelT.InitFromPackedBuf(to_tflite(graph)), flatbuffers.Builder()
    for tensor in model.subgraphs[0].tensors:
        tensor.shapeSignature = None
    builder.Finish(model.Pack(builder), file_identifier=b"TFL3")
    return bytes(builder.Output())


def peer_instructions(peers, folder, optimisation):
    options = bakenn.CBackendOptions(bakenn.KernelPolicy.STATIC_PRIORITY, enable_cmsis_nn=True, target=bakenn.CORTEX_M4)
    includes, calls = "", ""
    for number, graph in enumerate(peers.values()):
        name = f"peer{number}"
        bakenn.compile_tflite(fixed_tflite(graph), folder / name, name=name, backend_options=options)
        assert "arm_convolve" in "".join(path.read_text() for path in (folder / name).glob("*.c")), "not CMSIS-NN"
        sizes = (np.prod(ports[0].shape()) for ports in (graph.inputs(), graph.outputs()))
        includes, calls = (
            f'{includes}#include "bknn_{name}.h"\n',
            calls + "RUN(bknn_{}_infer, {}, {}); ".format(name, *sizes),
        )
    sources = {path.name: path for path in folder.rglob("*.c")}.values()
    headers = {path.name: path.parent for path in folder.rglob("*.h")}.values()
    flags = [optimisation, "-fbuiltin", "-DBAKENN_CMSIS_NN_BUILTIN_MEMORY", *(f"-I{path}" for path in set(headers))]
    # An empty math.h, and not BakeNN's freestanding mode: that calls memcpy for each load, at four times the cost.
    files = {"main.c": MAIN.format(includes=includes, calls=calls), "math.h": ""}
    machine = Unicorn(build("cortex-m4", files, ["main.c", *sources], flags), counts=True)
    machine.send(b"")
    before = machine.instructions
    machine.send(b"0")
    link = machine.instructions - before  # what reading and writing cost with no layer between
    machine.receive(1)
    counts, rng = {}, np.random.default_rng(0)
    for name, graph in peers.items():
        given = rng.integers(-128, 128, graph.inputs()[0].shape(), np.int8)
        before, expected = machine.instructions, run_reference(graph, [given])[0].tobytes()
        machine.send(given.tobytes())
        counts[name] = machine.instructions - before - link
        assert machine.receive(len(expected)) == expected, name
    return counts


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--record", help="by default a synthetic ECG at 75 bpm")
    recording = (path := parser.parse_args().record) and ecgedge.read(path)[0]
    signal = (
        (recording.signal, recording.rate_hz)
        if recording
        else (synthetic_ecg(60, 512, heart_rate_bpm=75).leads_mv[0], 512)
    )
    ours = bench(None, "cortex-m4", *signal, block=32, clock_mhz=64)
    layers, duration_s, peers = ours["layers"], ours["signal"]["duration_s"], peers_of(Bundle.open().graphs())
    with tempfile.TemporaryDirectory() as folder:
        builds = [peer_instructions(peers, Path(folder, level), level) for level in ("-Os", "-O2", "-O3")]
    best = {name: min(counts[name] for counts in builds) for name in peers}

    print(f"{'Instructions a call':22}{'ecgedge':>10}{'CMSIS-NN':>10}  (its best of -Os, -O2 and -O3)")
    for name, layer in layers.items():
        if count := layer["instructions_per_call"]:
            print(f"{name:22}{count:10,}{best[name]:10,}{count / best[name]:6.2f}")
    own = sum(layer["instructions_per_signal_second"] for layer in layers.values())
    peer = {name: best[name] * layer["calls"] / duration_s for name, layer in layers.items()}
    rerun = sum(count for name, count in peer.items() if "trunk" not in name) + best["whole window"] / HOP_S
    for title, total in (("The same layers", sum(peer.values())), ("Whole window each hop", rerun)):
        print(f"{title:22}{own:10,}{total:10,.0f}{own / total:6.2f}  a signal second")


if __name__ == "__main__":
    main()
