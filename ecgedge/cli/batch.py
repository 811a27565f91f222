"""`ecgedge batch`."""

from pathlib import Path
from typing import Annotated

import typer

from ecgedge.cli.common import (
    AsJson,
    Gain,
    Intervals,
    Lead,
    ModelOption,
    Rate,
    Unit,
    complain,
    print_json,
    progress,
    quiet_litert,
    resumable,
)
from ecgedge.errors import InputError
from ecgedge.extras import heavy_imports, require
from ecgedge.text import printable


def batch(
    folder: Annotated[Path, typer.Argument(help="Recordings in any format, in any subfolders.")],
    out: Annotated[Path, typer.Option(metavar="DIR", help="Gets summary.csv, and the beats as Parquet.")],
    scheduler: Annotated[str | None, typer.Option(metavar="ADDRESS", help="Of your own Dask cluster.")] = None,
    workers: Annotated[int | None, typer.Option(min=1, max=1024, show_default="one for each core")] = None,
    rate: Rate = None,
    unit: Unit = None,
    gain: Gain = None,
    lead: Lead = None,
    intervals: Intervals = False,
    model: ModelOption = None,
    as_json: AsJson = False,
) -> None:
    """Analyse a whole cohort on all cores, or on a cluster.

    Run it again to resume: it skips what is done with the same file and model.

    Example: ecgedge batch recordings --out results
    """
    if scheduler and workers:
        raise InputError("--workers is for this computer. With --scheduler, the cluster has its own.")
    require("batch", "batch")
    with heavy_imports():
        from ecgedge.batch import run, work
        from ecgedge.wording import NOTICE

    quiet_litert()
    options = work.Options(rate, unit, gain, lead, model and model.absolute(), intervals, work.own_version())
    with resumable(), progress() as bars:
        counts = run.run(folder, out, options, scheduler, workers, bars)
    for error in counts.pop("first_errors"):
        complain(error)
    if as_json:
        print_json(counts)
    else:
        verdicts = [f"{count:,} {printable(name)}" for name, count in counts["rhythms"].items()]
        verdicts += [f"{counts['failed']:,} failed (see the column error)"] * bool(counts["failed"])
        print(f"Recordings: {', '.join(verdicts)}")
        if counts["attention"]:
            print("Attention: " + ", ".join(f"{count:,} {code}" for code, count in counts["attention"].items()))
        print(f"Files: {counts['files'] - counts['skipped']:,} analysed, {counts['skipped']:,} skipped as already done")
        print(printable(f"Wrote {out / 'summary.csv'}, and the beats in {out / 'beats'}"), NOTICE, sep="\n")
    raise typer.Exit(2 if counts["failed"] else 0)
