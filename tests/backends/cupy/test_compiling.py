"""The kernels compile with NVRTC for old and new cards, and spill no register."""

import io
import re
from collections import defaultdict
from functools import cache
from itertools import product

import pytest

from gpuclust.backends.cupy.backend import CupyBackend
from gpuclust.backends.cupy.costs import SMALL_TILE, TILE
from gpuclust.backends.cupy.launch import CODE_TYPES, KERNELS, source, template
from tests.backends.cupy.exercises import results_of
from tests.simulator import simulated_gpu

ARCHITECTURES = pytest.mark.parametrize("architecture", ["sm_75", "sm_80", "sm_90"])
BOTH = (False, True)
COST_INSTANCES = list(product(CODE_TYPES.values(), (SMALL_TILE, TILE), BOTH, BOTH))

# A pass's time depends on how many blocks fit. kernel: file, template arguments, most registers
INSTANCES = {
    "all_costs": ("costs.cu", COST_INSTANCES, 128),
    "nearest": ("costs.cu", COST_INSTANCES, 128),
    "move_rows": ("tally.cu", list(product(CODE_TYPES.values(), BOTH, BOTH)), 80),
    "sum_pieces": ("kernel_sums.cu", [(head,) for head in range(4)], 128),
}


@cache
def exercised():
    """For each source text, the kernels of it that the exercises use."""
    names = defaultdict(set)
    with simulated_gpu() as device, pytest.MonkeyPatch.context() as patch:
        import cupy

        def record(*, code, name_expressions, module=cupy.RawModule, **options):
            names[code].update(name_expressions)
            return module(code=code, name_expressions=name_expressions, **options)

        patch.setattr(cupy, "RawModule", record)
        results_of(CupyBackend())
    return names, set(device.launches)


def registers_used(code, names, architecture):
    """From what ptxas says of each kernel, with CuPy's own options."""
    core = pytest.importorskip("cuda.core", reason="NVRTC is reached through cuda-core, which is absent")
    log = io.StringIO()
    options = core.ProgramOptions(arch=architecture, std="c++17", ftz=True, ptxas_options="-v", no_cache=True)
    core.Program(code, "c++", options).compile("cubin", name_expressions=sorted(names), logs=log)
    assert "warning" not in log.getvalue(), log.getvalue()
    reports = re.findall(r"entry function '.*?Used \d+ registers[^\n]*", log.getvalue(), re.DOTALL)
    assert len(reports) >= len(names)
    for report in reports:
        assert " 0 bytes stack frame, 0 bytes spill stores, 0 bytes spill loads" in report, report
        assert "smem" not in report  # all of it is dynamic, and the launchers keep it within 48 KiB
    return [int(re.search(r"Used (\d+) registers", report)[1]) for report in reports]


@ARCHITECTURES
def test_nothing_spills(architecture):
    for code, names in exercised()[0].items():
        registers_used(code, names, architecture)


@ARCHITECTURES
@pytest.mark.parametrize("kernel", INSTANCES)
def test_every_instance_of_a_hot_kernel_fits_its_registers(kernel, architecture):
    file, instances, most = INSTANCES[kernel]
    names = [template(kernel, *instance) for instance in instances]
    assert max(registers_used(source(file), names, architecture)) <= most


def test_the_exercises_leave_no_kernel_out():
    text = "".join(path.read_text() for path in KERNELS.glob("*.cu"))
    assert set(re.findall(r"__global__ void(?: __launch_bounds__\(.*\))?\s+(\w+)\(", text)) <= exercised()[1]
