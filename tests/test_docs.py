"""The manual's examples, run on synthetic stand-ins for the files that they name."""

import doctest
import inspect
import re
import shlex
import shutil
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import numpy as np
import pytest
import typer
import wfdb
from helpers import EXAMPLE, ROOT, ecg

import ecgedge
from ecgedge.cli import app
from ecgedge.data.leads import INDEPENDENT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a GPU, a serial device, a cluster or real time, so they are only parsed.
ELSEWHERE = re.compile(r"--target cuda|/dev/tty|--scheduler|--realtime")
BRIEFLY = {"bench": ("--seconds", 0), "tune": ("--trials", 2, "--set", "epochs=1")}
BRIEF_RECIPE = """
[window]
data = ["cinc2017"]
copies = 1
batch_size = 8
convolutions = [{ kernel = 16, stride = 8, channels = 8 }, { kernel = 24, stride = 16, channels = 8 }]
train = { epochs = 2, learning_rate = 0.02 }
prune = { keep = [6, 6], epochs = 1, learning_rate = 0.01 }
quantize = { epochs = 1, learning_rate = 0.0001 }
"""


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


def lines_of(page):
    return [line for block in blocks(page, "sh") for line in block.replace("\\\n", "").splitlines()]


@pytest.fixture(scope="module")
def files(tmp_path_factory, corpora):
    folder = tmp_path_factory.mktemp("manual")
    shutil.copytree(ROOT / "examples", folder / "examples")
    shutil.copytree(corpora, folder / "physionet")
    for name in ("export", "recordings", "my-study", "my-table", "physionet/ptbxl"):
        (folder / name).mkdir()
    (folder / "export" / "ecgedge.toml").write_text(BRIEF_RECIPE)
    for name in ("new.csv", "ecg.csv", "recordings/ecg_1.csv"):
        shutil.copy(EXAMPLE, folder / name)
    with zipfile.ZipFile(folder / "export.zip", "w") as archive:
        for number in range(2):
            archive.write(EXAMPLE, f"apple_health_export/electrocardiograms/ecg_{number}.csv")
    header, row = blocks(ROOT / "docs" / "own-data.md", "csv")[-1].splitlines()
    tables = {
        "my-study/labels.csv": ["file,patient,labels"],
        "my-table/measurements.csv": [header],
        "physionet/ptbxl/ptbxl_database.csv": ["patient_id,strat_fold,sex,age,filename_hr,scp_codes"],
    }
    for number in range(40):
        ill, name = number % 2, f"r{number}"
        leads = np.tile((1 + ill) * ecg(10, 200, seed=number)[0][:, None], 8)
        wfdb.wrsamp(
            name, 200, ["mV"] * 8, [*INDEPENDENT], leads, fmt=["16"] * 8, write_dir=str(folder / "physionet/ptbxl")
        )
        rows = (
            f"../physionet/ptbxl/{name}.hea,p{number},normal{';lvh' * ill}",
            row.replace("p1", f"p{number}").replace("no", str(ill)),
            f'{2 * number},{6 + number % 5},0,60,{name},"{ {"SR": 0, ("NORM", "LVH")[ill]: 100} }"',
        )
        for lines, line in zip(tables.values(), rows, strict=True):
            lines.append(line)
    for name, lines in tables.items():
        (folder / name).write_text("\n".join(lines))
    return folder


@pytest.mark.parametrize(
    "page", [page for page in PAGES if any("ecgedge " in line for line in lines_of(page))], ids=lambda page: page.name
)
def test_commands_run(page, files, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(files, tmp_path / "manual"))
    for line in lines_of(page):
        if not (words := shlex.split(line, comments=True)) or "ecgedge" not in words:
            continue
        name, *arguments = words[words.index("ecgedge") + 1 :]
        typer.main.get_command(app).commands[name].make_context(name, list(arguments))
        # The results' commands need the real data, and hours.
        if ELSEWHERE.search(" ".join(words)) or page.name == "study-results.md":
            continue
        if "|" in words:
            samples = "\n".join(map(str, ecg(10, 250)[0] * (1000 if "uV" in words else 1)))
            command = [sys.executable, "-m", "ecgedge", name, *arguments]
            assert subprocess.run(command, input=samples, text=True, capture_output=True, check=True).stdout
            continue
        out = arguments[arguments.index("--out") + 1] if "--out" in arguments else ""
        if name in ("train", "quantize") and Path(out).exists():
            shutil.rmtree(out)
        if "my-bundle" in arguments and out != "my-bundle" and not Path("my-bundle").exists():
            shutil.copytree(ROOT / "ecgedge" / "bundle", "my-bundle")
        brief = ("--set", "epochs=1") if re.search("edge,|sigmoid-net", line) else BRIEFLY.get(name, ())
        outcome = cli(name, *arguments, *brief)
        assert outcome.status == 0, f"{line}\n{outcome.err}"
        assert outcome.out, f"{line}\n{outcome.err}"


def test_every_extra_that_the_manual_names_exists():
    named = {
        name
        for page in PAGES
        for found in re.findall(r'"\.\[(.+?)\]"', page.read_text("utf-8"))
        for name in found.split(",")
    }
    assert (
        {"train", "study"}
        <= named
        <= tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["optional-dependencies"].keys()
    )


@pytest.mark.parametrize("code", [code for page in PAGES for code in blocks(page, "python")], ids=lambda _: "")
def test_python_examples_run(code, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert "other" in capsys.readouterr().out


@pytest.mark.parametrize("name", sorted(set(ecgedge.__all__) - {"Event"}))  # a union has no docstring of its own
def test_a_public_name_explains_its_parameters_and_its_example_runs(name, monkeypatch):
    monkeypatch.chdir(ROOT)
    public, parser, names = getattr(ecgedge, name), doctest.DocTestParser(), {}
    parameters = [] if name.endswith("Error") else inspect.signature(public).parameters
    assert [
        each for each in parameters if f"{each}: " not in public.__doc__ and each not in ("source", "_blocks")
    ] == []
    exec(doctest.script_from_examples(ecgedge.__doc__), names)
    outcome = doctest.DocTestRunner(verbose=False).run(parser.get_doctest(public.__doc__, names, name, None, 0))
    assert outcome.attempted > 0
    assert outcome.failed == 0


def test_the_readme_shows_what_its_first_command_prints(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    command = shlex.split(blocks(PAGES[0], "sh")[0].splitlines()[0], comments=True)
    printed = [line.rstrip() for line in cli(*command[command.index("ecgedge") + 1 :]).out.splitlines()]
    assert set(blocks(PAGES[0], "text")[0].splitlines()) <= set(printed)


@pytest.mark.parametrize("page", [*PAGES, *sorted((ROOT / "export").glob("*.md"))], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.+)", target.read_text(encoding="utf-8"), re.MULTILINE) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles], name
