"""The `ecgedge` command. Each command imports what it needs when it runs, so `--help` is quick."""

import sys
from importlib.metadata import version
from typing import Annotated

import typer

from ecgedge.cli import batch, bench, evaluate, explain, export, report, stream, study, train
from ecgedge.cli.common import complain
from ecgedge.errors import ExportError, InputError

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)
for command in (
    *(stream.stream, report.report, batch.batch, export.export, bench.bench),
    *(train.train, train.prune, train.quantize, evaluate.evaluate, study.compare, study.tune, explain.explain),
):
    app.command()(command)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"ecgedge {version('ecgedge')}")
        raise typer.Exit


@app.callback()
def _options(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Single-lead ECG models, from training to the wrist."""


def main() -> None:
    try:
        app(prog_name="ecgedge")
    except InputError as error:
        complain(str(error))
        sys.exit(2)
    except ExportError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{error.filename or 'Cannot go on'}: {error.strerror or error}.")
        sys.exit(2)
