"""Operators under torch.autocast, beside what ATen does there."""

import contextlib

import pytest
import torch
import torch.nn.functional as F
from support.specs import render, spec
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from opgen.emit.autocast import OF_ATEN, autocast_policy
from opgen.emit.formulas import formula_of
from opgen.emit.routes import route
from opgen.project.catalog import catalog
from opgen.project.scaffold import loaded
from opgen.runtime.formula import REFUSALS
from opgen.spec.model import Autocast
from opgen.spec.source import SpecError

HALF, BFLOAT, FLOAT = torch.float16, torch.bfloat16, torch.float32
pytestmark = pytest.mark.usefixtures("profile_file")


class Widenings(TorchDispatchMode):
    def __init__(self):
        super().__init__()
        self.count = 0

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        self.count += func is torch.ops.aten._to_copy.default and kwargs.get("dtype") is FLOAT
        return func(*args, **(kwargs or {}))


def observed_policy(each):
    """What autocast does to the formula, run by ATen. None if the formula does not take these arguments."""
    formula = formula_of(each)
    required = [a for a in each.schema.arguments if not a.default]
    plain = {a.name: [1] if a.is_list else 1 for a in required if not a.is_tensor}
    shapes = next(formula.sample_shapes(**plain)) if each.shapes else {}
    tensors = [a.name for a in required if a.is_tensor]

    def run(first, others, enabled=True):
        given = {}
        for name in tensors:
            own = [getattr(torch, dtype.value) for dtype in each.arg_dtypes.get(name, ())]
            dtype = own[0] if own else first if name == tensors[0] else others
            shape = shapes.get(name, (2,) if name == "target" and own else (2, 2))
            given[name] = torch.ones(shape, dtype=dtype).npu()
        with torch.autocast("npu", enabled=enabled), Widenings() as widenings:
            return tree_leaves(formula.compute(**plain, **given))[0].dtype, widenings.count

    try:
        plainly = run(HALF, HALF, enabled=False)[0], run(FLOAT, FLOAT, enabled=False)[0]
    except REFUSALS:
        return None
    if run(HALF, HALF)[0] is not plainly[0]:
        return Autocast.FLOAT32
    if run(FLOAT, FLOAT)[0] is not plainly[1]:
        return Autocast.LOWER
    try:
        mixed = run(HALF, FLOAT)
    except REFUSALS:
        return Autocast.NONE
    try:
        return Autocast.NONE if run(HALF, FLOAT, enabled=False) == mixed else Autocast.PROMOTE
    except REFUSALS:
        return Autocast.PROMOTE


def test_the_catalog_has_the_policies_of_its_namesakes():
    specs = [loaded(name, path.read_text(encoding="utf-8")) for name, path in catalog().items()]
    namesakes = [each for each in specs if route(each) or hasattr(torch, each.name) or hasattr(F, each.name)]
    observed = {each.name: observed_policy(each) for each in namesakes}
    ours = {each.name: autocast_policy(each) for each in namesakes if observed[each.name]}
    assert ours == {name: observed[name] for name in ours}
    assert len(ours) >= 130
    assert {"exp", "sum", "layer_norm", "cross_entropy", "square", "addcmul", "scatter_add"} <= ours.keys()


