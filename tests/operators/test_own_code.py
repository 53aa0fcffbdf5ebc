"""Custom bodies, hand-written operators and route_aten, all in the one package of own_project/."""

import importlib
import os
import shutil
import sys
import threading
from pathlib import Path
from types import SimpleNamespace

import pytest
import torch
from support.specs import REPOSITORY, spec
from toolchain.device_code import device_code_problems

from opgen.chips import DAV_2201, find_soc
from opgen.importers.from_torch import from_torch
from opgen.project.compile import plan_project
from opgen.project.fresh_tree import fresh_tree, operators_in
from opgen.project.project import open_project
from opgen.project.scaffold import NewOperator, spec_text, with_custom_body
from opgen.sim import build
from opgen.toolchain.request import BuildRequest
from opgen.verify.suite import run_cases

SOC = find_soc("ascend910b")
VENDORS_SQRT = Path(os.environ.get("OPGEN_REFERENCE_DIR", "none"), "sqrt.asc")
# None has a gradient of its own, so any that comes through a route is PyTorch's.
ROUTED = {
    "add": (
        "add(Tensor x, Tensor y, *, Scalar alpha=1)",
        "add(x, y, alpha=alpha)",
        ["out", "inplace", "scalar"],
    ),
    "remainder": ("remainder(Tensor x, Tensor y)", "x.remainder(y)", []),
    "my_softmax": ("my_softmax(Tensor x, int dim)", "torch.softmax(x, dim)", []),
    "relu6": ("relu6(Tensor x)", "F.relu6(x)", []),
    "total": ("total(Tensor x, int dim)", "x.sum(dim)", ["out"]),
    "power": ("power(Tensor x, float exponent)", "torch.pow(x, exponent)", []),
    "taken_from": ("taken_from(Tensor y, Tensor x)", "torch.sub(x, y)", ["inplace"]),
    "neg": ("neg(Tensor x)", "x + 1", []),
}


@pytest.fixture(scope="module")
def own(profile_file, exhaustive):
    root = REPOSITORY / "build/tests/own_ops"
    shutil.rmtree(root / "op_specs", ignore_errors=True)
    shutil.copytree(Path(__file__).with_name("own_project"), root, dirs_exist_ok=True)
    files = {
        f"{name}.yaml": spec(
            f"{schema} -> Tensor",
            compute,
            ["float32", "float16", *["int8"] * (name in ("add", "power"))],
            variants=variants,
            backward="none",
        )
        for name, (schema, compute, variants) in ROUTED.items()
    }
    files["starter.yaml"], body = with_custom_body(
        NewOperator(
            "starter", "where(x > 0, x * (2 * k), y)", "(Tensor x, Tensor y, float k) -> Tensor", "half"
        )
    )
    files["starter.h"] = body.text
    files["quotient.yaml"], body = with_custom_body(NewOperator("quotient", "x // y", dtypes="int32"))
    files["quotient.h"] = body.text
    traced = from_torch("own_references:rms_norm", NewOperator("traced", dtypes="float16"), root)
    files["traced.yaml"] = spec_text(traced) + "backward: none\n"
    if exhaustive and VENDORS_SQRT.is_file():  # it takes long to compile
        files["sqrt.asc"] = VENDORS_SQRT.read_text()
    for name, text in files.items():
        (root / "op_specs" / name).write_text(text)
    project = open_project(root)
    tree = fresh_tree(project, SOC, force=True)
    request = BuildRequest(tree, "own_ops", tuple(operators_in(tree)), SOC, root / "build/sim")
    sys.path.append(place := str(build.build(request, lambda done, total, step: None)))
    yield SimpleNamespace(ops=importlib.import_module("own_ops"), project=project)
    sys.path[:] = [entry for entry in sys.path if entry not in (place, str(root))]


