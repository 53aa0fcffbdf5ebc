"""What the catalog's generators, row operators and reductions cost, from the profile."""

import pytest
import torch

CORES = 48


def rand(*shape, dtype=torch.bfloat16):
    return torch.randn(shape).to(dtype).npu()


def nbytes(*values):
    tensors = (value for item in values for value in (item if isinstance(item, tuple) else (item,)))
    return sum(value.nbytes for value in tensors if isinstance(value, torch.Tensor))


ROW_CALLS = {
    "softmax": lambda x, w: (x,),
    "log_softmax": lambda x, w: (x,),
    "layer_norm": lambda x, w: (x, w.shape, w, w.clone()),
    "rms_norm": lambda x, w: (x, w.shape, w),
    "add_rms_norm": lambda x, w: (x, x.clone(), w),
    "swiglu": lambda x, w: (x,),
    "geglu": lambda x, w: (x,),
    "dynamic_quant": lambda x, w: (x,),
    "add_rms_norm_quant": lambda x, w: (x, x.clone(), w),
}


@pytest.mark.parametrize("name", ROW_CALLS)
@pytest.mark.parametrize(
    ("rows", "cols", "dtype"),
    [(20000, 6, torch.float32), (2000, 1000, torch.float16), (1056, 8192, torch.bfloat16)],
)
def test_rows_that_fit_are_read_once_in_one_launch(ops, profiled, name, rows, cols, dtype):
    arguments = ROW_CALLS[name](rand(rows, cols, dtype=dtype), rand(cols, dtype=dtype))
    with profiled() as profile:
        results = getattr(ops, name)(*arguments)
    (launch,) = profile.launches
    assert profile.fallbacks == []
    assert launch.gm_read_bytes + launch.gm_write_bytes < 1.05 * nbytes(arguments, results)


@pytest.fixture(scope="module")
def large():
    """64M floats, which with their results outgrow L2."""
    return torch.randn(2**16).repeat(2**10).npu()


def modelled_us(profiled, function, *arguments):
    with profiled() as profile:
        function(*arguments)
    return sum(launch.modelled_us for launch in profile.launches)


NORMS = ["softmax", "log_softmax", "layer_norm", "rms_norm", "add_rms_norm"]
USUAL_LENGTHS = {
    "softmax": 1000,
    "log_softmax": 4096,
    "rms_norm": 128,
    "add_rms_norm": 4096,
    "layer_norm": 8192,
}


