"""The training loop, which picks its epoch on validation data and resumes after an interruption."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor
from torch.nn import functional

from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays
from ecgedge.train.examples import batch_count
from ecgedge.train.network import Batch, Network
from ecgedge.train.recipe import Schedule
from ecgedge.train.task import Task

_SMOOTHING = 0.01  # keeps logits inside the int8 range
_TEMPERATURE = 2.0
_WARMUP = 0.1
_CHOSEN_FROM = 0.6  # earlier epochs, at a high learning rate, win on validation only by luck


@torch.no_grad()
def validation_score(network: Network, task: Task) -> float:
    network.eval()
    batches = task.validation.batches(4 * network.recipe.batch_size)
    return task.score(torch.cat([network(batch) for batch in batches]).numpy())


def label_loss(network: Network, logits: Tensor, batch: Batch) -> Tensor:
    """Cross-entropy in which any allowed label counts as right."""
    allowed = torch.from_numpy(batch.allowed)
    class_weights = torch.tensor([network.recipe.class_weights.get(label, 1.0) for label in network.shape.labels])
    weights = (allowed * class_weights).sum(dim=1) / allowed.sum(dim=1)
    logs = logits.log_softmax(dim=1)
    losses = -logs.masked_fill(~allowed, -torch.inf).logsumexp(dim=1) - _SMOOTHING * logs.mean(dim=1)
    return (losses * weights).mean()


def _imitation_loss(logits: Tensor, teacher_logits: Tensor) -> Tensor:
    student, teacher = ((each / _TEMPERATURE).log_softmax(dim=1) for each in (logits, teacher_logits))
    return _TEMPERATURE**2 * functional.kl_div(student, teacher, reduction="batchmean", log_target=True)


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
        teacher: Network | None = None,
        score: Callable[[Network, Task], float] = validation_score,
    ) -> float:
        """Leave `network` at its best epoch, and return that epoch's score."""
        parameters = list(network.parameters())
        groups = [
            {"params": [each for each in parameters if each.ndim > 1], "weight_decay": network.recipe.weight_decay},
            {"params": [each for each in parameters if each.ndim == 1], "weight_decay": 0.0},
        ]
        optimizer = torch.optim.AdamW(groups, schedule.learning_rate, fused=True)
        done, best_score, best = self._restore(network, optimizer)
        bar = self.progress.add_task(self.title, total=schedule.epochs, completed=done)
        for epoch in range(done, schedule.epochs):
            loss = self._epoch(network, optimizer, schedule, epoch, teacher)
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
        teacher: Network | None,
    ) -> float:
        # Each epoch has its own seed, so a resumed run ends where an unbroken one does.
        rng = np.random.default_rng([*self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        network.train()
        steps, total = batch_count(self.task.train, network.recipe.batch_size), 0.0
        for step, batch in enumerate(self.task.train.batches(network.recipe.batch_size, rng)):
            done = (epoch + (step + 0.5) / steps) / schedule.epochs
            for group in optimizer.param_groups:
                group["lr"] = schedule.learning_rate * min(done / _WARMUP, 1) * np.cos(done * np.pi / 2).item() ** 2
            logits = network(batch)
            loss = label_loss(network, logits, batch)
            if teacher is not None:
                with torch.no_grad():
                    teacher_logits = teacher(batch)
                loss = (loss + _imitation_loss(logits, teacher_logits)) / 2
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
            arrays |= {f"adam/{name}/{key}": value.numpy() for key, value in optimizer.state[parameter].items()}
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
                key: torch.empty_like(parameter).copy_(torch.from_numpy(array)) if array.ndim else torch.tensor(array)
                for key, array in under(f"adam/{name}/").items()
            }
        self.progress.console.print(f"{self.title}: resuming after epoch {arrays['done']}")
        return int(arrays["done"]), float(arrays["score"]), under("best/")