@pytest.mark.parametrize("name", ["starter", "quantise", "scaled", "running_sum", "centred", "traced"])
def test_it_passes_the_cases_of_opgen_test(own, name):
    (planned,) = plan_project(own.project, [DAV_2201], [name])
    outcome = run_cases(planned, "own_ops", SOC)
    assert outcome.failures == []
    assert outcome.passed > 10


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang++")
@pytest.mark.parametrize("name", ["quantise", "running_sum"])
def test_the_code_around_a_body_is_device_code(own, name):
    csrc = own.project.generated / "csrc"
    assert device_code_problems(sorted(csrc.glob(f"{name}/dav-2201/*.asc")), 2201, [csrc]) == []


def test_a_fault_names_the_users_file_and_line(own):
    with pytest.raises(RuntimeError, match=r"op_specs/scaled\.h:11\b"):
        own.ops.scaled(torch.ones(64).npu(), 13).cpu()


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda ops, x: ops.scaled(x.int(), 0.5), "takes 'new' as an int32|as a float only if"),
        (lambda ops, x: ops.scaled(x.int(), 2**31), "takes 'new' as an int32"),
        (lambda ops, x: ops.quantise(x, 1.0, None, 2**31, x.long()), "takes 'offset' as an int32"),
        (lambda ops, x: ops.quantise(x, 1.0, None, 2**30, x.long()), "takes 'twice' as an int32"),
        (lambda ops, x: ops.centred(x.new_ones(2, 50_000)), "a row of 50000 elements does not fit in UB"),
        (lambda ops, x: ops.running_sum(x.expand(3, 4), x.expand(2, 4), 1), r"weight\.shape\[:-1\]"),
        (lambda ops, x: ops.running_sum(x.requires_grad_(), None, 1)[0].sum().backward(), "gradient|deriv"),
    ],
)
def test_what_a_body_cannot_take_is_refused(own, call, message):
    with pytest.raises(RuntimeError, match=message):
        call(own.ops, torch.ones(4).npu())


def test_a_starter_stops_at_a_divisor_of_zero(own):
    x = torch.tensor([5, -7], dtype=torch.int32).npu()
    assert own.ops.quotient(x, torch.full_like(x, 2)).tolist() == [2, -4]
    with pytest.raises(RuntimeError, match=r"quotient\.h:\d+: .*Trap"):
        own.ops.quotient(x, x - 5).cpu()


def test_the_longest_rows_take_one_buffer(own):
    x = torch.rand(100, 11_000)
    assert torch.equal(own.ops.centred(x.npu()).cpu(), x - x[:, :1])


def test_a_hand_written_operator_sits_in_the_package(own):
    assert own.ops.ones(torch.zeros(1).npu()).tolist() == [1.0] * 8
    assert not hasattr(own.ops, "twos")


def test_the_vendors_operator_sits_in_the_package(own):
    if not (own.project.specs / "sqrt.asc").exists():
        pytest.skip("needs --exhaustive and OPGEN_REFERENCE_DIR")
    x = torch.rand(5000)
    torch.testing.assert_close(own.ops.sqrt(x.npu()).cpu(), x.sqrt())


def _operands(device):
    x = torch.linspace(-9, 9, 24).view(4, 6)
    return x.to(device), (x.t().contiguous().t() / 4 + 0.1).to(device)


