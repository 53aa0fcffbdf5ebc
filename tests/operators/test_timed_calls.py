"""The calls that `opgen explain`, `opgen tune` and the benchmark make of the catalog's operators."""

import runpy
from dataclasses import replace

import pytest
from support.specs import REPOSITORY

from opgen.chips import find_soc
from opgen.errors import UsageError
from opgen.project.project import open_project
from opgen.speed import sample
from opgen.speed.chrome_trace import chrome_trace
from opgen.speed.completion import Completer
from opgen.speed.explanation import explain_call
from opgen.speed.page import page
from opgen.speed.request import parse_requests
from opgen.speed.values import check_room, in_domain, make_tensors
from opgen.speed.workbench import Workbench

pytestmark = pytest.mark.usefixtures("profiled")


@pytest.fixture
def complete(catalog, monkeypatch):
    monkeypatch.setattr(sample, "PACKAGE", "ascend_ops")

    def call(op, shapes="", arguments=""):
        kernel = catalog.planned[op].kernels[0]
        (request,) = parse_requests(kernel.operator.spec, shapes.split(), arguments=arguments.split())
        return Completer(kernel).complete(request)

    return call


@pytest.mark.parametrize(
    ("op", "shapes", "arguments", "expected"),
    [
        ("add", "", "", "x: 4096x1024, other: 4096x1024, alpha=1"),
        ("add", "[]", "", "x: [], other: [], alpha=1"),
        ("add", "other=96", "alpha=2", "x: 4096x96, other: 96, alpha=2"),
        ("add", "other=8x1 8x96", "", "x: 8x96, other: 8x1, alpha=1"),
        ("where", "9", "", "condition: 9 bool, x: 9, other: 9"),
        ("sum", "8x9", "", "x: 8x9, dim=None, keepdim=False, dtype=None"),
        (
            "layer_norm",
            "2x8x9",
            "bias=None",
            "x: 2x8x9, normalized_shape=[9], weight: 9, bias=None, eps=1e-05",
        ),
        (
            "layer_norm",
            "2x8x9",
            "normalized_shape=8,9",
            "x: 2x8x9, normalized_shape=[8, 9], weight: 8x9, bias: 8x9, eps=1e-05",
        ),
        ("embedding", "100x64", "", "weight: 100x64, indices: 100 int64, padding_idx=-1"),
        ("embedding", "100x64 indices=2x7", "", "weight: 100x64, indices: 2x7 int64, padding_idx=-1"),
        (
            "rotary_embedding",
            "16x512",
            "",
            "positions: 16 int64, query: 16x512, key: 16x512, head_size=128, "
            "cos_sin_cache: 64x128, is_neox=True",
        ),
        ("arange", "4x8", "", "start=32, end=None, step=1, dtype=torch.float32"),
        ("arange", "", "start=7", "start=7, end=None, step=1, dtype=torch.float32"),
        ("eye", "2x4x8", "", "n=4, m=8, batch_shape=[2], dtype=torch.float32"),
        ("full", "4x8", "fill_value=2", "size=[4, 8], fill_value=2, dtype=torch.float32"),
    ],
)
def test_what_is_left_out_is_filled_in(complete, op, shapes, arguments, expected):
    assert str(complete(op, shapes, arguments)).replace(" float32", "") == f"{op}({expected})"


@pytest.mark.parametrize(
    ("op", "shapes", "arguments", "message"),
    [
        ("layer_norm", "4x8 weight=5", "", "expected 'weight' to have shape"),
        ("add", "4x8 x=4x8", "", "two shapes"),
        ("eye", "4x8", "n=3 m=3", "found no arguments"),
    ],
)
def test_a_call_that_cannot_be_made(complete, op, shapes, arguments, message):
    with pytest.raises(UsageError, match=message):
        complete(op, shapes, arguments)


@pytest.mark.parametrize("op", ["add", "eye"])
def test_a_call_beyond_the_machines_memory_is_not_computed(complete, op):
    with pytest.raises(UsageError, match="GiB, and this machine has"):
        check_room(complete(op, "1Mx1M"))


def test_only_rows_that_are_looked_up_count(complete):
    lookup = complete("embedding", "100x64 indices=10")
    assert lookup.ideal_bytes() == (10 * 64 * 4 + 10 * 8, 10 * 64 * 4)
    indices = make_tensors(lookup)["indices"].tolist()
    assert len(set(indices)) == 10 and set(indices) <= set(range(100))


def test_results_are_finite(complete, catalog, exhaustive):
    for op in catalog.planned if exhaustive else ("acosh", "asin", "logit", "pow", "adamw_step", "rsqrt"):
        call = in_domain(complete(op, "16x256"))
        assert all(result.cpu().isfinite().all() for result in call.call(make_tensors(call)).values()), op


def test_the_benchmark_names_operators_of_the_catalog(catalog):
    cases = runpy.run_path(str(REPOSITORY / "benchmarks/kernel_timing/cases.py"))
    assert {*map(cases["op_of"], cases["BESIDE_A_COPY"])} <= catalog.planned.keys()
    shapes = [*map(cases["shape_of"], ["1K", "1000", "4M", "64M", "3x5"])]
    assert shapes == [(1, 1024), (1, 1000), (2048, 2048), (8192, 8192), (3, 5)]


@pytest.fixture
def explain(complete, catalog, monkeypatch):
    monkeypatch.setenv("OPGEN_SIM_DETAIL", "1")
    monkeypatch.setattr(Workbench, "plan", lambda self, names: [catalog.planned[name] for name in names])
    bench = Workbench(open_project(REPOSITORY), find_soc("ascend910b"), "unbuilt")

    def call(op, shape, backward=False, computes=False, **options):
        (request,) = parse_requests(catalog.planned[op].operator.spec, [shape], **options)
        return explain_call(bench, op, replace(request, backward=backward), computes)

    return call


def tensors_of(explanation):
    return {(c["tensor"], c["direction"]) for launch in explanation["launches"] for c in launch["copies"]}


def test_an_explanation_of_a_backward(explain):
    explanation = explain("softmax", "64x1024", backward=True)
    assert explanation["call"].startswith("the backward of softmax(")
    assert tensors_of(explanation) == {("x", "in"), ("grad of result", "in"), ("grad of x", "out")}
    assert explanation["moved_bytes"] == explanation["ideal_bytes"] == 3 * 64 * 1024 * 4


def test_an_explanation_of_a_slice(explain):
    explanation = explain("sin", "64x1024", layouts=["sliced:64x3072"])
    assert "with strides (3072, 1)" in explanation["call"]
    assert tensors_of(explanation) == {("x", "in"), ("result", "out")}
    assert explanation["moved_bytes"] == 2 * 64 * 1024 * 4


def test_a_large_call_is_explained_from_a_sample(explain):
    sampled, computed = (explain("add", "4099x1025", computes=computes) for computes in (False, True))
    assert (sampled["computed"], computed["computed"]) == ("sample", "all")
    assert sampled["launches"] == computed["launches"]


def test_an_explanation_of_two_launches(explain):
    explanation = explain("sum", "4M")
    first, second = explanation["launches"]
    assert {copy["tensor"] for copy in first["copies"]} == {"x", "workspace"}
    assert {copy["tensor"] for copy in second["copies"]} == {"workspace", "result"}
    assert explanation["modelled_us"] == pytest.approx(first["modelled_us"] + second["modelled_us"])
    starts = [event["ts"] for event in chrome_trace(explanation)["traceEvents"] if "kernel" in event["name"]]
    assert starts == [0, first["modelled_us"]]
    assert page(explanation).count("<canvas") == 2
