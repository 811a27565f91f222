"""The training loop, which picks its epoch on validation data and resumes after an interruption."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress

from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays
from ecgedge.train.examples import batch_count
from ecgedge.train.loss import Teachers, label_loss
from ecgedge.train.network import Block, Network
from ecgedge.train.recipe import Schedule
from ecgedge.train.task import Task

_WARMUP = 0.1
_OUTPUT_BOOST = 20  # in fine-tuning, a new label's output starts from nothing, and the other layers should hardly move
_CHOSEN_FROM = 0.6  # earlier epochs, at a high learning rate, win on validation only by luck
FAST_BFLOAT16 = bool(torch.cpu.get_capabilities().get("avx512_bf16"))  # it halves the trunk's time


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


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
        done, best_score, best = self._restore(network, optimizer)
        bar = self.progress.add_task(self.title, total=schedule.epochs, completed=done)
        for epoch in range(done, schedule.epochs):
            loss = self._epoch(network, optimizer, schedule, epoch, teachers)
            if not np.isfinite(loss):
                raise InputError(f"{self.title} diverged in epoch {epoch + 1}. Lower its learning_rate.")
            current = score(network, self.task)
            if current >= best_score or epoch <= int(_CHOSEN_FROM * schedule.epochs):
                best_score, best = current, network.to_arrays()
            self._save(network, optimizer, epoch + 1, best_score, best)
            self.progress.advance(bar)
            self.progress.console.print(
                f"{self.title}, epoch {epoch + 1}/{schedule.epochs}: loss {loss:.4f}, validation {current:.4f}"
            )
        self.progress.remove_task(bar)
        network.load_arrays(best)
        network.eval()
        return best_score

    def _epoch(
        self,
        network: Network,
        optimizer: torch.optim.Optimizer,
        schedule: Schedule,
        epoch: int,
        teachers: Teachers | None,
    ) -> float:
        # Each epoch has its own seed, so a resumed run ends where an unbroken one does.
        rng = np.random.default_rng([*self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        network.train()
        if teachers and teachers.fine_tuning:  # a small set of one's own would skew the statistics
            for module in network.modules():
                if isinstance(module, torch.nn.BatchNorm2d):
                    module.eval()
        halves = FAST_BFLOAT16 and network.shape.pooled and isinstance(network.blocks[0], Block)
        steps, total = batch_count(self.task.train, network.recipe.batch_size), 0.0
        for step, batch in enumerate(self.task.train.batches(network.recipe.batch_size, rng)):
            done = (epoch + (step + 0.5) / steps) / schedule.epochs
            rate = schedule.learning_rate * min(done / _WARMUP, 1) * np.cos(done * np.pi / 2).item() ** 2
            for group in optimizer.param_groups:
                group["lr"] = rate * group["boost"]
            with torch.autocast("cpu", enabled=halves):
                logits = network(batch).float()
                imitation = teachers.loss(network, logits, batch) if teachers else 0
            loss = label_loss(network, logits, batch) + imitation
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
            total += loss.item()
        return total / steps

    def _save(
        self, network: Network, optimizer: torch.optim.Optimizer, done: int, score: float, best: dict[str, np.ndarray]
    ) -> None:
        arrays = {"done": np.array(done), "score": np.array(score)}
        arrays |= {f"best/{name}": array for name, array in best.items()}
        arrays |= {f"network/{name}": array for name, array in network.to_arrays().items()}
        for name, parameter in network.named_parameters():
            arrays |= {
                f"adam/{name}/{key}": value.numpy(force=True) for key, value in optimizer.state[parameter].items()
            }
        write_arrays(self.state_path, arrays)

    def _restore(self, network: Network, optimizer: torch.optim.Optimizer) -> tuple[int, float, dict[str, np.ndarray]]:
        if not self.state_path.exists():
            return 0, -1.0, {}
        arrays = read_arrays(self.state_path)

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        network.load_arrays(under("network/"))
        for name, parameter in network.named_parameters():
            # The fused optimizer needs its moments laid out in memory as the parameter is.
            optimizer.state[parameter] = {
                key: torch.empty_like(parameter).copy_(network.fitted(name, array))
                if array.ndim
                else torch.tensor(array, device=parameter.device)
                for key, array in under(f"adam/{name}/").items()
            }
        self.progress.console.print(f"{self.title}: resuming after epoch {arrays['done']}")
        return int(arrays["done"]), float(arrays["score"]), under("best/")
