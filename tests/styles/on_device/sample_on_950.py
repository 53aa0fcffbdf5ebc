"""Runs under `opgen run --soc ascend950 --profile`, in the sample's project."""

import json
import os
from pathlib import Path
from types import SimpleNamespace

import pytest
import styled_ops as ops
import torch
import torch_npu  # noqa: F401
from support import float8

from opgen.chips import DAV_3510
from opgen.project.compile import plan_project
from opgen.project.project import current_project
from opgen.verify.suite import device_soc, run_cases

torch.set_num_threads(1)
PLANNED = {entry.operator.name: entry for entry in plan_project(current_project(), [DAV_3510])}
SMALLEST = 2.0**-149


def launched(function, *arguments, **options):
    """The result, and the profile of the one launch that made it."""
    arguments = [a.npu() if isinstance(a, torch.Tensor) else a for a in arguments]
    records = Path(os.environ["OPGEN_SIM_PROFILE"])
    torch.npu.synchronize()
    start = records.stat().st_size
    result = function(*arguments, **options).cpu()
    (record,) = map(json.loads, records.read_bytes()[start:].splitlines())
    return result, SimpleNamespace(**record)


@pytest.mark.parametrize("name", PLANNED)
def test_matches_pytorch(name):
    outcome = run_cases(PLANNED[name], "styled_ops", device_soc())
    assert outcome.failures == []
    assert outcome.passed > outcome.raised + outcome.unanswered


def test_a_crowded_formula_is_split_over_loops():
    (path,) = PLANNED["crowded"].kernels[0].instances[0].routine.paths
    assert len(path.stages) > 1
    assert {value.kind.name for value in path.homes} == {"FLOAT", "MASK"}


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_a_loop_converts_halves_itself(dtype):
    """So UB holds the two queues alone, with two buffers each."""
    _, launch = launched(ops.tiled, torch.ones(1_100_000, dtype=dtype))
    assert launch.ub_bytes == 2 * 2 * 4096 * dtype.itemsize


def test_tiles_fill_the_950s_own_budget():
    _, launch = launched(ops.alone, torch.ones(3_200_000))
    assert 0.99 * 248 * 1024 < launch.ub_bytes <= 248 * 1024


def test_division_is_exact_and_subnormals_are_kept():
    x = torch.tensor([float(n * n) for n in range(1, 3000)] + [2 * SMALLEST, 2.0**-128, 2.0**126])
    assert torch.equal(launched(ops.rsqrt, x)[0], 1 / x.sqrt())


def test_the_largest_subnormal_has_a_logarithm():
    x = torch.tensor([2.0**-126 - SMALLEST, SMALLEST, 2.0**-126])
    torch.testing.assert_close(launched(ops.log, x)[0], x.log(), rtol=2e-7, atol=0)


def test_threads_keep_subnormals():
    assert launched(ops.sqrt, torch.tensor([2 * SMALLEST, 2.0**-128]))[0].tolist() == [2.0**-74, 2.0**-64]
    x, y = torch.tensor([0.0, 0.0, -100.0, -103.0]), torch.tensor([2.0**127, 2.0**-127, 1.0, SMALLEST])
    torch.testing.assert_close(launched(ops.ratio, x, y)[0], x.exp() / y, rtol=1e-6, atol=SMALLEST)


def test_only_a_tile_with_a_rare_lane_is_done_again():
    cycles = []
    for last in (1.0, float("inf")):
        x = torch.cat([torch.ones(999), torch.tensor([last])]).half()
        result, launch = launched(ops.add, x, x, alpha=2)
        assert torch.equal(result, 3 * x)
        cycles.append(launch.vector_cycles)
    assert 2 * cycles[0] < cycles[1]


def test_threads_leave_the_data_cache_its_full_size():
    _, launch = launched(ops.sqrt, torch.ones(100_000))
    assert 0 < launch.ub_bytes <= (256 - 8 - 128) * 1024


@pytest.mark.parametrize(
    ("n", "m", "batch"), [(700, 300, None), (129, 1031, [3]), (5, 7, [40, 30]), (3, 2, [9999])]
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.int8])
def test_cores_share_a_diagonal_wherever_their_zeros_end(n, m, batch, dtype):
    result, launch = launched(ops.eye, n, m, batch, dtype=dtype, device="npu")
    assert torch.equal(result, torch.eye(n, m, dtype=dtype).expand(*batch or [], n, m))
    assert launch.blocks > 1


def test_a_large_eye_costs_little_more_than_its_zeros():
    _, launch = launched(ops.eye, 8192, device="npu")
    _, zeros = launched(ops.blank, 8192, device="npu")
    assert launch.gm_write_bytes < 1.01 * zeros.gm_write_bytes
    assert launch.modelled_us < 1.05 * zeros.modelled_us


@pytest.mark.parametrize("cols", [3, 63, 128, 1100])
def test_rows_in_registers_do_not_depend_on_their_batch(cols):
    """By columns, along rows and in pieces."""
    x = torch.randn(700, cols, generator=torch.Generator().manual_seed(cols)).half()
    (together, launch), (alone, _) = (launched(ops.softmax, rows) for rows in (x, x[-1:]))
    assert "general" not in launch.kernel and torch.equal(together[-1:], alone)
    torch.testing.assert_close(together, x.float().softmax(-1).half())


def test_the_chips_cast_gives_pytorchs_float8():
    routine = PLANNED["converts"].kernels[0].specialisations[0].routine
    steps = {step.op.name for loop in routine.paths[0].stages for step in loop.body}
    assert {"TO_FLOAT8", "FROM_FLOAT8"} <= steps
    float8.assert_converts_exactly(ops.converts)
