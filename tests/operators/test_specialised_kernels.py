"""Which calls take a specialised kernel, and that it gives what PyTorch does."""

import itertools

import pytest
import torch
from support.specs import spec
from torch.nn import functional

HALVES_TOO = [torch.float32, torch.bfloat16]


def rand(*shape, dtype=torch.float32):
    return torch.randn(shape, generator=torch.Generator().manual_seed(sum(shape))).to(dtype)


def is_specialised(launch):
    members = 2 if "_joint_" in launch.kernel else 1  # a joint launch passes the arguments of each
    return "_general_" not in launch.kernel and launch.argument_bytes <= 256 * members


def assert_close(got, expected):
    torch.testing.assert_close(got.cpu(), expected.to(got.dtype), **{} if got.dtype.itemsize == 2 else CLOSE)


CLOSE = {"rtol": 2e-5, "atol": 2e-6}


def test_only_contiguous_tensors_of_one_listed_dtype_take_the_elementwise_kernel(ops, profiled):
    x = rand(8, 64).npu()
    for other, expected in [(x, True), (x[0], False), (x.half(), False), (rand(64, 8).npu().t(), False)]:
        with profiled() as profile:
            result = ops.mul(x, other)
        assert [is_specialised(launch) for launch in profile.launches] == [expected]
        assert torch.equal(result.cpu(), x.cpu() * other.cpu())


ROW_OPS = {
    "softmax": (lambda x, w: (x,), lambda x, w: x.softmax(-1)),
    "rms_norm": (lambda x, w: (x, w.shape, w, 1e-5), lambda x, w: functional.rms_norm(x, w.shape, w, 1e-5)),
    "layer_norm": (lambda x, w: (x, w.shape, w, w), lambda x, w: functional.layer_norm(x, w.shape, w, w)),
}


@pytest.mark.parametrize("dtype", HALVES_TOO)
@pytest.mark.parametrize("name", ROW_OPS)
def test_matrices_and_slices_of_their_rows(ops, profiled, name, dtype):
    arguments, reference = ROW_OPS[name]
    for rows, cols, gap in [
        (1, 70, 0),
        (3000, 9, 0),
        (2111, 130, 5),
        (97, 513, 64),
        (50, 4100, 0),
        (13, 1030, 1),
    ]:
        whole, weight = rand(rows, cols + gap, dtype=dtype), rand(cols, dtype=dtype)
        with profiled() as profile:
            result = getattr(ops, name)(*arguments(whole.npu()[:, gap:], weight.npu()))
        assert [is_specialised(launch) for launch in profile.launches] == [True], (rows, cols)
        assert_close(result, reference(whole[:, gap:].double(), weight.double()))


@pytest.mark.parametrize("dtype", HALVES_TOO)
@pytest.mark.parametrize("name", ROW_OPS)
def test_gradients_of_rows_and_of_their_weights(ops, profiled, name, dtype):
    arguments, reference = ROW_OPS[name]
    for rows, cols in [(2, 70), (3000, 9), (333, 130), (5, 2100)]:
        x, weight, grad = (rand(*shape, dtype=dtype) for shape in ([rows, cols], [cols], [rows + 1, cols]))
        leaves, exact = [t.npu().requires_grad_() for t in (x, weight)], [x.double(), weight.double()]
        result, seed = getattr(ops, name)(*arguments(*leaves)), grad[1:].npu()
        with profiled() as profile:
            result.backward(seed)
        assert is_specialised(profile.launches[0]), (rows, cols)
        reference(*(t.requires_grad_() for t in exact)).backward(grad[1:].double())
        for leaf, expected in ((leaf, t.grad) for leaf, t in zip(leaves, exact, strict=True)):
            if expected is not None:
                error = (leaf.grad.cpu() - expected).abs().max() / expected.abs().max()
                assert error < (1e-2 if dtype.itemsize == 2 else 1e-5), (rows, cols)


def test_quantising_rounds_ties_to_even_and_their_neighbours_to_nearest(ops):
    ties = torch.arange(-127, 127) + 0.5
    near = [torch.nextafter(ties, torch.tensor(end)) for end in (-200.0, 200.0)]
    x = torch.cat([ties, *near, torch.tensor([127.0])]).expand(3, -1).contiguous()
    quantised, scale = ops.dynamic_quant(x.npu())
    assert torch.equal(quantised.cpu(), x.round().to(torch.int8)) and scale.tolist() == [1.0] * 3


