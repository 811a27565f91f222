"""Train any reference network on a study's cases, and export it."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import msgspec
import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays, write_bytes
from ecgedge.runtime.backends import OnnxRunner
from ecgedge.runtime.studied import ONNX, Studied
from ecgedge.study.cohort import Cohort
from ecgedge.study.families.base import Net
from ecgedge.study.families.beat_cnn import BeatCnn
from ecgedge.study.families.bilstm import BiLstm
from ecgedge.study.families.resnet import ResNet
from ecgedge.study.families.tabular import Mlp, SigmoidNet, TabularResNet
from ecgedge.study.families.transformer import Transformer
from ecgedge.study.families.vae import Vae
from ecgedge.study.int8 import int8_onnx
from ecgedge.study.scores import macro_auroc
from ecgedge.study.settings import Settings
from ecgedge.study.study import Contender, Inputs, Predictions, Study, latency_ms
from ecgedge.train.balance import balancing_weights
from ecgedge.train.loop import Loop, halved, training_device
from ecgedge.train.network import arrays_of, load_arrays

NETS: dict[str, type[Net]] = {
    "resnet": ResNet,
    "bilstm": BiLstm,
    "transformer": Transformer,
    "vae": Vae,
    "beat-cnn": BeatCnn,
    "mlp": Mlp,
    "tabular-resnet": TabularResNet,
    "sigmoid-net": SigmoidNet,
}
WEIGHTS = "weights.npz"
_PRETRAINING_RATE = 0.002
_FEWEST_STEPS, _MOST_PASSES = 25, 3
_CALIBRATION_CASES = 256


@dataclass(frozen=True)
class Neural(Contender):
    family: str = ""
    features: Callable[[Study], Inputs] | None = None

    def problem(self, cohort: Cohort) -> str | None:
        return "it needs recordings" if cohort.columns and NETS[self.family].representation else None

    def train(self, study: Study, folder: Path) -> Predictions:
        cohort, kind, settings = study.cohort, NETS[self.family], msgspec.convert(self.settings, Settings)
        inputs = self.features(study) if self.features else study.inputs(kind.representation)
        torch.manual_seed(settings.seed)
        net = kind(inputs.values.shape[1:], len(cohort.labels), settings)
        training = _Training(net, settings, study, folder, self.name)
        chances, embedded = training.run(torch.from_numpy(inputs.values))
        write_arrays(folder / WEIGHTS, arrays_of(net))
        predictions = Predictions({"scored": chances, "float": chances}, {"representation": kind.representation})
        predictions.about |= {"inputs": inputs.names, "epochs_run": training.epochs_run}
        if kind is Vae:
            predictions.chances["latents"] = embedded.float().numpy()
        if study.is_final:
            self._export(nn.Sequential(net, _activation(cohort.exclusive)).eval(), inputs, cohort, folder, predictions)
        for path in folder.glob("*.progress.npz"):
            path.unlink()
        return predictions

    def _export(
        self, network: nn.Module, inputs: Inputs, cohort: Cohort, folder: Path, predictions: Predictions
    ) -> None:
        examples = np.random.default_rng(0).permutation(cohort.within("train").nonzero()[0])[:_CALIBRATION_CASES]
        content = int8_onnx(network, inputs.values[examples], NETS[self.family].calibrated)
        run, tested = OnnxRunner(content), inputs.values[cohort.within("test")]
        predictions.chances["int8"] = np.full_like(predictions.chances["float"], np.nan)
        # One case a call, as a user runs it: without calibration, a batch shares its ranges.
        predictions.chances["int8"][cohort.within("test")] = np.concatenate([run(each[None])[0] for each in tested])
        write_bytes(folder / ONNX, content)
        time_ms = inputs.latency_ms + latency_ms(lambda: run(tested[:1]))
        predictions.about |= {"size_bytes": len(content), "latency_ms": round(time_ms, 3)}


def stored_net(folder: Path, about: Studied, shape: Sequence[int]) -> Net:
    net = NETS[about.model](tuple(shape), len(about.labels), Settings())
    try:
        load_arrays(net, read_arrays(folder / WEIGHTS))
    except (KeyError, RuntimeError) as error:
        raise InputError(f"{folder / WEIGHTS} does not fit a {about.model}.") from error
    return net.eval()


def _activation(exclusive: bool) -> nn.Module:
    return nn.Softmax(dim=1) if exclusive else nn.Sigmoid()


@dataclass
class _Training:
    net: Net
    settings: Settings
    study: Study
    folder: Path
    title: str
    epochs_run: int = 0

    def run(self, inputs: Tensor) -> tuple[np.ndarray, Tensor]:
        """The probabilities of every case, and what the network's base makes of it."""
        net, cohort = self.net, self.study.cohort
        net.adapt(inputs[cohort.within("train")])
        net.to(training_device())
        if self.settings.pretrain_epochs:
            self._pretrain(inputs)
        # The base no longer changes, so it sees each case once.
        embedded = self._over(net.base.eval(), inputs)
        self._learn_labels(embedded)
        chances = _activation(cohort.exclusive)(self._over(net.top, embedded)).numpy()
        net.cpu()
        return chances, embedded

    def _pretrain(self, inputs: Tensor) -> None:
        net, settings = self.net, self.settings
        settings = msgspec.structs.replace(settings, epochs=settings.pretrain_epochs, learning_rate=_PRETRAINING_RATE)
        validation = inputs[self.study.cohort.within("validation")]

        def losses(_epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
            for rows in self._batches(rng):
                with halved(net.halves):
                    loss = net.own_loss(self._shifted(inputs[rows], rng))
                yield loss

        def score() -> float:
            return -self._over(lambda batch: net.own_loss(batch)[None], validation).mean().item()

        loop = self._loop(f"{self.title}, pre-training", "base", settings)
        loop.run(net, net.optimizer(net.parameters(), settings), losses, score)

    def _learn_labels(self, embedded: Tensor) -> None:
        net, cohort = self.net, self.study.cohort
        truth, validation = torch.from_numpy(cohort.truth), cohort.within("validation")
        weights = torch.ones_like(truth)
        if self.settings.balanced:
            rarity = balancing_weights(cohort.truth[cohort.within("train")], cohort.exclusive)
            weights = torch.where(truth == 1, torch.from_numpy(rarity).float(), 1.0)

        # A small set would be stopped, or be out of epochs, after a few dozen steps.
        steps = max(cohort.within("train").sum() // self.settings.batch_size, 1)
        passes = 1 if self.settings.pretrain_epochs else min(math.ceil(_FEWEST_STEPS / steps), _MOST_PASSES)

        def loss_of(logits: Tensor, rows: np.ndarray) -> Tensor:
            wanted, weight = truth[rows].to(logits.device), weights[rows].to(logits.device)
            if cohort.exclusive:
                return -(wanted * weight * logits.log_softmax(dim=1)).sum(dim=1).mean()
            return functional.binary_cross_entropy_with_logits(logits, wanted.nan_to_num(), weight * ~wanted.isnan())

        def losses(_epoch: int, rng: np.random.Generator) -> Iterator[Tensor]:
            for rows in chain.from_iterable(self._batches(rng) for _ in range(passes)):
                batch = embedded[rows]
                with halved(net.halves):
                    logits = net.top(self._shifted(batch, rng if isinstance(net.base, nn.Identity) else None))
                yield loss_of(logits.float(), rows)

        def score() -> float:
            """The loss settles ties, which a small validation set has many of."""
            logits = self._over(net.top, embedded[validation])
            auroc = macro_auroc(cohort.truth[validation], _activation(cohort.exclusive)(logits).numpy())
            return float(np.nan_to_num(auroc)) - 0.01 * loss_of(logits, validation).item()

        loop = self._loop(self.title, "top", self.settings)
        self.epochs_run = len(loop.run(net.top, net.optimizer(net.top.parameters(), self.settings), losses, score))

    def _loop(self, title: str, part: str, settings: Settings) -> Loop:
        path = self.folder / f"{part}.progress.npz"
        return Loop(title, [settings.seed], path, self.study.progress, settings.epochs, settings.patience)

    def _batches(self, rng: np.random.Generator) -> list[np.ndarray]:
        rows = rng.permutation(self.study.cohort.within("train").nonzero()[0])
        return np.array_split(rows, max(len(rows) // self.settings.batch_size, 1))

    def _shifted(self, batch: Tensor, rng: np.random.Generator | None) -> Tensor:
        """A recording could have begun at any time; a beat could not."""
        if rng and self.net.representation == "waveform" and self.study.cohort.cases[0].beat is None:
            batch = batch.roll(int(rng.integers(batch.shape[2])), 2)
        return batch.to(training_device())

    @torch.no_grad()
    def _over(self, call: Callable[[Tensor], Tensor], inputs: Tensor) -> Tensor:
        with halved(self.net.halves):
            return torch.cat([call(batch.to(training_device())).float().cpu() for batch in inputs.split(64)])
