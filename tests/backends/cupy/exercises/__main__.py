"""Run the exercises for a sanitizer to watch: on the GPU, as compute-sanitizer needs, or on fibers."""

import argparse

from gpuclust.backends.cupy import launch
from gpuclust.backends.cupy.backend import CupyBackend
from tests.backends.cupy.exercises import NAMES, results_of
from tests.simulator.fibers import on_fibers

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("names", nargs="*", default=NAMES)
parser.add_argument("--fibers", action="store_true")
parser.add_argument("--bug", nargs=2, default=("", ""), metavar=("RIGHT", "WRONG"), help="replace CUDA text")
options = parser.parse_args()

source = launch.source
launch.source = lambda file: source(file).replace(*options.bug)
if options.fibers:
    with on_fibers():
        results_of(CupyBackend(), options.names)
else:
    import cupy

    cupy.cuda.set_allocator(None)  # in a pool, an overrun would land in memory that is ours
    results_of(CupyBackend(), options.names)
