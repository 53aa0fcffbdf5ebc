"""The kernels of windows and their gradients against PyTorch, and what they cost."""

import pytest
import torch
import torch.nn.functional as F
from support.specs import render, spec
from support.window_calls import FAMILIES, fault_in, faults_of_random_calls

# With whether each has its gradient. These take the shared kernels alone, and so build quickly.
ALWAYS = {"max2": False, "mean3": True, "adaptive_max1": False, "resized2": True, "conv2": False}
FURTHER = dict.fromkeys(
    ["mean1", "adaptive_mean2", "resized3", "conv1", "argmax2", "adaptive_argmax1", "sampled2"], True
)
STRIDED_CONV = "F.conv2d(x, weight.detach(), None, (2, 3), (1, 2), (2, 1), x.size(1))"


def specs_of(names):
    return [
        spec(
            FAMILIES[name].schema(name),
            FAMILIES[name].text,
            backward="auto" if trains else "none",
            **FAMILIES[name].keys,
        )
        for name, trains in names.items()
    ]


@pytest.fixture(scope="module")
def windows(build_package):
    in_place = spec("smooth(Tensor(a!) x) -> ()", "x.copy_(F.avg_pool1d(x, 3, 1, 1))", ["float32"])
    frozen = spec("frozen(Tensor x, Tensor weight) -> Tensor", STRIDED_CONV, ["float32"])
    return build_package("window_ops", [*specs_of(ALWAYS), in_place, frozen]).ops


@pytest.fixture(scope="module")
def further(build_package, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    return build_package("further_window_ops", specs_of(FURTHER)).ops


def drawn(*shape, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed))


@pytest.mark.parametrize("name", ALWAYS)
def test_random_calls(windows, exhaustive, name):
    assert faults_of_random_calls(getattr(windows, name), name, 200 if exhaustive else 24, ALWAYS[name]) == []


@pytest.mark.parametrize("name", FURTHER)
def test_random_calls_of_the_other_functions(further, name):
    assert faults_of_random_calls(getattr(further, name), name, 48, FURTHER[name]) == []


@pytest.mark.parametrize("channels", [2, 16])
@pytest.mark.parametrize("padding", ["zeros", "reflection"])
def test_a_grid_samples_planes_that_do_not_fit_ub(further, channels, padding):
    given = {
        "x": drawn(2, channels, 190, 180),
        "grid": drawn(2, 9, 7, 2),
        "mode": "bilinear",
        "padding": padding,
    }
    assert fault_in(further.sampled2, "sampled2", given | {"corners": False}, torch.float32, False) == ""


def sliding(shape, kernel, stride, padding, dilation):
    return {
        "x": drawn(*shape),
        "kernel": kernel,
        "stride": stride,
        "padding": padding,
        "dilation": dilation,
        "ceil": True,
    }


def resized(shape, size):
    return {"x": drawn(*shape), "size": size, "factor": None, "mode": "bilinear", "corners": True}


@pytest.mark.parametrize(
    ("name", "arguments"),
    [
        ("adaptive_max1", {"x": drawn(3, 70_001), "size": [3]}),
        ("max2", sliding((2, 5, 9000), [2, 3], [1, 2], [1, 1], [3, 3000])),
        ("max2", sliding((1, 3000, 3), [70, 2], [9, 2**30], [35, 0], [1, 1])),
        ("resized2", resized((1, 2, 2, 1), [3, 5000])),
        ("resized2", resized((1, 1, 3, 40_000), [1, 7])),
        (
            "conv2",
            {
                "x": drawn(2, 3, 12, 40),
                "weight": drawn(6, 1, 9, 19),
                "bias": drawn(6),
                "stride": [1],
                "padding": [4, 9],
                "dilation": [1],
            },
        ),
    ],
    ids=["wide", "dilated", "tall", "from one pixel", "sparse", "large filter"],
)
def test_windows_that_no_tile_holds(windows, name, arguments):
    assert fault_in(getattr(windows, name), name, arguments, torch.float32, ALWAYS[name]) == ""


def test_strided_tensors_and_a_broadcast_input(windows):
    x, grad = drawn(2, 9, 7, 3), drawn(2, 3, 12, 4, seed=1).mT

    def outcome(resize, device):
        leaf = x.to(device, copy=True).requires_grad_()
        result = resize(leaf.permute(0, 3, 1, 2)[:1].expand(2, -1, -1, -1), [4, 12], None, "bilinear", False)
        return result.cpu(), torch.autograd.grad(result, leaf, grad.to(device))[0].cpu()

    torch.testing.assert_close(outcome(windows.resized2, "npu"), outcome(F.interpolate, "cpu"))


def test_a_result_may_replace_its_own_input(windows):
    x = drawn(3, 20_000)
    windows.smooth(ours := x.npu())
    torch.testing.assert_close(ours.cpu(), F.avg_pool1d(x, 3, 1, 1))


def test_the_gradient_of_a_strided_convolution_with_two_filters_for_a_channel(windows):
    x, weight = drawn(2, 3, 21, 40).requires_grad_(), drawn(6, 1, 3, 4, seed=1)
    ours, expected = x.detach().npu().requires_grad_(), eval(STRIDED_CONV)
    grad = drawn(*expected.shape, seed=2)
    (found,) = torch.autograd.grad(windows.frozen(ours, weight.npu()), ours, grad.npu())
    torch.testing.assert_close(found.cpu(), torch.autograd.grad(expected, x, grad)[0])


def test_a_large_call_is_one_launch_that_reads_only_the_rows_with_taps(windows, profiled):
    x = drawn(2, 8, 256, 512).npu()
    with profiled() as profile:
        windows.resized2(x, [16, 128], None, "bilinear", False)
    (launch,) = profile.launches
    assert launch.gm_read_bytes <= x.nbytes // 8 and launch.modelled_us < 15 and not profile.fallbacks


def test_only_a_project_with_windows_gets_their_files():
    def kernels(formula):
        files = render(spec("f(Tensor x) -> Tensor", formula, backward="none"))
        return {name for name in ("pool", "filter", "sample") if f"csrc/_common/kernel/{name}.asc" in files}

    assert kernels("F.max_pool1d(x, 2)") == {"pool"}
    assert kernels("x.softmax(-1)") == set()


@pytest.mark.parametrize("rows", [1, 9])
def test_a_weight_that_is_not_finite_makes_nan_of_the_padding(windows, rows):
    x, weight = drawn(2, 4, rows, 21).abs(), drawn(4, 1, 3, 3, seed=1)
    weight[1, 0, 0, 2], weight[3, 0, 2, 1] = torch.inf, -torch.inf
    expected = F.conv2d(F.pad(x, (2, 2, 2, 2)).double(), weight.double(), groups=4).float()
    found = windows.conv2(x.npu(), weight.npu(), None, [1], [2], [1]).cpu()
    torch.testing.assert_close(found, expected, equal_nan=True)
