"""A bundle's float, pruned and int8 graphs, ready on each backend."""

from collections.abc import Mapping
from importlib.util import find_spec

from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import arrays_name
from ecgedge.graph import Graph
from ecgedge.runtime.backends import FILE_FORMATS, FILE_RUNNERS, Runner, model_file, torch_runner


def variants(bundle: Bundle) -> dict[str, Mapping[str, Graph]]:
    """Float weights are read with torch, so without it there is only int8."""
    found: dict[str, Mapping[str, Graph]] = {}
    for stage in ("float", "pruned") if find_spec("torch") else ():
        from ecgedge.train.measure import named_graphs
        from ecgedge.train.network import stored_network
        from ecgedge.train.quantize import fold

        names = list(bundle.manifest.models)
        if any(arrays_name(name, stage) in bundle.files for name in names):
            graphs = (named_graphs(name, fold(stored_network(bundle, name, stage))) for name in names)
            found[stage] = {name: graph for each in graphs for name, graph in each.items()}
    return found | {"int8": bundle.graphs()}


def runners_on(backend: str, graphs: Mapping[str, Graph]) -> dict[str, Runner]:
    if backend == "torch":
        return {name: torch_runner(graph, "cpu") for name, graph in graphs.items()}
    file_format = FILE_FORMATS[backend]
    return {name: FILE_RUNNERS[file_format](model_file(graph, file_format)) for name, graph in graphs.items()}
