"""A plain install, outside the checkout. It downloads packages, so it needs ECGEDGE_TEST_INSTALL=1."""

import os
import subprocess
import venv

import pytest
from helpers import EXAMPLE, ROOT


@pytest.mark.skipif(not os.environ.get("ECGEDGE_TEST_INSTALL"), reason="ECGEDGE_TEST_INSTALL is not set")
def test_the_wheel_streams_exports_and_simulates_without_torch(tmp_path):
    venv.create(tmp_path / "env", with_pip=True)

    def run(program, *arguments):
        command = [tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin") / program, *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    installed = run("python", "-m", "pip", "install", "--no-compile", ROOT)
    assert installed.returncode == 0, installed.stderr
    assert run("python", "-c", "import torch").returncode == 1
    for backend, file_format in (("litert", "tflite"), ("onnx", "onnx")):
        assert "73 bpm" in run("ecgedge", "stream", EXAMPLE, "--backend", backend).stdout
        assert run("ecgedge", "export", "--format", file_format, "--out", file_format).returncode == 0
    assert run("ecgedge", "export", "--format", "c", "--out", "c").returncode == 0
    assert "int8, litert" in run("ecgedge", "bench", "--seconds", "0", "--rate", "128").stdout
    assert '".[firmware]"' in run("ecgedge", "stream", EXAMPLE, "--backend", "cortex-m4").stderr
    assert run("python", "-m", "pip", "install", "--no-compile", f"{ROOT}[firmware]").returncode == 0
    assert "73 bpm" in run("ecgedge", "stream", EXAMPLE, "--backend", "cortex-m4").stdout
    training = run("ecgedge", "train", ROOT / "export" / "ecgedge.toml", "--data", ".", "--out", "bundle")
    assert (training.returncode, '".[train]"' in training.stderr) == (2, True)
