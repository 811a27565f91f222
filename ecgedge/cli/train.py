"""`ecgedge train`, `prune` and `quantize`."""

from enum import StrEnum
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Annotated

import typer

from ecgedge.cli.common import AsJson, Data, console, print_json, progress, quiet_litert, resumable, table_of
from ecgedge.extras import require

if TYPE_CHECKING:
    from ecgedge.bundles.bundle import Bundle
    from ecgedge.train.run import Job

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new folder for the result.")]
Checkpoint = Annotated[Path, typer.Argument(help="A folder from `train --until`, `prune`, or a whole bundle.")]
NewRecipe = Annotated[Path | None, typer.Option(help="Take this step's settings from another recipe.")]


class Stage(StrEnum):
    FLOAT = "float"
    PRUNED = "pruned"
    INT8 = "int8"


def train(
    recipe: Annotated[Path, typer.Argument(help="A TOML recipe.")],
    data: Data,
    out: Out,
    until: Annotated[Stage, typer.Option(help="Stop after this stage, and write a checkpoint.")] = Stage.INT8,
    base: Annotated[
        Path | None,
        typer.Option(metavar="BUNDLE", help="Has the models that the recipe leaves out; by default the shipped one."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Train, prune and quantize, as a recipe says.

    Run it again to resume after an interruption.

    Example: ecgedge train export/ecgedge.toml --data physionet --out my-bundle
    """
    _run(_training().train_job(recipe, base, until), data, out, as_json)


def prune(checkpoint: Checkpoint, data: Data, out: Out, recipe: NewRecipe = None, as_json: AsJson = False) -> None:
    """Remove channels from a checkpoint's models, and fine-tune them.

    Example: ecgedge prune wide --data physionet --out narrow
    """
    _run(_training().prune_job(checkpoint, recipe), data, out, as_json)


def quantize(checkpoint: Checkpoint, data: Data, out: Out, recipe: NewRecipe = None, as_json: AsJson = False) -> None:
    """Turn a checkpoint into an int8 bundle.

    Example: ecgedge quantize narrow --data physionet --out my-bundle
    """
    _run(_training().quantize_job(checkpoint, recipe), data, out, as_json)


def _training() -> ModuleType:
    require("train", "Training")
    from ecgedge.train import run

    return run


def _run(job: "Job", data: Path, out: Path, as_json: bool) -> None:
    import msgspec

    quiet_litert()
    with resumable(), progress() as bars:
        bundle = _training().run(job, data, out, bars)
    if as_json:
        models = {name: entry.measurements for name, entry in bundle.manifest.models.items()}
        print_json({"out": str(out), "models": msgspec.to_builtins(models)})
    else:
        _print_table(bundle)


def _print_table(bundle: "Bundle") -> None:
    from ecgedge.runtime.budget import BUDGET_MACS_PER_S, BUDGET_WEIGHT_BYTES

    table = table_of(
        "Model", "Stage", "Validation\nscore", "Weights,\nbytes", "MACs a\nsecond", "Latency, µs\na minute"
    )
    for name, entry in bundle.manifest.models.items():
        for row in entry.measurements:
            costs = (
                f"{row.weight_bytes:,}",
                f"{row.macs_per_signal_second:,}",
                f"{row.latency_us_per_signal_minute:.0f}",
            )
            table.add_row(name if row is entry.measurements[0] else "", row.stage, f"{row.score:.4f}", *costs)
    out = console()
    out.print(table)
    for name, entry in bundle.manifest.models.items():
        if entry.measurements:
            out.print(f"{name} score: {entry.score_name}")
    out.print("scratch: the pruned shape, trained from random weights")
    out.print("MACs and latency are for a second and a minute of signal at 75 bpm, in LiteRT on one thread.")
    rows = [row for entry in bundle.manifest.models.values() for row in entry.measurements if row.stage == "int8"]
    if len(rows) == sum(bool(entry.measurements) for entry in bundle.manifest.models.values()):
        macs, size = sum(row.macs_per_signal_second for row in rows), sum(row.weight_bytes for row in rows)
        out.print(f"int8 in all: {macs:,} of {BUDGET_MACS_PER_S:,} MACs, {size:,} of {BUDGET_WEIGHT_BYTES:,} bytes")
