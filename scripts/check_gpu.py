"""Check gpuclust on this machine's GPU: the timings, the `gpu` tests and compute-sanitizer.

Runs from a clone without installing it, uses no network, and stops within 8 minutes. The exit code is 0 if
every check ran and passed, 1 if not, and 2 without a GPU. A missed speed target is only reported.
"""

import argparse
import importlib.util
import json
import os
import platform
import shutil
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from xml.etree import ElementTree

ROOT = Path(__file__).resolve().parents[1]
TOTAL_SECONDS, CHECKS_SHARE = 460, 0.5
SANITIZER_TOOLS = ("memcheck", "racecheck", "initcheck", "synccheck")


def run(command, deadline):
    """Run a command in the clone. The result has its status, its seconds and the end of its output."""
    start = time.monotonic()
    with tempfile.TemporaryFile("w+", errors="replace") as output:
        try:
            code = subprocess.call(command, cwd=ROOT, stdout=output, stderr=output, timeout=deadline - start)
            status = "failed" if code else "passed"
        except subprocess.TimeoutExpired:
            status = "timed out"
        output.seek(0)
        return {
            "status": status,
            "step_seconds": round(time.monotonic() - start, 1),
            "output": output.read()[-6000:],
        }


def run_timing(name, most_rows, deadline):
    """Each in a process of its own, so that one that fails or fills the card spoils no other."""
    result = run([sys.executable, "-m", "scripts.benchmarks.gpu", name, str(most_rows)], deadline)
    if result["status"] == "passed":
        result |= json.loads(result.pop("output").splitlines()[-1])
    return result


def run_tests(expression, deadline):
    with tempfile.TemporaryDirectory() as folder:
        junit = Path(folder) / "tests.xml"
        options = ["-q", "--tb=short", "-p", "no:cacheprovider"]
        if importlib.util.find_spec("xdist"):  # most of the time goes to compiling, on one core each
            options += ["-p", "xdist", "--numprocesses", "logical", "--maxprocesses", "12"]
        result = run(
            [sys.executable, "-m", "pytest", *options, "-m", "gpu", "-k", expression, f"--junitxml={junit}"],
            deadline,
        )
        if junit.exists():
            counts = ElementTree.parse(junit).find("testsuite").attrib
            result |= {name: int(counts[name]) for name in ("tests", "failures", "errors", "skipped")}
            if result["tests"] == result["skipped"]:
                result["status"] = "failed"
    return result


def run_sanitizer(tool, deadline):
    toolkit = Path(os.environ.get("CUDA_PATH", "/usr/local/cuda")) / "bin"
    program = shutil.which("compute-sanitizer") or shutil.which("compute-sanitizer", path=toolkit)
    if program is None:
        return {"status": "not run", "output": "compute-sanitizer, from the CUDA toolkit, is not on the PATH"}
    exercise = [sys.executable, "-m", "tests.backends.cupy.exercises"]
    options = ["--tool", tool, "--error-exitcode", "1", "--report-api-errors", "no"]  # CuPy raises those
    return run([program, *options, *exercise], deadline)


def run_checks(start, options):
    """Yield each check's name and result. The timings come last, and have the card to themselves."""
    from scripts.benchmarks.gpu import TIMINGS

    with ThreadPoolExecutor() as pool:
        deadline = start + CHECKS_SHARE * options.seconds
        futures = {"tests": pool.submit(run_tests, options.k, deadline)}
        futures |= {tool: pool.submit(run_sanitizer, tool, deadline) for tool in SANITIZER_TOOLS}
        for name, future in futures.items():
            yield name, future.result()
    for name in TIMINGS:
        yield name, run_timing(name, options.most_rows, start + options.seconds)


def main(arguments=None):
    start = time.monotonic()
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "-o", "--output", type=Path, default=Path("results/gpu.json"), help="default: %(default)s"
    )
    parser.add_argument("--most-rows", type=int, default=10**9, help="shrink the timings to this many rows")
    parser.add_argument("--seconds", type=float, default=TOTAL_SECONDS, help="default: %(default)s")
    parser.add_argument("-k", default="", help="run only the tests that match this, as in pytest")
    options = parser.parse_args(arguments)
    output = options.output

    import gpuclust
    from gpuclust.backends.cupy.probe import describe_device, unavailable_reason

    if reason := unavailable_reason():
        print(f"Nothing was checked: {reason}", file=sys.stderr)
        return 2
    import cupy

    versions = {
        "gpuclust": gpuclust.__version__,
        "python": platform.python_version(),
        "cupy": cupy.__version__,
    }
    checks = {}
    report = {
        "device": describe_device(),
        "driver": cupy.cuda.runtime.driverGetVersion(),
        **versions,
        "checks": checks,
    }
    print(report["device"])
    output.parent.mkdir(parents=True, exist_ok=True)
    for name, result in run_checks(start, options):
        checks[name] = result
        output.write_text(json.dumps(report, indent=2) + "\n")
        print(
            f"{name}: {json.dumps({key: value for key, value in result.items() if key != 'output'})}",
            flush=True,
        )
    print(f"The report is in {output}")
    return int(any(result["status"] != "passed" for result in checks.values()))


if __name__ == "__main__":
    sys.path.insert(0, str(ROOT))
    sys.exit(main())
