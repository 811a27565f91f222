"""A plain install, outside the checkout. It downloads packages, so it needs ECGEDGE_TEST_INSTALL=1."""

import os
import shutil
import subprocess
import sys
import venv

import pytest
from helpers import EXAMPLE, ROOT


@pytest.mark.skipif(not os.environ.get("ECGEDGE_TEST_INSTALL"), reason="ECGEDGE_TEST_INSTALL is not set")
def test_a_wheel_and_a_git_url_stream_and_export_without_torch(tmp_path):
    venv.create(tmp_path / "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")

    def run(program, *arguments):
        return subprocess.run([programs / program, *arguments], cwd=tmp_path, capture_output=True, text=True)

    def pip(*arguments):
        subprocess.run([sys.executable, "-m", "pip", "--python", programs / "python", *arguments], check=True)

    def streams_and_exports(folder):
        assert run("python", "-c", "import torch").returncode == 1
        assert "73 bpm" in run("ecgedge", "stream", EXAMPLE).stdout
        for file_format in ("tflite", "onnx", "c"):
            assert run("ecgedge", "export", "--format", file_format, "--out", f"{folder}/{file_format}").returncode == 0
        assert run("ecgedge", "report", EXAMPLE, "--out", f"{folder}/report.html").returncode == 0

    pip("wheel", "--no-deps", "--wheel-dir", tmp_path, ROOT)
    (wheel,) = tmp_path.glob("*.whl")
    pip("install", "--no-compile", wheel)
    streams_and_exports("from_wheel")
    assert next((tmp_path / "env").rglob("ecgedge/py.typed"), None)
    assert "73 bpm" in run("ecgedge", "stream", EXAMPLE, "--backend", "onnx").stdout
    assert "int8, litert" in run("ecgedge", "bench", "--seconds", "0", "--rate", "128").stdout
    for extra, arguments in {
        "firmware": ("stream", EXAMPLE, "--backend", "cortex-m4"),
        "train": ("train", ROOT / "export" / "ecgedge.toml", "--data", ".", "--out", "bundle"),
        "study": ("compare", "lvh", "--data", "."),
        "batch": ("batch", ".", "--out", "results"),
    }.items():
        outcome = run("ecgedge", *arguments)
        assert outcome.returncode == 2, outcome.stderr
        assert f"[{extra}] @ file:" in outcome.stderr, outcome.stderr

    # A repository of its own, so that this also works where the checkout is not one.
    repository = shutil.copytree(ROOT, tmp_path / "repository", ignore=shutil.ignore_patterns(".*", "__pycache__"))
    shutil.copy(ROOT / ".gitignore", repository)
    for command in ("init", "add --all", "-c user.name=test -c user.email=test@example.org commit --message test"):
        subprocess.run(["git", *command.split()], cwd=repository, check=True, capture_output=True)
    pip("uninstall", "--yes", "ecgedge")
    pip("install", "--no-compile", f"git+{repository.as_uri()}")
    streams_and_exports("from_git")
    advice = run("ecgedge", "stream", EXAMPLE, "--backend", "cortex-m4").stderr
    pip("install", "--no-compile", advice.split('"')[1])
    assert "73 bpm" in run("ecgedge", "stream", EXAMPLE, "--backend", "cortex-m4").stdout
