"""What only a real process shows: imports, signals, pipes and a disk that takes no more."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")

# Stands for work that never returns to Python's signal handler: compiled code, or a swallowed interrupt.
STALL = """
import time
from gpuclust.files import delimited

def stall(file, *arguments):
    file.write(b"half")
    while True:
        try:
            print("writing", flush=True)
            time.sleep(60)
        except {swallowed}:
            pass

delimited.write_text = stall
"""


@pytest.fixture
def start(tmp_path, customers):
    def command(words, first=""):
        # A test run in the background inherits an ignored SIGINT, and perhaps SIGHUP.
        script = "import signal\nsignal.signal(2, signal.default_int_handler)\n"
        script += f"signal.signal(1, signal.SIG_DFL)\n{first}\nfrom gpuclust.cli import main\nmain()"
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen(
            [sys.executable, "-c", script, *words.split()], cwd=tmp_path, text=True, **pipes
        )

    return command


@pytest.fixture
def old_output(tmp_path, customers):
    (tmp_path / "out.csv").write_text("old")
    yield
    assert (tmp_path / "out.csv").read_text() == "old"
    assert {path.name for path in tmp_path.iterdir()} == {"customers.csv", "out.csv"}


def test_help_imports_nothing_heavy():
    command = [sys.executable, "-X", "importtime", "-m", "gpuclust", "cluster", "--help"]
    ran = subprocess.run(command, capture_output=True, text=True, check=True)
    imported = {line.rpartition("|")[2].strip() for line in ran.stderr.splitlines()}
    assert "--ignore" in ran.stdout
    assert "gpuclust.cli" in imported
    assert not imported & {"numpy", "pandas", "pyarrow", "numba", "sklearn", "rich", "matplotlib"}


def test_a_small_file_is_clustered_without_the_libraries_that_it_does_not_need(start):
    start("cluster customers.csv -q").communicate()  # compiles the kernels, if need be
    listing = "import atexit, sys\natexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    imported = set(start("cluster customers.csv -o out.csv", listing).communicate()[1].split())
    assert "pandas" in imported
    assert not imported & {
        "sklearn",
        "scipy.linalg",
        "matplotlib",
        "jinja2",
        "clevercsv",
        "xlsxwriter",
        "dask",
    }


@pytest.mark.parametrize(
    ("sent", "swallowed"),
    [
        (signal.SIGINT, "()"),
        (signal.SIGINT, "BaseException"),
        (signal.SIGTERM, "()"),
        (signal.SIGHUP, "BaseException"),
    ],
)
def test_an_interrupt_stops_the_process_and_leaves_old_output_whole(start, old_output, sent, swallowed):
    with start("cluster customers.csv --k 2 -o out.csv -q", STALL.format(swallowed=swallowed)) as process:
        try:
            assert process.stdout.readline() == "writing\n"
            process.send_signal(sent)
            _, err = process.communicate(timeout=30)
        finally:
            process.kill()
    assert (process.returncode, err) == (128 + sent, "")


def test_a_full_disk_is_one_line_and_leaves_old_output_whole(start, old_output):
    fill_disk = """
import resource
from gpuclust.files import delimited

def write_text(*arguments, write=delimited.write_text):
    resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
    write(*arguments)

delimited.write_text = write_text
"""
    process = start("cluster customers.csv --k 2 -o out.csv -q", fill_disk)
    assert process.communicate() == ("", "error: out.csv: File too large\n")
    assert process.returncode == 1


@pytest.mark.skipif(not Path("/dev/stdout").exists(), reason="no /dev/stdout")
def test_dev_stdout_gets_the_rows_and_nothing_else(start):
    out, _ = start("cluster customers.csv --k 2 -o /dev/stdout").communicate()
    assert len(out.splitlines()) == 301


def test_a_reader_that_leaves_early_causes_no_traceback(start):
    with start("cluster customers.csv --k 2 -o - -q") as process:
        process.stdout.close()
        assert process.stderr.read() == ""
