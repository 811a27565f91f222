"""`export --format c`: what it writes compiles and runs."""

import json
import re
import shutil
import subprocess

import pytest
from helpers import ecg, gcc

import ecgedge
from ecgedge.bundles.bundle import Bundle
from ecgedge.bundles.layout import SHIPPED
from ecgedge.labels import BEATS
from firmware_sim.build import WARNINGS


@gcc
def test_an_export_builds_with_cmake_and_its_example_reads_an_ecg(cli, tmp_path):
    out = tmp_path / "ecg"
    outcome = cli("export", "--format", "c", "--out", out, "--rate", 250, "--uv-per-count", 0.38, "--prefix", "wrist")
    assert outcome.status == 0, outcome.err
    assert "250 Hz and 0.38" in outcome.out
    assert not [path.name for path in out.glob("*.[ch]") if re.search("(?i)ecgedge_", path.read_text())]
    flags = "-DCMAKE_C_FLAGS=-Wall -Wextra -Werror -DWRIST_PROFILE"
    for command in (
        ["cmake", "-B", "build", flags],
        ["cmake", "--build", "build"],
        ["gcc", *WARNINGS, "-c", "wrist_tflite.c"],
    ):
        subprocess.run(command, cwd=out, check=True, capture_output=True)
    signal, true_s = ecg(30, 250, ectopics={9: "V"})
    counts = "".join(f"{round(value * 1000 / 0.38) + 8_000_000}\n" for value in signal)
    printed = subprocess.run(
        out / "build" / "wrist_example", input=counts, capture_output=True, text=True, check=True
    ).stdout
    assert printed.count(" beat N") == len(true_s) - 1
    assert printed.count(" beat V") == 1
    for words in ("verdict other, 7", "trunk 0", "a signal second"):
        assert words in printed

    (out / "wrist_example.c").write_text("mine now")
    again = cli("export", "--format", "c", "--out", out, "--prefix", "wrist")
    assert again.status == 2, again.err
    assert "was edited" in again.err
    assert (out / "wrist_example.c").read_text() == "mine now"


def test_the_arrays_are_the_tflite_files_and_fit_their_arenas(cli, tmp_path):
    micro = pytest.importorskip("tflite_micro.python.tflite_micro.runtime")
    assert cli("export", "--format", "c", "--out", tmp_path).status == 0
    source, header = ((tmp_path / f"ecgedge_tflite.{suffix}").read_text() for suffix in "ch")
    arrays = dict(re.findall(r"ecgedge_(\w+)_tflite\[\d+\] = \{(.*?)\}", source, re.DOTALL))
    assert list(arrays) == list(Bundle.open().graphs())
    for name, numbers in arrays.items():
        content = bytes(map(int, numbers.split(",")))
        assert content == (SHIPPED / f"{name}.tflite").read_bytes()
        arena_bytes = int(re.search(rf"{name.upper()}_ARENA_BYTES (\d+)", header)[1])
        micro.Interpreter.from_bytes(content, arena_size=arena_bytes).invoke()


@gcc
def test_the_header_has_the_table_of_labels(cli, tmp_path):
    assert cli("export", "--format", "c", "--out", tmp_path).status == 0
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        #include "ecgedge.h"
        static const char *const words[] = ECGEDGE_WORDS_OF_RHYTHMS, *const findings[] = ECGEDGE_WORDS_OF_FINDINGS;
        static const int colours[] = ECGEDGE_COLOURS_OF_BEATS, attention[] = ECGEDGE_ATTENTION_OF_RHYTHMS;
        int main(void) {
            printf("%s\n%s\n#%06x\n%d", words[ECGEDGE_RHYTHM_AF], findings[ECGEDGE_FINDING_LBBB],
                   colours[ECGEDGE_BEAT_V], attention[ECGEDGE_RHYTHM_AF] == ECGEDGE_ATTENTION_MAJOR);
        }
    """)
    subprocess.run(["gcc", *WARNINGS, "main.c", "-o", "main"], cwd=tmp_path, check=True)
    printed = subprocess.run(tmp_path / "main", capture_output=True, text=True, check=True).stdout
    assert printed.splitlines() == ["Atrial fibrillation", "left bundle branch block", BEATS["V"].colour, "1"]


def test_a_labels_text_stays_text(tmp_path):
    bundle = shutil.copytree(SHIPPED, tmp_path / "bundle")
    manifest = json.loads((bundle / "manifest.json").read_text())
    findings = [each for each in manifest["models"]["window"]["findings"] if each["assessed"]]
    names = ['*/ "\\n#error ??/', "größe", "gr_e", "names", "ecgedge"]
    for finding, name in zip(findings, names, strict=False):
        finding["name"] = name
    (bundle / "manifest.json").write_text(json.dumps(manifest))
    assert list(ecgedge.analyze(ecg(12)[0], 512, backend="c", model=bundle).findings)[:5] == names


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["--prefix", "9 lives"], "cannot name C symbols"),
        (["--prefix", ""], "cannot name C symbols"),
        (["--rate", 0], "sampling rate"),
        (["--uv-per-count", 0], "--uv-per-count must be"),
        (["--format", "onnx", "--rate", 250], "for --format c"),
    ],
)
def test_a_mistake_in_an_export_is_named(cli, tmp_path, flags, words):
    outcome = cli("export", "--format", "c", "--out", tmp_path / "out", *flags)
    assert outcome.status == 2, outcome.err
    assert words in outcome.err
    assert list(tmp_path.iterdir()) == []
