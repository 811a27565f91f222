"""`ecgedge stream` as a person or a program sees it."""

import json
import os
import re
import select
import shlex
import signal
import subprocess
import sys

import numpy as np
import pytest
import typer
from formats import SIGNAL_UV, apple_text, apple_zip
from helpers import EXAMPLE, ecg

import ecgedge
from ecgedge.cli import app

COMMAND = [sys.executable, "-m", "ecgedge", "stream"]
LINES = "".join(f"{value / 1000}\r\n" for value in SIGNAL_UV).encode()
posix = pytest.mark.skipif(os.name != "posix", reason="needs signals and pseudo-terminals")

FIELDS = {
    "start": ["schema", "recording", "device", "rate_hz", "device_verdict", "lead", "start_time"],
    "beat": ["t", "label", "confidence", "rr_ms"],
    "window": ["start", "end", "rhythm", "probabilities", "heart_rate_bpm", "findings"],
    "summary": [
        *("duration_s", "rhythm", "heart_rate_bpm", "beats", "af_burden", "readable_fraction", "findings", "flagged"),
        *(
            "probabilities",
            "reason",
            "min_heart_rate_bpm",
            "max_heart_rate_bpm",
            "ectopic_burden",
            "sdnn_ms",
            "rmssd_ms",
            "intervals",
            "attention",
        ),
    ],
}


def test_the_report(cli):
    outcome = cli("stream", EXAMPLE)
    assert outcome.status == 0, outcome.err
    assert outcome.err == ""
    for words in (
        "Other rhythm: 1 early atrial beat, 1 ventricular beat",
        "RMSSD",
        "cannot rule out",
        "synthetic",
        "73 bpm",
        "1 ventricular (V) at 0:09",
        "1 supraventricular (S) at 0:20",
        "0:00-0:30",
    ):
        assert words in outcome.out
    assert outcome.out.count("not a medical device") == 1


@pytest.mark.parametrize("backend", ["litert", "onnx"])
def test_json_is_the_python_events(cli, backend):
    lines, recording = cli("stream", EXAMPLE, "--json", "--backend", backend).lines, ecgedge.read(EXAMPLE)[0]
    assert {line["type"]: list(line)[1:] for line in lines} == FIELDS
    events = ecgedge.analyze(recording.signal, recording.rate_hz, backend=backend).events
    assert [getattr(ecgedge, line.pop("type").title())(**line) for line in lines[1:]] == events


def test_a_long_recording_and_a_large_export_stay_short(cli, tmp_path):
    np.save(tmp_path / "long.npy", np.concatenate([ecg(600, 128)[0], np.full(128 * 90, np.nan), ecg(600, 128)[0]]))
    out = cli("stream", tmp_path / "long.npy", "--rate", 128, "--unit", "mV").out
    assert "1:30 from 10:00" in out
    assert out.count("\n") < 30
    out = cli("stream", apple_zip(tmp_path, [f"ecg_{day}.csv" for day in range(9)])).out
    assert out.count("Normal") == 9
    assert out.count("not a medical device") == 1


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_files_text_stays_text(cli, tmp_path, flags):
    (tmp_path / "ecg.csv").write_text(apple_text(verdict="[red]:smile:\x1b[2J\x9b\u202e[/b]"), encoding="utf-8")
    out = cli("stream", tmp_path / "ecg.csv", *flags).out
    assert "[red]:smile:" in out
    assert not set("\x1b\x9b\u202e") & set(out)


def test_help_and_streaming_import_no_more_than_they_need():
    def imported(*arguments):
        command = [sys.executable, "-X", "importtime", "-m", "ecgedge", *arguments]
        report = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        return {line.rpartition("|")[2].strip() for line in report.splitlines()}

    assert not imported("--help") & {"numpy", "neurokit2"}
    assert imported("stream", EXAMPLE) & {"torch", "onnxruntime", "neurokit2"} == {"neurokit2"}


def start(*arguments, **streams):
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | streams, bufsize=0)