@pytest.mark.parametrize("name", NORMS)
@pytest.mark.parametrize("cols", [128, 1000, 1024, 4096, 8192])
def test_norms_and_softmax_keep_up_with_memory(ops, profiled, large, exhaustive, name, cols):
    if not exhaustive and cols != USUAL_LENGTHS[name]:
        pytest.skip("needs --exhaustive")
    x = large[: len(large) // cols * cols].view(-1, cols)
    arguments = ROW_CALLS[name](x, rand(cols, dtype=torch.float32))
    # It reads and writes as many bytes, with one instruction in between.
    same_bytes = torch.cat(arguments[:2]) if name == "add_rms_norm" else x
    copy = modelled_us(profiled, ops.neg, same_bytes)
    assert modelled_us(profiled, getattr(ops, name), *arguments) < 1.1 * copy


@pytest.mark.parametrize("name", ["sum", "amax", "var"])
def test_reductions_of_rows_keep_up_with_memory(ops, profiled, large, name):
    with profiled() as profile:
        getattr(ops, name)(large.view(8192, 8192), 1)
    (launch,) = profile.launches
    assert launch.modelled_us < 1.1 * launch.roofline["memory_us"]


def test_only_large_inputs_that_are_read_once_bypass_l2(ops, profiled, large):
    x, weight = large[: 2**24].view(-1, 1024), rand(1024, dtype=torch.float32)
    with profiled() as profile:
        ops.rms_norm(x, [1024], weight)
        ops.rms_norm(x[:1000], [1024], weight)
        ops.softmax(x.view(128, -1))
    assert [launch.l2["bypass_bytes"] for launch in profile.launches] == [x.nbytes, 0, 0]


def test_a_small_layer_norm_starts_quickly(ops, profiled):
    x, weight = rand(1, 1024, dtype=torch.float32), rand(1024, dtype=torch.float32)
    with profiled() as profile:
        ops.layer_norm(x, [1024], weight, weight.clone())
    (launch,) = profile.launches
    assert (launch.blocks, launch.argument_bytes <= 192, launch.modelled_us < 3) == (1, True, True)


@pytest.mark.parametrize("cols", [5, 100, 128, 1000, 5000])
@pytest.mark.parametrize("name", ["softmax", "layer_norm", "rms_norm"])
def test_a_rows_result_does_not_depend_on_its_batch(ops, name, cols):
    x, weight = rand(200_000 // cols, cols, dtype=torch.float32), rand(cols, dtype=torch.float32)
    together, alone = (getattr(ops, name)(*ROW_CALLS[name](rows, weight)) for rows in (x, x[-1:]))
    assert torch.equal(together[-1:].cpu(), alone.cpu())


@pytest.mark.parametrize("cols", [500, 8192])
def test_layer_norm_keeps_its_digits_when_a_row_begins_far_from_its_mean(ops, cols):
    x = torch.randn(4, cols, generator=torch.Generator().manual_seed(0)) + 1e4
    x[0, 0], x[1, :8], x[2, :64] = 1e7, 1e7, -1e7
    expected = torch.nn.functional.layer_norm(x.double(), [cols]).float()
    torch.testing.assert_close(ops.layer_norm(x.npu(), [cols]).cpu(), expected, rtol=1e-6, atol=2e-6)


@pytest.mark.parametrize(("cols", "dtype"), [(32768, torch.float32), (65536, torch.bfloat16)])
def test_beyond_l2_a_row_that_fits_only_in_its_own_dtype_is_read_once(ops, profiled, cols, dtype):
    row = torch.randn(cols).to(dtype)
    x = row.repeat(2**27 // row.nbytes, 1).npu()
    with profiled() as profile:
        found = ops.softmax(x)
    assert [launch.gm_read_bytes for launch in profile.launches] == [x.nbytes]
    torch.testing.assert_close(found[-1].cpu(), row.softmax(0))


@pytest.mark.parametrize(
    ("name", "cols"), [("add_rms_norm_quant", 8192), ("add_rms_norm", 12000), ("rms_norm", 20000)]
)
def test_rows_that_barely_fit_beside_a_weight_are_read_once(ops, profiled, name, cols):
    x, weight = rand(4, cols, dtype=torch.float32), rand(cols, dtype=torch.float32)
    arguments = ROW_CALLS[name](x, weight)
    with profiled() as profile:
        getattr(ops, name)(*arguments)
    (launch,) = profile.launches
    assert launch.gm_read_bytes == nbytes(arguments) + (launch.blocks - 1) * weight.nbytes


def test_a_longer_softmax_row_is_read_twice(ops, profiled):
    x = rand(CORES, 151936)
    with profiled() as profile:
        ops.softmax(x)
    assert [launch.gm_read_bytes for launch in profile.launches] == [2 * x.nbytes]


def test_softmax_down_the_columns_needs_no_copy(ops, profiled):
    x = rand(40, 5000)
    with profiled() as profile:
        ops.softmax(x, 0)
    assert ([launch.gm_read_bytes for launch in profile.launches], profile.fallbacks) == ([x.nbytes], [])


def test_embedding_reads_only_the_rows_that_it_picks(ops, profiled):
    table, indices = rand(5000, 1024), torch.randint(5000, (4, 100)).npu()
    with profiled() as profile:
        rows = ops.embedding(table, indices)
    (launch,) = profile.launches
    assert launch.gm_read_bytes < 1.05 * rows.nbytes


@pytest.mark.parametrize("is_neox", [True, False])
@pytest.mark.parametrize("rotated", [128, 64])
def test_rotary_embedding_works_in_place_on_slices_of_qkv(ops, profiled, is_neox, rotated):
    qkv, cache, positions = rand(256, 48 * 128), rand(999, rotated), torch.randint(999, (256,)).npu()
    before = qkv.cpu()
    query, key, _ = qkv.split([32 * 128, 8 * 128, 8 * 128], -1)
    with profiled() as profile:
        ops.rotary_embedding(positions, query, key, 128, cache, is_neox)
    assert (len(profile.launches), profile.fallbacks) == (1 if is_neox else 2, [])
    turned = nbytes(query, key) * rotated // 128
    assert sum(launch.gm_write_bytes for launch in profile.launches) == turned
    assert sum(launch.gm_read_bytes for launch in profile.launches) < 1.1 * turned
    assert torch.equal(qkv.cpu()[:, 40 * 128 :], before[:, 40 * 128 :])


@pytest.mark.parametrize("name", ["sum", "mean", "prod", "amax", "argmin", "any", "var", "logsumexp"])
@pytest.mark.parametrize(("shape", "dim"), [((2**21,), 0), ((2, 1_000_000), 1), ((100_000, 24), 0)])
def test_few_outputs_use_many_cores_in_two_launches(ops, profiled, name, shape, dim):
    x = rand(*shape)
    with profiled() as profile:
        getattr(ops, name)(x, dim)
    first, second = profile.launches
    assert (first.blocks >= CORES / 4, first.gm_read_bytes, profile.fallbacks) == (True, x.nbytes, [])
    assert second.gm_read_bytes < x.nbytes / 50


@pytest.mark.parametrize("dims", [[0], [1], [2], [0, 2], [1, 3], [0, 2, 3], [0, 1, 2]])
def test_no_set_of_dimensions_needs_a_copy(ops, profiled, dims):
    x = rand(20, 30, 24, 32)
    with profiled() as profile:
        ops.sum(x, dims)
    assert (profile.launches[0].gm_read_bytes, profile.fallbacks) == (x.nbytes, [])


def test_generators_use_all_cores_and_read_nothing(ops, profiled):
    with profiled() as profile:
        made = [
            ops.arange(10**6 + 1),
            ops.linspace(0, 1, 10**6),
            ops.eye(701, 999),
            ops.full([999, 999], 2.5),
        ]
    found = [(launch.blocks, launch.gm_read_bytes, launch.gm_write_bytes) for launch in profile.launches]
    assert found == [(CORES, 0, tensor.nbytes) for tensor in made]


def test_arange_counts_past_int32(ops, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    count = 2**32 + 5
    made = ops.arange(3, count + 3, dtype=torch.uint8)
    assert made[-300:].tolist() == [(3 + at) % 256 for at in range(count - 300, count)]


def gradients(function, *tensors, profiled):
    leaves = [tensor.requires_grad_() for tensor in tensors]
    result = function(*leaves)
    grad = rand(*result.shape, dtype=result.dtype)
    with profiled() as profile:
        found = torch.autograd.grad(result, leaves, grad)
    return found, grad, profile


def test_a_weights_gradient_is_added_up_in_ub(ops, profiled):
    x, weight = rand(4096, 1024), rand(1024)
    found, grad, profile = gradients(lambda x, w: ops.rms_norm(x, [1024], w), x, weight, profiled=profiled)
    assert (len(profile.launches), profile.fallbacks) == (2, [])
    moved = sum(launch.gm_read_bytes + launch.gm_write_bytes for launch in profile.launches)
    assert moved < 1.05 * nbytes(x, grad, found)


def test_swiglus_gradient_is_one_launch(ops, profiled):
    _, _, profile = gradients(ops.swiglu, rand(300, 512), profiled=profiled)
    assert (len(profile.launches), profile.fallbacks) == (1, [])


def test_pointwise_gradients_are_summed_by_our_kernels_in_float32(ops, profiled):
    x, column = rand(3000, 64), rand(3000, 1)
    (_, of_column), grad, profile = gradients(ops.mul, x, column, profiled=profiled)
    assert profile.fallbacks == []
    expected = (grad.cpu().double() * x.detach().cpu().double()).sum(1, keepdim=True)
    torch.testing.assert_close(of_column.cpu(), expected.bfloat16())


def test_the_backward_operator_still_gives_unsummed_gradients_by_default(ops):
    x, row, grad = rand(5, 8), rand(8), rand(5, 8)
    assert [tuple(g.shape) for g in ops._mul_backward(x, row, grad, [True, True])] == [(5, 8), (5, 8)]
