"""A study's scores in the terminal."""

from collections.abc import Sequence
from pathlib import Path

from ecgedge.cli.common import console, table_of
from ecgedge.evaluate.bootstrap import Scores
from ecgedge.study.cohort import Cohort
from ecgedge.text import printable
from ecgedge.wording import NOTICE

_BEST_TRIALS = 10


def print_comparison(cohort: Cohort, lines: Sequence[Scores], roc_path: Path) -> None:
    out = console()
    _print_scores(cohort, lines)
    if groups := lines[0]["subgroups"]:
        table = table_of("AUROC in", *(f"{name}\n{each['cases']:,}" for name, each in groups.items()))
        for line in lines:
            table.add_row(line["model"], *(_share(line["subgroups"][name]["auroc"]) for name in groups))
        out.print(table)
    out.print(f"ROC curves: {printable(str(roc_path))}", soft_wrap=True)
    for line in lines:
        out.print(f"{line['model']}: {printable(line['folder'])}", soft_wrap=True, style="dim")
    out.print(NOTICE)


def print_search(cohort: Cohort, line: Scores) -> None:
    out, table = console(), table_of("Best trials", *map(printable, line["best"]), "Validation AUROC, by seed")
    ranked = sorted(enumerate(line["trials"], 1), key=lambda pair: -sum(pair[1]["validation_aurocs"]))
    for number, trial in ranked[:_BEST_TRIALS]:
        values = (
            f"{each:.3g}" if isinstance(each, float) else printable(str(each)) for each in trial["settings"].values()
        )
        table.add_row(str(number), *values, " ".join(map(_share, trial["validation_aurocs"])))
    out.print(table)
    _print_scores(cohort, [line])
    out.print(
        f"With 95% confidence, its accuracy is at least {line['accuracy_lower_bound']:.3f} (binomial, by patient)."
    )
    changes = " ".join(f"--set {key}={value}" for key, value in line["best"].items())
    out.print(
        printable(f"Settings: {changes}"), printable(f"Model: {line['folder']}"), NOTICE, sep="\n", soft_wrap=True
    )


def _print_scores(cohort: Cohort, lines: Sequence[Scores]) -> None:
    out = console()
    counts = ", ".join(f"{cohort.within(split).sum():,} {split}" for split in ("train", "validation", "test"))
    given = ", ".join(cohort.columns or cohort.form.leads)
    out.print(printable(f"{cohort.task} from {given}, on {', '.join(cohort.sources)}: {counts}."))
    out.print(printable(f"Means over {', '.join(cohort.labels)}."), *map(printable, cohort.notes), sep="\n")
    titles = "AUROC", "95% interval", "float", "int8", "Accuracy", "Precision", "Recall", "F1", "kB", "ms"
    table = table_of("Test", *titles)
    for line in lines:
        interval = "-".join(map(_share, line["auroc_ci"] or ()))
        shares = (_share(line[key]) for key in ("float_auroc", "int8_auroc", "accuracy", "precision", "recall", "f1"))
        costs = f"{line['size_bytes'] / 1000:,.0f}", f"{line['latency_ms']:.2f}"
        alone = " (Lead I)" * (line["leads"] == "I" and len(cohort.form.leads) > 1)
        table.add_row(line["model"] + alone, _share(line["auroc"]), interval, *shares, *costs)
    out.print(table)


def _share(value: float | None) -> str:
    return "" if value is None else f"{value:.3f}"
