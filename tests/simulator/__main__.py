"""Run a script or a module on the simulated GPU. The Python processes that it starts get one too."""

import argparse
import os
import runpy
import sys
from pathlib import Path

from tests.simulator import counts, environment, switch_on


def main():
    parser = argparse.ArgumentParser("python -m tests.simulator", description=__doc__, allow_abbrev=False)
    parser.add_argument("--memory", type=int, default=2**33, help="bytes on each device")
    parser.add_argument("--devices", type=int, default=2, help="how many devices there are")
    parser.add_argument("--counts", action="store_true", help="print the counts at the end")
    parser.add_argument("-m", dest="is_module", action="store_true", help="TARGET is a module")
    parser.add_argument("target")
    parser.add_argument("arguments", nargs=argparse.REMAINDER)
    options = parser.parse_args()

    hardware = {"memory": options.memory, "n_devices": options.devices}
    os.environ.update(environment(**hardware))
    switch_on(**hardware)

    sys.argv = [options.target, *options.arguments]
    try:
        if options.is_module:
            runpy.run_module(options.target, run_name="__main__", alter_sys=True)
        else:
            sys.path.insert(0, str(Path(options.target).resolve().parent))
            runpy.run_path(options.target, run_name="__main__")
    finally:
        if options.counts:
            print(counts(), file=sys.stderr)


if __name__ == "__main__":
    main()