@pytest.mark.parametrize(
    ("call", "served"),
    [
        (lambda x, y: x + y, "add"),
        (lambda x, y: x.half() + 2.5, "add"),
        (lambda x, y: torch.add(y, x[0], alpha=3), "add"),
        (lambda x, y: x.add_(y), "add"),
        (lambda x, y: torch.add(x, y, out=torch.empty_like(y)), "add"),
        (lambda x, y: x.char() + 100, "add"),
        (lambda x, y: x % y, "remainder"),
        (lambda x, y: y.softmax(0), "my_softmax"),
        (lambda x, y: y.requires_grad_().softmax(0), "my_softmax"),
        (lambda x, y: torch.nn.functional.relu6(x), "relu6"),
        (lambda x, y: x.int() + y.int(), None),  # not among its dtypes
        (lambda x, y: x.bfloat16()[0, 0] + 2.5, None),
        (lambda x, y: x.char() + 0.5, None),
        (lambda x, y: x.half() + y, None),
        (lambda x, y: x + 1j, None),
        (lambda x, y: x % 2.5, None),  # it has no Scalar variant
        (lambda x, y: y.softmax(0, torch.float16), "my_softmax"),  # after ATen's own cast
        (lambda x, y: torch.nn.functional.relu6(x.requires_grad_()), None),
        (lambda x, y: x.sum(1), "total"),
        (lambda x, y: x.sum((0, 1)), None),  # it takes one dimension
        (lambda x, y: torch.sum(x, 1, out=x.new_empty(4)), "total"),
        (lambda x, y: torch.sum(x, 1, out=x.new_empty(4, dtype=torch.half)), None),  # ATen sums in float16
        (lambda x, y: torch.pow(x, 2), "power"),
        (lambda x, y: torch.pow(x.char(), 2), None),  # its exponent is a float
        (lambda x, y: x - x[0], "taken_from"),
        (lambda x, y: x - y, None),  # its result would have y's strides
        (lambda x, y: x.sub_(x[0].clone()), None),  # its own in-place form writes y
        (lambda x, y: -x, None),  # the name alone is no match
        (lambda x, y: x.cpu() + y.cpu(), None),
    ],
)
def test_a_routed_call_gives_what_aten_gives(own, profiled, call, served):
    operands = _operands("npu")
    with own.ops.route_aten() as calls, profiled() as profile:
        got = call(*operands)
    assert dict(calls) == ({served: 1} if served else {})
    assert len(profile.launches) == len(calls)
    expected = call(*_operands("cpu"))
    torch.testing.assert_close(got.cpu(), expected)
    assert got.stride() == expected.stride()


@pytest.mark.filterwarnings("error")
def test_a_call_that_is_not_served_reaches_the_kernel_that_was_there(own):
    with torch.library._scoped_library("aten", "IMPL") as library:
        library.impl("remainder.Tensor", lambda x, y: x.new_full((), 7), "PrivateUse1")
        x = torch.full((), 5.0).npu()
        with own.ops.route_aten(), torch.inference_mode():
            assert ((x % x).item(), (x.int() % x.int()).item()) == (0, 7)
        assert (x % x).item() == 7


def test_atens_errors_stay(own):
    x, _ = _operands("npu")
    with own.ops.route_aten():
        with pytest.raises(RuntimeError, match="alpha must not be a floating point"):
            torch.add(x.char(), x.char(), alpha=0.5)
        with pytest.raises(RuntimeError, match="must match the size"):
            x + x[:2]
    with pytest.raises(ValueError, match=r"no operator 'neg' that matches.*add, my_softmax"):
        own.ops.route_aten("add", "neg").__enter__()


def test_gradients_of_any_order_are_pytorchs(own):
    def gradients(device):
        x, y = (operand.requires_grad_() for operand in _operands(device))
        total = (x + y[0]).add_(x).softmax(-1) * torch.nn.functional.relu6(y) + x % y
        first = torch.autograd.grad(total.square().sum(), (x, y), create_graph=True)
        return [each.cpu() for each in (*first, *torch.autograd.grad(first[0].square().sum(), y))]

    with own.ops.route_aten() as calls:
        got = gradients("npu")
        x = torch.ones(3).npu()
        x.add_(x)
    torch.testing.assert_close(got, gradients("cpu"), rtol=1e-4, atol=1e-4)
    assert set(calls) >= {"add", "my_softmax", "remainder"}
    assert x._version == 1


def test_blocks_nest_and_restore(own, profiled):
    x, y = _operands("npu")

    def launches():
        with profiled() as profile:
            (x + y) % y
        return len(profile.launches)

    before = torch._C._dispatch_dump("aten::add.Tensor")
    with own.ops.route_aten("add") as outer:
        with pytest.raises(KeyError), own.ops.route_aten() as inner:
            assert launches() == 2
            raise KeyError
        assert launches() == 1
        (thread := threading.Thread(target=lambda: x + y)).start()
        thread.join()
    assert launches() == 0
    assert (outer, inner) == ({"add": 3}, {"add": 1, "remainder": 1})
    assert torch._C._dispatch_dump("aten::add.Tensor") == before
