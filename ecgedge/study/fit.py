"""The training loop of the reference networks: early stopping on validation data, resumed after any epoch."""

from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Annotated

import msgspec
import numpy as np
import torch
from msgspec import Meta
from rich.progress import Progress
from torch import Tensor, nn

from ecgedge.errors import InputError
from ecgedge.files import read_arrays, write_arrays
from ecgedge.train.fit import FAST_BFLOAT16
from ecgedge.train.network import arrays_of
from ecgedge.train.recipe import Count, Share


class Settings(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    epochs: Count = 60
    patience: Count = 8  # epochs without a better validation score
    learning_rate: Annotated[float, Meta(gt=0, le=10)] = 0.001
    momentum: Share = 0.9
    batch_size: Annotated[int, Meta(ge=2, le=65536)] = 32
    weight_decay: Share = 0.0
    dropout: Share = 0.2
    balanced: bool = True
    pretrain_epochs: Annotated[int, Meta(ge=0, le=4096)] = 0
    seed: Annotated[int, Meta(ge=0, lt=2**31)] = 0


def halved(wanted: bool) -> AbstractContextManager:
    return torch.autocast("cpu", enabled=wanted and FAST_BFLOAT16)


def load_arrays(module: nn.Module, arrays: dict[str, np.ndarray], prefix: str = "") -> None:
    module.load_state_dict({name: torch.from_numpy(arrays[prefix + name]) for name in module.state_dict()})


def fit(
    module: nn.Module,
    optimizer: torch.optim.Optimizer,
    losses: Callable[[np.random.Generator], Iterator[Tensor]],
    score: Callable[[], float],
    settings: Settings,
    state_path: Path,
    title: str,
    progress: Progress,
) -> int:
    """`losses` gives one for each batch of an epoch. Leave `module` at its best epoch, and return how many ran."""
    scores, best = _restore(module, optimizer, state_path) if state_path.exists() else ([], {})
    bar = progress.add_task(title, total=settings.epochs, completed=len(scores))
    while len(scores) < settings.epochs and (not scores or len(scores) - 1 - np.argmax(scores) < settings.patience):
        # Each epoch has its own seed, so a resumed run ends where an unbroken one does.
        rng = np.random.default_rng([settings.seed, len(scores)])
        torch.manual_seed(int(rng.integers(2**31)))
        module.train()
        for loss in losses(rng):
            if not loss.isfinite():
                raise InputError(f"{title} diverged in epoch {len(scores) + 1}. Lower its learning_rate.")
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        module.eval()
        with torch.no_grad():
            scores.append(score())
        if np.argmax(scores) == len(scores) - 1:
            best = {f"best/{name}": array for name, array in arrays_of(module).items()}
        moments = {
            f"optimizer/{index}/{key}": value.numpy(force=True)
            for index, state in optimizer.state_dict()["state"].items()
            for key, value in state.items()
        }
        write_arrays(state_path, arrays_of(module) | best | moments | {"scores/": np.array(scores)})
        progress.update(bar, advance=1, description=f"{title}: validation {scores[-1]:.3f}")
    progress.remove_task(bar)
    load_arrays(module, best, "best/")
    module.eval()
    return len(scores)


def _restore(
    module: nn.Module, optimizer: torch.optim.Optimizer, path: Path
) -> tuple[list[float], dict[str, np.ndarray]]:
    arrays, state = read_arrays(path), optimizer.state_dict()
    load_arrays(module, arrays)
    for name, array in arrays.items():
        if name.startswith("optimizer/"):
            _, index, key = name.split("/")
            state["state"].setdefault(int(index), {})[key] = torch.from_numpy(array)
    optimizer.load_state_dict(state)
    return arrays["scores/"].tolist(), {name: array for name, array in arrays.items() if name.startswith("best/")}
