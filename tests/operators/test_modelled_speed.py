"""What makes pointwise kernels quick, as the profile shows it. Modelled times are the same in every run."""

import pytest
import torch

MEGA = 1 << 20


@pytest.fixture
def launch(profiled):
    def run(function, *tensors, **scalars):
        on_device = [tensor.npu() for tensor in tensors]
        with profiled() as profile:
            function(*on_device, **scalars)
        (only,) = profile.launches
        return only

    return run


def test_a_large_input_passes_l2_by_and_a_broadcast_one_does_not(ops, launch):
    x, row = torch.ones(4096, 4096), torch.ones(4096)
    assert launch(ops.add, x, row).l2["bypass_bytes"] == x.nbytes
    assert launch(ops.sqrt, x).l2["bypass_bytes"] == x.nbytes


def test_what_fits_l2_goes_through_it(ops, launch):
    assert launch(ops.sqrt, torch.ones(MEGA)).l2["bypass_bytes"] == 0


@pytest.mark.parametrize("elements", [1024, 100_000, 4 * MEGA])
@pytest.mark.parametrize("name", ["add", "mul", "silu", "addcmul"])
def test_sources_lie_in_different_bank_groups(ops, catalog, launch, name, elements):
    count = sum(argument.is_tensor for argument in catalog.planned[name].operator.arguments)
    found = launch(getattr(ops, name), *[torch.ones(elements)] * count)
    assert found.bank_conflict_cycles <= found.vector_cycles / 4


@pytest.mark.parametrize(("name", "tensors"), [("sqrt", 1), ("gelu", 1), ("add", 2), ("mul", 2)])
def test_a_dense_call_passes_one_cache_line(ops, launch, name, tensors):
    assert launch(getattr(ops, name), *[torch.ones(1024)] * tensors).argument_bytes <= 64


def test_a_path_that_the_host_rules_out_takes_no_ub(ops, launch):
    x = torch.ones(64)
    assert launch(ops.add, x, x).vector_cycles == 1
    large = torch.ones(8 * MEGA)
    assert (
        launch(ops.add, large, large).modelled_us < 0.98 * launch(ops.add, large, large, alpha=3).modelled_us
    )


@pytest.mark.parametrize("name", ["add", "sub", "mul", "maximum", "minimum"])
def test_one_float16_instruction_needs_no_casts_and_gives_the_same_bits(ops, launch, name):
    every = torch.arange(-(2**15), 2**15, dtype=torch.int16).view(torch.float16)
    x, y = every.repeat(8), every.repeat(8)[torch.randperm(2**19, generator=torch.Generator().manual_seed(0))]
    function = getattr(ops, name)
    through_floats = function(x.float().npu(), y.float().npu()).cpu().half()
    torch.testing.assert_close(
        function(x.npu(), y.npu()).cpu(), through_floats, rtol=0, atol=0, equal_nan=True
    )
    assert launch(function, x, y).vector_cycles == x.numel() // 128


def test_a_column_costs_little_more_than_a_number(ops, launch):
    x = torch.ones(2048, 2048)
    assert launch(ops.mul, x, x[:, :1].clone()).modelled_us < 1.15 * launch(ops.mul, x, other=2.0).modelled_us
