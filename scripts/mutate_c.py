"""Change each number in the C library by one, and list the changes that the exact test does not notice.

python3 scripts/run.py pytest --version   # installs what this needs; it also needs gcc
.venv/bin/python scripts/mutate_c.py DATA [--only TEXT]

DATA is the folder of ECGEDGE_TEST_DATA. It takes about 20 minutes on two cores. The kernels for Arm's
instructions are not compiled on this computer: tests/firmware_sim/test_kernels.py holds those to TFLite Micro.
"""

import argparse
import re
import signal
import subprocess
import sys
import tempfile
from collections import Counter
from functools import cache
from multiprocessing import Pool
from pathlib import Path
from typing import NamedTuple

TESTS = Path(__file__).parent.parent / "tests"
sys.path[:0] = [str(TESTS), str(TESTS / "firmware_sim")]

from cases import REAL, SYNTHETIC  # noqa: E402
from exact import replies_of  # noqa: E402

from ecgedge.errors import ExportError  # noqa: E402
from firmware_sim.build import BOARD, HOST, Image  # noqa: E402

NUMBER = re.compile(r"(?<![\w.])\d+(?=u?\b)")
IGNORED = re.compile(
    r"/\*.*?\*/|#ifdef ECGEDGE_(DSP|HELIUM)\n.*?#endif|^#if.*?$|\"[^\"\n]*\"", re.DOTALL | re.MULTILINE
)
NOT_MUTATED = re.compile(r"#define (STAGE_|USES_)")  # these take no part in any result
LONGEST_S = 20


class Mutant(NamedTuple):
    file: str
    line: int
    column: int
    text: str  # the line, with the changed number marked


def code_lines(text):
    return IGNORED.sub(lambda found: re.sub(r".", " ", found[0]), text).splitlines()


def mutants(files):
    for file in ("ecgedge.c", "ecgedge_model.h"):
        for number, (line, whole) in enumerate(zip(code_lines(files[file]), files[file].splitlines(), strict=True)):
            if file == "ecgedge.c" or (line.startswith("#define") and not NOT_MUTATED.match(line)):
                for column, found in enumerate(NUMBER.finditer(line)):
                    marked = f"{whole[: found.start()]}<<{found[0]}>>{whole[found.end() :]}"
                    yield Mutant(file, number, column, marked.strip())


def mutated(files, mutant):
    lines = files[mutant.file].splitlines()
    code = code_lines(files[mutant.file])[mutant.line]
    found, line = list(NUMBER.finditer(code))[mutant.column], lines[mutant.line]
    lines[mutant.line] = f"{line[: found.start()]}{int(found[0]) + 1}{line[found.end() :]}"
    return files | {mutant.file: "\n".join(lines) + "\n"}


def compiled(files):
    with tempfile.TemporaryDirectory() as folder:
        for name, text in files.items():
            Path(folder, name).write_text(text)
        command = ["gcc", "-O1", "-w", "-DECGEDGE_TRACE", "-I.", BOARD / "harness.c", BOARD / "host.c", "-o", "image"]
        subprocess.run(command, cwd=folder, check=True, capture_output=True)
        return Image(HOST, Path(folder, "image").read_bytes())


@cache
def cases(data):
    """With a checksum of what the unchanged C gives: a mutant that gives the same needs no comparing."""
    found = [case for make in SYNTHETIC.values() for case in make()]
    found += [case for make in REAL.values() for case in make(data)]
    return [(port, signal_mv, hash(tuple(replies_of(port.image, signal_mv)))) for port, signal_mv in found]


def too_slow(*_):
    raise TimeoutError


def fate(data, mutant):
    signal.signal(signal.SIGALRM, too_slow)
    image_of = cache(lambda port: compiled(mutated(port.files, mutant)))
    try:
        for port, signal_mv, unchanged in cases(data):
            signal.alarm(LONGEST_S)
            if hash(tuple(replies := replies_of(image_of(port), signal_mv))) != unchanged:
                port.compare(signal_mv, replies)
    except subprocess.CalledProcessError:
        return "does not compile"
    except (AssertionError, ExportError, LookupError, ValueError, TimeoutError):
        return "noticed"
    finally:
        signal.alarm(0)
    print(f"Not noticed: {mutant.text}", flush=True)
    return "not noticed"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", default="", help="a regular expression for the lines to change")
    options = parser.parse_args()
    chosen = [each for each in mutants(cases(options.data)[0][0].files) if re.search(options.only, each.text)]
    with Pool() as pool:
        print(Counter(pool.starmap(fate, [(options.data, each) for each in chosen], chunksize=1)))


if __name__ == "__main__":
    main()
