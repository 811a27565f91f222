"""How an edge network is fitted: its optimizer, its learning rate and its losses."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from ecgedge.train.examples import batch_count
from ecgedge.train.loop import Loop, halved, training_device
from ecgedge.train.loss import Teachers, label_loss
from ecgedge.train.network import Block, Network
from ecgedge.train.recipe import Schedule
from ecgedge.train.task import Task

_WARMUP = 0.1
_OUTPUT_BOOST = 20  # in fine-tuning, a new label's output starts from nothing, and the other layers should hardly move
_CHOSEN_FROM = 0.6  # earlier epochs, at a high learning rate, win on validation only by luck


@torch.no_grad()
def validation_score(network: Network, task: Task) -> float:
    network.eval()
    batches = task.validation.batches(4 * network.recipe.batch_size)
    return task.score(torch.cat([network(batch) for batch in batches]).numpy(force=True))


@dataclass(frozen=True)
class Fit:
    task: Task
    title: str
    seed: tuple[int, ...]
    state_path: Path  # rewritten after each epoch
    progress: Progress

    def run(
        self,
        network: Network,
        schedule: Schedule,
        teachers: Teachers | None = None,
        score: Callable[[Network, Task], float] = validation_score,
    ) -> float:
        """Leave `network` at its best epoch, and return that epoch's score."""
        # Fine-tuning in int8 is scored in LiteRT after every epoch, and is short, so it stays on the CPU.
        device = training_device() if isinstance(network.blocks[0], Block) else torch.device("cpu")
        moved = [network, *(teachers.networks if teachers else ())]
        try:
            for each in moved:
                each.to(device)
            return self._run(network, schedule, teachers, score)
        finally:
            for each in moved:
                each.cpu()

    def _run(
        self, network: Network, schedule: Schedule, teachers: Teachers | None, score: Callable[[Network, Task], float]
    ) -> float:
        boost = _OUTPUT_BOOST if teachers and teachers.fine_tuning else 1
        groups = [
            {
                "params": [each for block in blocks for each in block.parameters() if (each.ndim > 1) == decays],
                "weight_decay": network.recipe.weight_decay * decays,
                "boost": gain,
            }
            for blocks, gain in ((network.blocks[:-1], 1), (network.blocks[-1:], boost))
            for decays in (True, False)
        ]
        optimizer = torch.optim.AdamW(groups, schedule.learning_rate, (network.recipe.momentum, 0.999), fused=True)
        chosen_from = int(_CHOSEN_FROM * schedule.epochs)
        loop = Loop(
            self.title,
            self.seed,
            self.state_path,
            self.progress,
            schedule.epochs,
            first_chosen=chosen_from,
            prints_epochs=True,
        )
        losses = partial(self._losses, network, optimizer, schedule, teachers)
        scores = loop.run(network, optimizer, losses, lambda: score(network, self.task))
        return scores[loop.best_epoch(scores)]

    def _losses(
        self,
        network: Network,
        optimizer: torch.optim.Optimizer,
        schedule: Schedule,
        teachers: Teachers | None,
        epoch: int,
        rng: np.random.Generator,
    ) -> Iterator[torch.Tensor]:
        if teachers and teachers.fine_tuning:  # a small set of one's own would skew the statistics
            for module in network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()
        steps = batch_count(self.task.train, network.recipe.batch_size)
        for step, batch in enumerate(self.task.train.batches(network.recipe.batch_size, rng)):
            done = (epoch + (step + 0.5) / steps) / schedule.epochs
            rate = schedule.learning_rate * min(done / _WARMUP, 1) * np.cos(done * np.pi / 2).item() ** 2
            for group in optimizer.param_groups:
                group["lr"] = rate * group["boost"]
            with halved(network.shape.pooled and isinstance(network.blocks[0], Block)):  # half the trunk's time
                logits = network(batch).float()
                imitation = teachers.loss(network, logits, batch) if teachers else 0
            yield label_loss(network, logits, batch) + imitation