def test_a_result_that_is_stored_early_makes_room_for_long_rows(ops, profiled):
    x, residual, weight = (rand(*shape, dtype=torch.bfloat16) for shape in ([99, 8192], [100, 8192], [8192]))
    with profiled() as profile:
        quantised, scale, total = ops.add_rms_norm_quant(x.npu(), residual[1:].npu(), weight.npu())
    assert [is_specialised(launch) for launch in profile.launches] == [True]
    assert torch.equal(total.cpu(), x + residual[1:])
    expected = functional.rms_norm(x.double() + residual[1:], [8192], weight.double(), 1e-6)
    assert (quantised.cpu() - expected / scale.cpu()[:, None]).abs().max() < 0.501


@pytest.mark.parametrize(("rows", "cols"), [(1, 300_007), (5, 70_001)])
def test_long_rows_that_nothing_reduces_are_cut_among_the_cores(ops, profiled, rows, cols):
    x = rand(rows, 2 * cols)
    with profiled() as profile:
        result = ops.swiglu(x.npu())
    assert [(is_specialised(launch), launch.blocks > 2 * rows) for launch in profile.launches] == [
        (True, True)
    ]
    assert_close(result, functional.silu(x[:, :cols].double()) * x[:, cols:])


def test_long_rows_with_a_value_each_are_cut_and_tested_integers_are_read_once(build_package, profiled):
    keys = {"arg_dtypes": {"n": ["int32"]}, "shapes": {"x": ["B", "V"], "n": ["B", "V"], "s": ["B"]}}
    formula = "where(n > 0, x - s[:, None] * n, x)"
    text = spec(
        "lowered(Tensor x, Tensor n, Tensor s) -> Tensor", formula, ["float32"], backward="none", **keys
    )
    lowered = build_package("cut_rows", [text]).ops.lowered
    for rows, cols in [(3, 70_001), (300, 40)]:
        x, n, s = rand(rows, cols), (rand(cols, rows).view(rows, cols) * 2).int(), rand(rows)
        n[0, :2] = torch.tensor([2**31 - 1, -(2**31)])
        with profiled() as profile:
            result = lowered(x.npu(), n.npu(), s.npu())
        (launch,) = profile.launches
        assert is_specialised(launch) and launch.gm_read_bytes < 1.1 * (x.nbytes + n.nbytes)
        assert_close(result, torch.where(n > 0, x - s[:, None] * n, x))


@pytest.fixture(scope="module")
def guessed(build_package):
    turned = "c = cos.unsqueeze(dim)\nreturn x * c + c"
    heads = "F.rms_norm(x[:, :n*D].view(T, n, D), (D,), w, 1e-6)"
    scaled = "h = x * w * s[:, None]\nreturn h - h.amax(-1, keepdim=True)"
    specs = [
        ("turned(Tensor x, Tensor cos, int dim)", turned, {}),
        ("heads(Tensor x, Tensor w, int n)", heads, {"x": ["T", "W"], "w": ["D"]}),
        ("scaled(Tensor x, Tensor w, Tensor s)", scaled, {"x": ["T", "H"], "w": [1, "H"], "s": ["T"]}),
    ]
    texts = [
        spec(
            f"{schema} -> Tensor",
            formula,
            ["float32"],
            backward="none",
            **{"shapes": shapes} if shapes else {},
        )
        for schema, formula, shapes in specs
    ]
    return build_package("guessed", texts).ops


