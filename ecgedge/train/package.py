"""Turn int8 networks into a bundle's graphs, test vectors and runtime files."""

from collections.abc import Mapping

import numpy as np
import torch

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import arrays_name
from ecgedge.export.vectors import trial
from ecgedge.export.writer import checked_models
from ecgedge.files import write_arrays
from ecgedge.graph import Graph, storage
from ecgedge.runtime.backends import FILE_RUNNERS
from ecgedge.train.measure import named_graphs
from ecgedge.train.network import Batch, Network


def package(bundle: Bundle, networks: Mapping[str, Network]) -> None:
    owners = {}
    for model, network in networks.items():
        for name, graph in named_graphs(model, network).items():
            write_arrays(bundle.folder / arrays_name(name, "int8"), storage.to_arrays(graph))
            owners[name] = network
    graphs = bundle.graphs()
    inputs = trial(graphs, bundle.manifest.models)[0]
    for name, network in owners.items():
        vectors = {port.name: array for port, array in zip(graphs[name].inputs(), inputs[name], strict=True)}
        vectors["trained"] = _trained_output(network, graphs[name], vectors)
        write_arrays(bundle.folder / arrays_name(name, "vectors"), vectors)
    for file_format in FILE_RUNNERS:
        for name, content in checked_models(bundle, {name: graphs[name] for name in owners}, file_format)[0].items():
            (bundle.folder / f"{name}.{file_format}").write_bytes(content)


@torch.no_grad()
def _trained_output(network: Network, graph: Graph, inputs: Mapping[str, np.ndarray]) -> np.ndarray:
    """What torch computes, in the graph's int8 steps. Exports are held to this without needing torch."""
    signal = inputs["signal"]
    steps = signal.shape[2] // graph.given[0].length
    features = inputs.get("features", np.empty((len(signal), 1, steps, 0), np.int8))
    if network.shape.streams:
        real = network(Batch(signal, features, np.empty(0)))[None, None]
    elif graph.streaming:
        real = network.trunk(signal)[None, None]
    elif network.shape.pooled:
        entering = graph.given[0].quantization
        pooled = (torch.from_numpy(signal).float() - entering.zero_point) * entering.scale
        real = network.head(pooled.permute(0, 3, 1, 2), features)[:, None, None]
    else:
        real = network(Batch(signal, features, np.empty(0)))[:, None, None]
    scale, zero_point = graph.outputs()[0].quantization
    return (real / scale + zero_point).round().numpy().astype(np.int8)
