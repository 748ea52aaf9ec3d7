"""Every instance of every kernel compiles with NVRTC, and fits the registers that docs/gpu.md states."""

import io
import re
from itertools import product

import pytest

from gpuclust.backends.cupy.costs import SMALL_TILE, TILE
from gpuclust.backends.cupy.launch import CODE_TYPES, KERNELS, source, template

BOTH = (False, True)
COST_INSTANCES = list(product(CODE_TYPES.values(), (SMALL_TILE, TILE), BOTH, BOTH))

# kernel: file, template arguments, most registers
INSTANCES = {
    "count_threads": ("probe.cu", [], 32),
    "write_global_lines": ("costs.cu", [], 32),
    "all_costs": ("costs.cu", COST_INSTANCES, 128),
    "nearest": ("costs.cu", COST_INSTANCES, 128),
    "move_rows": ("tally.cu", list(product(CODE_TYPES.values(), BOTH, BOTH)), 80),
    "add_segments": ("segments.cu", [], 64),
    "sum_costs": ("tally.cu", [], 64),
    "sum_pieces": ("kernel_sums.cu", [(head,) for head in range(4)], 128),
    "join_pieces": ("kernel_sums.cu", [], 64),
}


def compiler_report(kernel, architecture):
    """What ptxas says of each instance, with CuPy's own options."""
    core = pytest.importorskip("cuda.core", reason="NVRTC is reached through cuda-core, which is absent")
    pathfinder = pytest.importorskip("cuda.pathfinder")
    try:
        pathfinder.load_nvidia_dynamic_lib("nvrtc")
    except pathfinder.DynamicLibNotFoundError:
        pytest.skip("NVRTC is absent")
    file, instances, _ = INSTANCES[kernel]
    names = [template(kernel, *instance) for instance in instances] or [kernel]
    log = io.StringIO()
    options = core.ProgramOptions(arch=architecture, std="c++17", ftz=True, ptxas_options="-v", no_cache=True)
    core.Program(source(file), "c++", options).compile("cubin", name_expressions=names, logs=log)
    assert "warning" not in log.getvalue()
    reports = re.findall(
        rf"entry function '_Z\d+{kernel}.*?Used \d+ registers[^\n]*", log.getvalue(), re.DOTALL
    )
    assert len(reports) == len(names)
    return reports


@pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
@pytest.mark.parametrize("kernel", INSTANCES)
def test_nothing_spills(kernel, architecture):
    for report in compiler_report(kernel, architecture):
        assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report
        assert int(re.search(r"Used (\d+) registers", report)[1]) <= INSTANCES[kernel][2]
        assert "smem" not in report  # all of it is dynamic, and the launchers keep it within 48 KiB


def test_no_kernel_is_left_out():
    text = "".join(path.read_text() for path in KERNELS.glob("*.cu"))
    assert set(re.findall(r"__global__ void(?: __launch_bounds__\(.*\))?\s+(\w+)\(", text)) == set(INSTANCES)