def read_until(descriptor, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([descriptor], [], [], 120)[0], seen
        received = os.read(descriptor, 65536)
        assert received, seen
        seen += received
    return seen


@pytest.mark.parametrize("decimal", [b".", b","])
def test_a_pipe_gives_the_events_of_the_file(decimal):
    text = b"ecg\n" + LINES.replace(b".", decimal)
    done = subprocess.run([*COMMAND, "-", "--rate", "250", "--json"], input=text, capture_output=True)
    beats_s = [event["t"] for event in map(json.loads, done.stdout.splitlines()) if event["type"] == "beat"]
    assert beats_s == ecgedge.analyze((SIGNAL_UV / 1000).astype(np.float32), 250).beat_times.tolist()


@posix
@pytest.mark.parametrize(
    ("flags", "event", "summary"), [(["--json"], b'"window"', b'"summary"'), ([], b"window", b"Heart rate")]
)
def test_events_come_while_the_pipe_is_open_and_ctrl_c_gives_the_summary(flags, event, summary):
    with start("-", "--rate", 250, *flags) as process:
        process.stdin.write(LINES[: len(LINES) // 2])
        read_until(process.stdout.fileno(), event)
        process.send_signal(signal.SIGINT)
        assert summary in process.stdout.read()
        assert process.wait() == 0
        assert process.stderr.read() == b""


def test_a_closed_pipe_ends_quietly():
    with start(EXAMPLE, "--json") as process:
        process.stdout.close()
        assert process.stderr.read() == b""
        assert process.wait() == 0


@posix
def test_a_serial_device_on_a_terminal_shows_a_trace():
    import tty

    (screen, terminal), (sender, port) = os.openpty(), os.openpty()
    tty.setraw(port)
    environment = os.environ | {"TERM": "xterm", "PYTHONUTF8": "1"}
    with start(os.ttyname(port), "--rate", 250, stdout=terminal, env=environment) as process:
        seen = read_until(screen, b"Waiting")
        lines = iter(LINES.splitlines(keepends=True) * 20)
        while b"Normal" not in seen:
            os.write(sender, b"".join(next(lines) for _ in range(100)))
            seen += os.read(screen, 65536) if select.select([screen], [], [], 0.02)[0] else b""
        process.send_signal(signal.SIGINT)
        seen += read_until(screen, b"medical device")
    assert process.returncode == 0
    for words in ("72 bpm", "N\x1b", "\u2800", "Heart rate"):
        assert words.encode() in seen


def test_realtime_waits_for_each_sample(cli, monkeypatch):
    now_s = [0.0]
    monkeypatch.setattr("time.monotonic", lambda: now_s[0])
    monkeypatch.setattr("time.sleep", lambda seconds: now_s.__setitem__(0, now_s[0] + seconds))
    assert cli("stream", EXAMPLE, "--realtime", "--json").lines == cli("stream", EXAMPLE, "--json").lines
    assert now_s[0] == pytest.approx(30)


@pytest.mark.parametrize(
    ("text", "flags", "words"),
    [(b"1\n", [], b"--rate"), (b"", ["--rate", "250"], b"No samples"), (b"1\n2 3\n", ["--rate", "250"], b"Line 2")],
)
def test_bad_live_input_is_named(text, flags, words):
    done = subprocess.run([*COMMAND, "-", *flags], input=text, capture_output=True)
    assert done.returncode == 2
    assert words in done.stderr
    assert b"Traceback" not in done.stderr


@posix
@pytest.mark.parametrize("suffix", [".npy", ".csv"])
def test_a_long_file_takes_no_more_memory_than_an_hour(tmp_path, suffix):
    hour_uv = np.rint(1000 * ecg(3600, 128)[0]).astype(np.int16)

    def peak_mb(hours):
        path = tmp_path / f"long{suffix}"
        if suffix == ".npy":
            np.save(path, np.tile(hour_uv.astype(float), hours))
        else:
            path.write_text("".join(f"{value}\n" for value in hour_uv) * hours)
        # Started from a small process: a child's peak begins at the size of its parent.
        measure = "import resource, subprocess, sys; subprocess.check_call(sys.argv[1:]); "
        measure += "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
        command = [sys.executable, "-c", measure, *COMMAND, path, "--rate", "128", "--unit", "uV"]
        return int(subprocess.check_output(command).split()[-1]) / (2**20 if sys.platform == "darwin" else 2**10)

    assert peak_mb(36) < peak_mb(1) + 25


@pytest.mark.parametrize("command", [command.callback.__name__ for command in app.registered_commands])
def test_each_commands_help_has_an_example_that_parses(cli, command):
    example = re.search(r"Example: ecgedge (.*?)\n\n", cli(command, "--help").out, re.DOTALL)[1].replace("-\n  ", "-")
    name, *arguments = shlex.split(example)
    assert typer.main.get_command(app).commands[name].make_context(name, arguments).info_name == command


def test_the_shell_completes_commands(cli, monkeypatch):
    for name, value in {"_ECGEDGE_COMPLETE": "complete_bash", "COMP_WORDS": "ecgedge rep", "COMP_CWORD": "1"}.items():
        monkeypatch.setenv(name, value)
    assert cli().out.split() == ["report"]
