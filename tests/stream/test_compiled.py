"""The compiled stages: their cache, and the bounds of their arrays. Each test needs a process of its own."""

import os
import shutil
import subprocess
import sys

import pytest
from helpers import ROOT

LEVEL = """
import numpy as np
from ecgedge.stream.signal.level import close_levels
levels = np.zeros(12, np.int64)
close_levels(np.full(12 * 128, 100, np.int16), levels, 11)
print(levels[-1])
"""


def python(script, folder, **variables):
    environment = {name: value for name, value in os.environ.items() if name != "NUMBA_CACHE_DIR"} | variables
    done = subprocess.run([sys.executable, "-c", script], cwd=folder, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


def copy_of_the_package(folder):
    return shutil.copytree(ROOT / "ecgedge", folder / "ecgedge", ignore=shutil.ignore_patterns("__pycache__"))


def test_the_cache_is_used_until_any_stage_is_edited(tmp_path):
    stream = copy_of_the_package(tmp_path) / "stream"
    script = LEVEL + "from ecgedge.stream.compiled import compile_stages\ncompile_stages(lambda: print('compiled'))"
    assert python(script, tmp_path).split() == ["100", "compiled"]
    assert python(script, tmp_path) == "100"
    helpers = stream / "arithmetic.py"
    helpers.write_text(helpers.read_text().replace("    return size\n", "    return size + 1\n"))
    assert python(LEVEL, tmp_path) == "101"


def test_the_stages_run_where_no_cache_can_be_written(tmp_path):
    """A file in the way stops root too, which permissions would not."""
    blocked = copy_of_the_package(tmp_path) / "stream" / "signal" / "__pycache__"
    blocked.touch()
    assert python(LEVEL, tmp_path, HOME=str(blocked), XDG_CACHE_HOME=str(blocked)) == "100"
    assert not list(tmp_path.rglob("*.nbi"))


@pytest.mark.skipif(sys.platform == "win32", reason="needs a limit on the size of files")
def test_the_stages_run_when_the_disk_is_full(tmp_path):
    full = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (0, 0))"
    assert python(full + LEVEL, ROOT, NUMBA_CACHE_DIR=str(tmp_path)) == "100"
    assert not list(tmp_path.rglob("*.nbc"))


def test_no_stage_reads_past_an_array(tmp_path):
    """Numba checks no index unless it is asked to."""
    script = """
import numpy as np, ecgedge
from helpers import streamed, troubled
rng, count = np.random.default_rng(0), 0
wild = [rng.choice([-30, 30, np.nan], 4000), rng.normal(0, 1, 4000), 1.0 * (np.arange(9000) % 19 == 0), np.zeros(4000)]
for rate_hz, signal in [(90, troubled(90)), (1000, troubled(1000)), *((90, each) for each in wild)]:
    for length in (0, 1, 2, rate_hz * 3, int(rate_hz * 8.5), len(signal)):
        count += streamed(signal[:length], rate_hz, [1, 0, 77, 900]) == ecgedge.analyze(signal[:length], rate_hz).events
print(count)
"""
    assert python(script, ROOT / "tests", NUMBA_BOUNDSCHECK="1", NUMBA_CACHE_DIR=str(tmp_path)) == "36"