@pytest.mark.parametrize(
    ("batch", "tokens", "heads", "width"), [(1, 1, 8, 64), (3, 37, 5, 24), (9, 3, 2, 130), (1, 2, 300, 16)]
)
def test_rows_of_two_levels_and_inputs_for_each_group_or_row(guessed, profiled, batch, tokens, heads, width):
    x, cos, weight = rand(batch, tokens, heads, width), rand(tokens, width), rand(width)
    by_head, wide = x.transpose(1, 2).contiguous(), rand(tokens, (heads + 2) * width)
    rows, scales = x.view(-1, width), rand(x.numel() // width)
    h = rows * weight * scales[:, None]
    sliced = wide[:, : heads * width].view(tokens, heads, width)
    calls = [
        (guessed.turned, (x, cos, -2), x * cos[:, None] + cos[:, None]),
        (guessed.turned, (by_head, cos, -3), by_head * cos + cos),
        (guessed.heads, (wide, weight, heads), functional.rms_norm(sliced, [width], weight, 1e-6)),
        (guessed.scaled, (rows, weight[None], scales), h - h.amax(-1, keepdim=True)),
    ]
    for at, (op, arguments, expected) in enumerate(calls):
        on_device = [each.npu() if isinstance(each, torch.Tensor) else each for each in arguments]
        with profiled() as profile:
            result = op(*on_device)
        assert [is_specialised(launch) for launch in profile.launches] == [True], at
        assert_close(result, expected)


def _rotated(tensor, rows, head_size):
    cos, sin = rows.double().unsqueeze(-2).chunk(2, -1)
    a, b, rest = (
        tensor.double().unflatten(-1, (-1, head_size)).tensor_split([cos.shape[-1], rows.shape[-1]], -1)
    )
    return torch.cat([a * cos - b * sin, b * cos + a * sin, rest], -1).flatten(-2)


@pytest.mark.parametrize("dtype", HALVES_TOO)
def test_rotary_embedding_in_groups_of_heads(ops, profiled, dtype):
    sizes = itertools.product([1, 7, 300], [(32, 8), (4, 4), (3, 1)], [(128, 128), (80, 36)])
    for turn, (tokens, heads, (head_size, turning)) in enumerate(sizes):
        widths = [count * head_size for count in heads]
        qkv, cache = rand(tokens, sum(widths) + head_size, dtype=dtype), rand(50, turning, dtype=dtype)
        positions = (torch.arange(2 * tokens) * 7 % 100 - 50).to(torch.int32 if turn % 2 else torch.int64)
        on_device = qkv.npu()
        with profiled() as profile:
            query, key, _ = on_device.split([*widths, head_size], -1)
            ops.rotary_embedding(positions.npu()[::2], query, key, head_size, cache.npu())
        slow = [launch.callee for launch in profile.launches if not is_specialised(launch)]
        assert slow == [], (tokens, heads, head_size)
        *turned, value = qkv.split([*widths, head_size], -1)
        expected = [_rotated(part, cache[positions[::2]], head_size) for part in turned]
        assert_close(on_device, torch.cat([*expected, value.double()], -1))


def test_rotary_embedding_on_rows_that_are_not_whole_heads(ops):
    """Some of its launches then take the general kernel."""
    qkv, cache, positions = rand(7, 40 * 80 + 16), rand(50, 36), torch.arange(7) * 7 - 20
    widths, on_device = [32 * 80, 8 * 80, 16], qkv.npu()
    ops.rotary_embedding(positions.npu(), *on_device.split(widths, -1)[:2], 80, cache.npu())
    *turned, value = qkv.split(widths, -1)
    expected = [_rotated(part, cache[positions], 80) for part in turned]
    assert_close(on_device, torch.cat([*expected, value.double()], -1))


@pytest.fixture(scope="module")
def float_only(build_package):
    schema = "(Tensor a, Tensor b, Tensor c) -> Tensor"
    formulas = {"fused": "a * b + c", "summed": "sum(a * b, -1, True) * c", "gated": "(a + c) * sigmoid(b)"}
    texts = [spec(name + schema, formula, ["float32"], backward="none") for name, formula in formulas.items()]
    return build_package("float_only", texts).ops


def test_an_unlisted_integer_tensor_works_where_converting_it_is_right(float_only):
    whole, real = torch.tensor([[100, -7, 3]], dtype=torch.int8), torch.tensor([[1.5, 2.0, -0.25]])
    assert_close(float_only.fused(whole.npu(), real.npu(), whole.npu()), whole * real + whole)
    assert_close(float_only.summed(real.npu(), whole.npu(), whole.npu()), (real * whole).sum() * whole)
    assert_close(float_only.gated(whole.npu(), whole.npu(), real.npu()), (whole + real) * whole.sigmoid())


@pytest.mark.parametrize("name", ["fused", "summed"])
@pytest.mark.parametrize("device", ["npu", "meta"])
def test_a_step_in_unlisted_integers_is_refused_with_the_key_to_add(float_only, name, device):
    whole, real = torch.tensor([[100]], dtype=torch.int8).to(device), torch.ones(1, 1).to(device)
    with pytest.raises(
        RuntimeError, match=r"'a' and 'b' would be in integers.* to 'dtypes', or to 'arg_dtypes'"
    ):
        getattr(float_only, name)(whole, whole, real)
