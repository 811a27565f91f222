"""One model's way from nothing to int8. Each stage is loaded if the work folder already has it."""

import copy
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from ecgedge.bundles.layout import arrays_name
from ecgedge.bundles.migrate import current_weights
from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays
from ecgedge.runtime.models import Measurement
from ecgedge.stream.spec import SHAPES
from ecgedge.train.fit import Fit, validation_score
from ecgedge.train.loss import Teachers
from ecgedge.train.measure import int8_score, measure, named_graphs
from ecgedge.train.network import Batch, Network
from ecgedge.train.prune import prune
from ecgedge.train.quantize import calibrate, fold
from ecgedge.train.recipe import ModelRecipe, Pruning
from ecgedge.train.task import Task

FLOAT_STAGES = ("float", "pruned", "scratch")
_PROBE_BATCHES = 32


@dataclass(frozen=True)
class Stages:
    task: Task
    recipe: ModelRecipe
    seed: int
    folder: Path
    progress: Progress
    base: Network | None = None  # to start from

    def run(self, prunes: bool, quantizes: bool) -> tuple[Network, list[Measurement]]:
        """The int8 network, and a measurement of each stage. Unless it `quantizes`, it only calibrates."""
        networks = {"float": self._stage("float", self._first)}
        pruning = self.recipe.prune
        if pruning and (prunes or self._path("pruned").exists()):
            networks["pruned"] = self._stage("pruned", lambda: self._prune(networks["float"], pruning))
        if pruning and ((prunes and pruning.compare_with_scratch) or self._path("scratch").exists()):
            networks["scratch"] = self._stage("scratch", lambda: self._from_scratch("scratch", pruning.keep))
        rows = {
            stage: measure(stage, validation_score(network, self.task), named_graphs(self.task.name, fold(network)))
            for stage, network in networks.items()
        }
        if pruning and "pruned" in rows:
            self._check("pruning", rows["float"].score - rows["pruned"].score, pruning.max_loss)

        last = "pruned" if "pruned" in networks else "float"
        quantized = calibrate(networks[last], self._probe())
        if quantizes:
            quantized, score = self._fine_tune(quantized, networks[last], rows[last].score)
            self._check("int8", rows[last].score - score, self.recipe.quantize.max_loss)
            rows["int8"] = measure("int8", score, named_graphs(self.task.name, quantized))
        return quantized, list(rows.values())

    def _path(self, stage: str) -> Path:
        return self.folder / arrays_name(self.task.name, stage)

    def _stage(self, stage: str, make: Callable[[], Network]) -> Network:
        path = self._path(stage)
        if not path.exists():
            write_arrays(path, make().to_arrays())
        arrays = current_weights(self.task.name, read_arrays(path), len(self.recipe.convolutions))
        try:
            return Network.from_arrays(SHAPES[self.task.name], self.recipe, arrays)
        except (KeyError, RuntimeError) as error:
            raise InputError(f"{path.name} does not fit the layers of its recipe.") from error

    def _fit(self, stage: str) -> Fit:
        state_path = self.folder / arrays_name(self.task.name, f"{stage}.progress")
        seed = (self.seed, 2, zlib.crc32(stage.encode()))
        return Fit(self.task, f"{self.task.name} {stage}", seed, state_path, self.progress)

    def _probe(self) -> list[Batch]:
        """Some training batches, the same every time, to rank channels and to calibrate on."""
        torch.manual_seed(self.seed)
        batches = self.task.train.batches(self.recipe.batch_size, np.random.default_rng([self.seed, 3]))
        return list(islice(batches, _PROBE_BATCHES))

    def _first(self) -> Network:
        if self.base is None:
            return self._from_scratch("float", self.recipe.widths)
        network = Network.from_arrays(self.base.shape, self.recipe, self.base.to_arrays())
        self._fit("float").run(network, self.recipe.train, Teachers([self.base], fine_tuning=True))
        return network

    def _from_scratch(self, stage: str, widths: tuple[int, ...]) -> Network:
        torch.manual_seed(self.seed + zlib.crc32(stage.encode()))
        network = Network(SHAPES[self.task.name], self.recipe, widths)
        self._fit(stage).run(network, self.recipe.train)
        return network

    def _prune(self, wide: Network, pruning: Pruning) -> Network:
        stages = (f"teacher{number}" for number in range(2, pruning.teachers + 1))
        others = [self._stage(stage, partial(self._from_scratch, stage, self.recipe.widths)) for stage in stages]
        network = prune(wide, pruning.keep, self._probe())
        self._fit("pruned").run(network, pruning, Teachers([wide, *others]))
        return network

    def _fine_tune(self, quantized: Network, teacher: Network, float_score: float) -> tuple[Network, float]:
        score = int8_score(quantized, self.task)
        if float_score - score <= self.recipe.quantize.max_loss:
            return quantized, score
        tuned = copy.deepcopy(quantized)
        tuned_score = self._fit("int8").run(tuned, self.recipe.quantize, Teachers([teacher]), int8_score)
        return (tuned, tuned_score) if tuned_score > score else (quantized, score)

    def _check(self, step: str, loss: float, max_loss: float) -> None:
        if loss > max_loss:
            self.progress.console.print(
                f"Warning: {step} cost the {self.task.name} {loss:.4f} of validation score, over its max_loss "
                f"of {max_loss}. Give that step more epochs, or keep more channels."
            )
