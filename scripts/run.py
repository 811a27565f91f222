"""Run a command in this checkout's own environment, which is made on first use.

python3 scripts/run.py ecgedge stream examples/synthetic_apple_watch.csv
python3 scripts/run.py pytest
"""

import hashlib
import os
import shutil
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
PYTHON = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin") / "python"
# Only what a command needs is installed: streaming does not wait for torch.
NEEDED_BY = {
    "test": ("pytest", "ruff", "mypy", "lint-imports"),
    "study": ("compare", "tune"),
    "train": ("train", "prune", "quantize", "explain", "torch", "cuda"),
    "batch": ("batch",),
    "firmware": ("cortex-m4", "cortex-m55"),
}
EXTRAS = {word: extra for extra, words in NEEDED_BY.items() for word in words}


def install(extra: str) -> None:
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT)).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing ecgedge into {ENVIRONMENT} (once)", file=sys.stderr)
    if not any(ENVIRONMENT.glob("installed-*")):
        venv.create(ENVIRONMENT, with_pip=True)
    target = f".[{extra}]" if extra else "."
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
    if status := subprocess.call(pip, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(status)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
    if sys.version_info < (3, 11):  # noqa: UP036
        sys.exit("ecgedge needs Python 3.11 or later.")
    if not arguments:
        sys.exit(__doc__)
    install(next((EXTRAS[word] for word in arguments if word in EXTRAS), ""))
    program = shutil.which(arguments[0], path=PYTHON.parent)
    command = [program, *arguments[1:]] if program else [str(PYTHON), "-m", *arguments]
    if os.name == "posix":
        os.execv(command[0], command)  # so that Ctrl-C reaches the command alone
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
