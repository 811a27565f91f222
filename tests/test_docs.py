import re
import shlex

import pytest
from helpers import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)


@pytest.mark.parametrize("code", [code for page in PAGES for code in blocks(page, "python")], ids=lambda _: "")
def test_python_examples_run(code, monkeypatch, capsys):
    monkeypatch.chdir(ROOT)
    exec(code, {})
    assert "other" in capsys.readouterr().out


def test_the_readme_shows_what_its_first_command_prints(cli, monkeypatch):
    monkeypatch.chdir(ROOT)
    command = shlex.split(blocks(PAGES[0], "sh")[0].splitlines()[0], comments=True)
    printed = [line.rstrip() for line in cli(*command[command.index("ecgedge") + 1 :]).out.splitlines()]
    assert set(blocks(PAGES[0], "text")[0].splitlines()) <= set(printed)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