def calls_of(function, x):
    """The usual ways to call one of PyTorch's functions."""
    row, planes, at = x[0], x[None, None], torch.zeros(3, 3, dtype=torch.int64).npu()
    grid, volume = x[None, None, :, :2], planes[None]
    others = [
        (),
        (0,),
        (1,),
        (x,),
        (row,),
        (x, x),
        (at[0],),
        ((3,),),
        (2, 0, 1),
        (0, at, x),
        ((at[0],), x),
        (row, x),
    ]
    whole = [(row, row), (row, x, row), (x, row, row), (x[None],) * 2, (x[None],) * 3, ("ij,jk", x, x)]
    whole += [(planes, planes), (volume, volume), (planes, grid), (x, x, row)]
    for arguments in (*((x, *rest) for rest in others), *whole):
        with contextlib.suppress(*REFUSALS):
            yield function(*arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("policy", [Autocast.LOWER, Autocast.FLOAT32])
def test_every_function_with_a_policy_has_it_in_aten(policy):
    given, expected = (FLOAT, HALF) if policy is Autocast.LOWER else (HALF, FLOAT)
    x, found = torch.ones(3, 3, dtype=given).npu(), {}
    for name in OF_ATEN[policy]:
        modules = [torch.linalg] if name.startswith("linalg_") else [F, torch]
        function = next(filter(None, (getattr(each, name.removeprefix("linalg_"), None) for each in modules)))
        with torch.autocast("npu"):
            found[name] = next((result.dtype for result in calls_of(function, x)), None)
    assert found == dict.fromkeys(found, expected)


ROW_CALLS = {
    "exp": lambda ops, x, y: ops.exp(x),
    "pow": lambda ops, x, y: ops.pow(x.abs(), 3),
    "sum": lambda ops, x, y: ops.sum(x, [1]),
    "sum with a dtype": lambda ops, x, y: ops.sum(x, [1], dtype=x.dtype),
    "softmax": lambda ops, x, y: ops.softmax(x, 1),
    "layer_norm": lambda ops, x, y: ops.layer_norm(x, [8], y[0], y[1]),
    "addcmul": lambda ops, x, y: ops.addcmul(x, x, x),
    "addcmul with a 0-dim tensor": lambda ops, x, y: ops.addcmul(x, x, y[0, 0]),
    "add": lambda ops, x, y: ops.add(x, y[0, 0]),
}


@pytest.mark.parametrize("lower", [HALF, BFLOAT])
@pytest.mark.parametrize("name", ROW_CALLS)
def test_results_and_gradients_are_atens(ops, name, lower):
    torch.manual_seed(0)
    x, y = torch.randn(4, 8).to(lower).npu().requires_grad_(), torch.randn(4, 8).npu()
    with torch.autocast("npu", dtype=lower):
        ours, theirs = (ROW_CALLS[name](each, x, y) for each in (ops, torch))
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=2 * torch.finfo(ours.dtype).eps + 1e-5)
    grad = torch.randn_like(ours)
    gradients = [torch.autograd.grad(result, x, grad) for result in (ours, theirs)]
    torch.testing.assert_close(*gradients, atol=2e-2, rtol=2e-2)


def test_variants_that_write_are_passed_over(ops):
    x = torch.zeros(4, dtype=HALF).npu()
    with torch.autocast("npu"):
        assert ops.exp_(x) is x
        assert ops.exp(x, out=torch.empty_like(x)).dtype is HALF


def test_a_default_dtype_needs_no_cast(ops, profiled):
    x = torch.ones(4, 8, dtype=HALF).npu()
    with profiled() as found, torch.autocast("npu"):
        ops.sum(x, [1])
    assert (len(found.launches), found.fallbacks) == (1, [])


def test_a_compiled_graph_has_the_casts(ops):
    x = torch.randn(8).half().npu()
    with torch.autocast("npu"):
        compiled = torch.compile(lambda x: ops.exp(x), backend="aot_eager", fullgraph=True)
        torch.testing.assert_close(compiled(x), x.exp())


def test_a_specs_own_policy_casts_only_to_what_it_lists(build_package):
    schema = "narrow(Tensor x, Tensor? y, Tensor gain) -> (Tensor, Tensor)"
    formula = "return (x * 2 if y is None else x + y), gain * 2"
    keys = {"arg_dtypes": {"gain": ["float32"]}, "autocast": "lower", "backward": "none"}
    narrow = build_package(
        "autocast_ops", [spec(schema, formula, ["float32", "bfloat16"], **keys)]
    ).ops.narrow
    x = torch.full((4,), 1.001).npu()
    for lower, y, expected in [(BFLOAT, x, BFLOAT), (BFLOAT, None, BFLOAT), (HALF, x, FLOAT)]:
        with torch.autocast("npu", dtype=lower):
            torch.testing.assert_close(narrow(x, y, x), (x.to(expected) * 2, x * 2))


def test_only_an_operator_with_a_policy_has_the_code():
    def has_it(formula, **keys):
        files = render(spec("f(Tensor x) -> Tensor", formula, **keys))
        assert ("csrc/_common/host/autocast.cpp" in files) == ("Autocast" in files["csrc/f/f_torch.cpp"])
        return "Autocast" in files["csrc/f/f_torch.cpp"]

    assert has_it("exp(x)") and has_it("x + 1", autocast="float32")
    assert not has_it("exp(x) + 1") and not has_it("exp(x)", autocast="none")


@pytest.mark.parametrize(
    ("schema", "dtypes", "policy", "message"),
    [
        ("f(Tensor x) -> Tensor", ["float16"], "float32", "casts to float32, which 'dtypes' does not list"),
        ("f(Tensor x) -> Tensor", ["float32"], "lower", "casts to float16 or bfloat16"),
        ("f(Tensor(a!) x) -> ()", ["float32"], "float32", "writes an argument"),
        ("f(float x) -> Tensor", ["float32"], "promote", "there is none"),
        ("f(Tensor x) -> Tensor", ["float32"], "fp32", "float32"),
    ],
)
def test_a_policy_that_cannot_hold_is_refused(schema, dtypes, policy, message):
    with pytest.raises(SpecError, match=message):
        loaded("f", spec(schema, "x", dtypes, autocast=policy))
