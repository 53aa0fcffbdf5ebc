"""What the profile shows of the tiling: planned where a spec is silent, and obeyed where it is not."""

import re

import pytest
import torch
from support.specs import errors, spec

from opgen.chips import DAV_2201
from opgen.dtypes import Dtype
from opgen.schedule.planner import dense_tile

UNARY = "(Tensor x) -> Tensor"
CHAIN = "exp(sqrt(abs(log(x * x + 2) - 1) + 3) / 7) * 0.5 + 1"
BRANCHY = "where(x > 0, sqrt(x) * exp(x), log(1 - x) / (x - 2))"


def _largest_tile(compute):
    refusal = errors(spec(f"op{UNARY}", compute, tiling={"tile_elems": 48000}))
    return int(re.search(r"largest tile that fits is (\d+)", refusal)[1])


@pytest.fixture(scope="module")
def tiled(build_package):
    tilings = {
        "planned": {},
        "few_cores": {"max_cores": 5},
        "shares": {"min_elems_per_core": 4096},
        "large_shares": {"min_elems_per_core": 100_000},
        "odd_tile": {"tile_elems": 1000},
        "one_buffer": {"tile_elems": 1024, "buffers": 1},
        "three_buffers": {"tile_elems": 1024, "buffers": 3},
    }
    texts = [
        spec(f"{name}{UNARY}", "x + 1", tiling=tiling, backward="none") for name, tiling in tilings.items()
    ]
    texts.append(spec(f"chain{UNARY}", CHAIN, backward="none"))
    texts.append(spec(f"largest{UNARY}", BRANCHY, tiling={"tile_elems": _largest_tile(BRANCHY)}))
    return build_package("tiled_ops", texts)


@pytest.fixture
def launch(tiled, profiled):
    def run(name, elements, dtype=torch.float32):
        x = torch.ones(elements, dtype=dtype).npu()
        with profiled() as profile:
            getattr(tiled.ops, name)(x)
        (only,) = profile.launches
        assert only.gm_read_bytes == only.gm_write_bytes == x.nbytes
        return only

    return run


@pytest.mark.parametrize("name", ["few_cores", "odd_tile", "one_buffer", "three_buffers", "largest"])
def test_results_are_right_under_any_tiling(tiled, name):
    assert tiled.run_cases(name).failures == []


@pytest.mark.parametrize(
    ("name", "elements", "blocks"),
    [
        ("planned", 1, 1),
        ("planned", 500, 1),
        ("planned", 4_000_000, 48),
        ("shares", 8191, 1),
        ("shares", 8192, 2),
        ("shares", 1_000_000, 48),
        ("few_cores", 1_000_000, 5),
        ("large_shares", 999_999, 9),
    ],
)
def test_cores(launch, name, elements, blocks):
    assert launch(name, elements).blocks == blocks


@pytest.mark.parametrize("dtype", [torch.float32, torch.float16])
@pytest.mark.parametrize(("name", "share"), [("planned", 0.98), ("chain", 0.69)])
def test_tiles_fill_the_safe_budget(launch, name, share, dtype):
    """Where the computing is the bound, each side of the banks keeps to its own thirds of UB."""
    assert share * DAV_2201.ub_budget < launch(name, 16_000_000, dtype).ub_bytes <= DAV_2201.ub_budget


@pytest.mark.parametrize("elements", [2**power for power in range(9, 23)])
def test_no_fixed_tiling_beats_the_planned_one(launch, elements):
    fixed = ["shares", "large_shares", "few_cores", "odd_tile", "three_buffers"]
    best = min(launch(name, elements).modelled_us for name in fixed)
    assert launch("planned", elements).modelled_us <= 1.02 * best


def test_buffers_and_tile_are_obeyed(launch):
    assert launch("one_buffer", 100_000).ub_bytes == 2 * 1024 * 4
    assert launch("three_buffers", 100_000).ub_bytes == 6 * 1024 * 4


def test_the_largest_tile_that_a_refusal_offers_is_the_largest(launch):
    largest = _largest_tile(BRANCHY)
    assert "need" in errors(spec(f"op{UNARY}", BRANCHY, tiling={"tile_elems": largest + 1}))
    used = launch("largest", 2_000_000).ub_bytes
    assert DAV_2201.ub_budget * (1 - 64 / largest) < used <= DAV_2201.ub_budget


def test_a_chain_needs_no_buffer_of_its_own(tiled):
    planned, chain = (tiled.planned[name].kernels[0] for name in ("planned", "chain"))
    assert dense_tile(chain, Dtype.FLOAT32) == dense_tile(planned, Dtype.FLOAT32) == 11776


def test_a_scalar_exponent_takes_the_short_way(ops, profiled):
    x = torch.randn(4096, generator=torch.Generator().manual_seed(0))
    with profiled() as profile:
        squares = ops.pow(x.npu(), 2)
        ops.pow(x.npu(), torch.tensor(2.0).npu())
    assert torch.equal(squares.cpu(), x * x)
    assert profile.launches[0].vector_cycles < profile.launches[1].vector_cycles / 10


def test_a_slow_path_costs_nothing_on_tiles_that_do_not_need_it(ops, profiled):
    cycles = []
    for largest in (3.0, 1e30):
        x = torch.linspace(0, largest, 4000)
        with profiled() as profile:
            got = ops.sin(x.npu())
        torch.testing.assert_close(got.cpu(), x.sin())
        cycles.append(profile.launches[0].vector_cycles)
    assert cycles[0] < cycles[1] / 2
