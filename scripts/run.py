"""Run a command in this checkout's own environment, which is made on first use.

python3 scripts/run.py ecgedge stream examples/synthetic_apple_watch.csv
python3 scripts/run.py pytest
"""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
ENVIRONMENT = ROOT / ".venv"
VERSION = (ROOT / ".python-version").read_text().strip()  # LiteRT and ONNX Runtime have no builds for a later one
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


def base_python() -> list[str]:
    if sys.version.startswith(f"{VERSION}."):
        return [sys.executable]
    command = ["py", f"-{VERSION}"] if os.name == "nt" else [f"python{VERSION}"]
    if not shutil.which(command[0]):
        sys.exit(f"ecgedge needs Python {VERSION}. Install it; it can stand beside this one.")
    return command


def install(extra: str) -> None:
    stamp = ENVIRONMENT / f"installed-{extra or 'base'}"
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes() + bytes(ROOT) + VERSION.encode()).hexdigest()
    if stamp.exists() and stamp.read_text() == wanted:
        return
    print(f"Installing ecgedge into {ENVIRONMENT} (once)", file=sys.stderr)
    if not (
        any(ENVIRONMENT.glob("installed-*")) and f"version = {VERSION}." in (ENVIRONMENT / "pyvenv.cfg").read_text()
    ):
        subprocess.run([*base_python(), "-m", "venv", "--clear", ENVIRONMENT], cwd=ROOT, check=True)
    target = f".[{extra}]" if extra else "."
    pip = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "--editable", target]
    if status := subprocess.call(pip, cwd=ROOT, stdin=subprocess.DEVNULL, stdout=sys.stderr):
        sys.exit(status)
    stamp.write_text(wanted)


def main(arguments: list[str]) -> int:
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
