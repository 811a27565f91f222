"""The training loop of `train` and of the studies. It picks its epoch on validation data, and resumes after any."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from rich.progress import Progress
from torch import Tensor, nn

from ecgedge.bundles.migrate import current_progress
from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays
from ecgedge.train.network import arrays_of, load_arrays

_FAST_BFLOAT16 = torch.cpu._is_avx512_bf16_supported()  # the public get_capabilities is not in every torch

Losses = Callable[[int, np.random.Generator], Iterator[Tensor]]  # of each batch of the epoch with that number


def training_device() -> torch.device:
    return torch.device("cuda" if torch.cuda.is_available() else "cpu")


def halved(wanted: bool) -> AbstractContextManager:
    """bfloat16, on a processor where that is faster."""
    return torch.autocast("cpu", enabled=wanted and _FAST_BFLOAT16)


@dataclass(frozen=True)
class Loop:
    title: str
    seed: Sequence[int]
    state_path: Path  # rewritten after each epoch
    progress: Progress
    epochs: int
    patience: int | None = None  # epochs without a better score, after which it stops early
    first_chosen: int = 0  # no earlier epoch is kept
    prints_epochs: bool = False

    def run(
        self, module: nn.Module, optimizer: torch.optim.Optimizer, losses: Losses, score: Callable[[], float]
    ) -> list[float]:
        """Leave `module` at its best epoch, and return the validation score of each."""
        scores, best = self._restore(module, optimizer) if self.state_path.exists() else ([], {})
        bar = self.progress.add_task(self.title, total=self.epochs, completed=len(scores))
        while not self._is_over(scores):
            loss = self._epoch(module, optimizer, losses, len(scores))
            with torch.no_grad():
                module.eval()
                scores.append(score())
            if self.best_epoch(scores) == len(scores) - 1:
                best = arrays_of(module)
            self._save(module, optimizer, scores, best)
            self.progress.update(bar, advance=1, description=f"{self.title}: validation {scores[-1]:.3f}")
            if self.prints_epochs:
                self.progress.console.print(
                    f"{self.title}, epoch {len(scores)}/{self.epochs}: loss {loss:.4f}, validation {scores[-1]:.4f}"
                )
        self.progress.remove_task(bar)
        load_arrays(module.eval(), best)
        return scores

    def best_epoch(self, scores: Sequence[float]) -> int:
        """The later wins a tie."""
        return max(reversed(range(min(self.first_chosen, len(scores) - 1), len(scores))), key=scores.__getitem__)

    def _is_over(self, scores: Sequence[float]) -> bool:
        if scores and self.patience and len(scores) - 1 - self.best_epoch(scores) >= self.patience:
            return True
        return len(scores) >= self.epochs

    def _epoch(self, module: nn.Module, optimizer: torch.optim.Optimizer, losses: Losses, epoch: int) -> float:
        # Each epoch has its own seed, so a resumed run ends where an unbroken one does.
        rng = np.random.default_rng([*self.seed, epoch])
        torch.manual_seed(int(rng.integers(2**31)))
        module.train()
        seen = []
        for loss in losses(epoch, rng):
            seen.append(loss.item())
            if not np.isfinite(seen[-1]):
                raise InputError(f"{self.title} diverged in epoch {epoch + 1}. Lower its learning_rate.")
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        return float(np.mean(seen))

    def _save(
        self, module: nn.Module, optimizer: torch.optim.Optimizer, scores: list[float], best: Mapping[str, np.ndarray]
    ) -> None:
        arrays = {"scores": np.array(scores)}
        arrays |= {f"best/{name}": array for name, array in best.items()}
        arrays |= {f"network/{name}": array for name, array in arrays_of(module).items()}
        for name, parameter in module.named_parameters():
            state = optimizer.state.get(parameter, {})
            arrays |= {f"optimizer/{name}/{key}": value.numpy(force=True) for key, value in state.items()}
        write_arrays(self.state_path, arrays)

    def _restore(
        self, module: nn.Module, optimizer: torch.optim.Optimizer
    ) -> tuple[list[float], dict[str, np.ndarray]]:
        parameters = dict(module.named_parameters())
        shapes = {name: tuple(parameter.shape) for name, parameter in parameters.items()}
        arrays = current_progress(read_arrays(self.state_path), shapes)

        def under(prefix: str) -> dict[str, np.ndarray]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        load_arrays(module, under("network/"))
        for name, parameter in parameters.items():
            for key, array in under(f"optimizer/{name}/").items():
                # A fused optimizer needs its moments laid out in memory as the parameter is.
                like = torch.empty_like(parameter) if array.ndim else torch.empty((), device=parameter.device)
                optimizer.state[parameter][key] = like.copy_(torch.from_numpy(array))
        self.progress.console.print(f"{self.title}: resuming after epoch {len(arrays['scores'])}")
        return arrays["scores"].tolist(), under("best/")
