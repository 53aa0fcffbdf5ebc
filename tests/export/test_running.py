"""Exported folders, compiled and run through the simulator's registry."""

import sys
from pathlib import Path

import pytest
from support.exported import BLEND
from support.specs import spec

from opgen.chips import find_soc
from opgen.formula.library import library
from opgen.project.catalog import catalog
from opgen.sim import process
from opgen.sim.cann_build import build_operators

MOST_RESULTS = 16
SPECIAL_CALLS = {
    "isclose": ["isclose(x, y)"],
    "lerp": ["lerp(x, y, 0.3)", "lerp(x, y, 0.8)"],
    "where": ["where(x > 0, x, y)"],
    "masked_fill": ["masked_fill(x, y > 0, 3)"],
    "threshold": ["threshold(x, 1, 7)"],
    "clamp": ["clamp(x, -1, 2)"],
    "full_like": ["full_like(x, 3)"],
    "addcmul": ["addcmul(x, y, x, value=3)"],
    "addcdiv": ["addcdiv(x, y, x, value=3)"],
    "add": ["x + y", "add(x, y, alpha=3)"],
    "round": ["round(x)", "round(x, decimals=2)", "round(x, decimals=-1)"],
    "div": ["x / y", "div(x, y, rounding_mode='trunc')"],
    "pow": ["x ** y", "x ** 3", "x ** -0.5", "x ** -2"],
    "logit": ["logit(x)", "logit(x, 0.125)"],
    "gelu": ["gelu(x)", "gelu(x, 'tanh')"],
}
INTEGER_CALLS = """x+y x-y x*y -x abs(x) sign(x) x//y x%y fmod(x,y) div(x,y,rounding_mode='trunc') x**(y&7)
    x&y x|y x^y ~x x<<y x>>y maximum(x,y) fmin(x,y) relu(x) heaviside(x,y) x<y x==3 floor(x) add(x,y,alpha=3)
    (x*2.5).to(x.dtype) (x*y).char() x.half() (x>0)+(y>0) ~(x>0) (x>0)*(y>0) logical_xor(x,y)""".split()
# The last four of each sixteen are real, since a result cannot be complex on one path and real on another.
COMPLEX_CALLS = """x+y x-y x*y x/y -x reciprocal(x) sqrt(x) rsqrt(x) exp(x) log(x) sin(x) cos(x)
    abs(x) x==y x!=y isnan(x)
    tan(x) sinh(x) cosh(x) tanh(x) 2-x x/3 x*abs(y) add(x,y,alpha=3) addcmul(x,y,x) square(x) x**0.5 x**-1
    isinf(x) isfinite(x) log1p(abs(x)) x.bool()""".split()


def float_calls():
    for name, function in library().items():
        if not name.startswith(("_", "bitwise")):
            definition = function.definition.args
            required = len(definition.args) - len(definition.defaults)
            yield from SPECIAL_CALLS.get(name) or [f"{name}({', '.join('xy'[:required])})"]


def many_functions(name, calls, dtypes, **keys):
    """One operator, so that it is compiled once. A string chooses the functions that its results are."""
    calls = [*calls, *["x"] * (-len(calls) % MOST_RESULTS)]
    lines = ["x, y = where(y != y, x, x), where(x != x, y, y)"]  # each takes on the shape of both
    for start in range(0, len(calls), MOST_RESULTS):
        results = ", ".join(calls[start : start + MOST_RESULTS])
        lines.append(f"if group == '{start}': return {results}")
    schema = f"{name}(Tensor x, Tensor y, str group) -> ({', '.join(['Tensor'] * MOST_RESULTS)})"
    return spec(
        schema, "\n".join([*lines, "raise ValueError('no such group')"]), dtypes, backward="none", **keys
    )


@pytest.fixture(scope="module")
def exported(shared_project):
    shared_project.add("sqrt", blend=BLEND)
    output = shared_project.opgen("export", "--out", "ops", "--with-aicpu", "--test")
    return shared_project, output


def test_the_sample_passes_on_the_910b_and_its_ai_cpu(exported):
    _, output = exported
    for name in ("sqrt", "blend"):
        assert (
            f"ok      {name} (exported, vector)" in output and f"ok      {name} (exported, aicpu)" in output
        )


def test_calls_by_hand(exported):
    project, soc = exported[0], find_soc("ascend910b")
    kernels = [(name, engine) for name in ("sqrt", "blend") for engine in ("aicore", "aicpu")]
    libraries = build_operators([(project.root / "ops" / name, engine) for name, engine in kernels], soc)
    env = {
        f"{name}_{engine}".upper(): str(library)
        for (name, engine), library in zip(kernels, libraries, strict=True)
    }
    script = Path(__file__).with_name("on_device") / "calls.py"
    command = [sys.executable, "-m", "pytest", "-q", "-p", "no:cacheprovider", "--noconftest", str(script)]
    assert process.run(command, soc=soc, python_path=[], env=env) == 0


def test_a_wrong_edit_is_found(exported):
    """A float64 root taken in float32 would pass PyTorch's default tolerance."""
    project, _ = exported
    project.opgen("export", "sqrt", "--out", "edited", "--kernel", "aicpu")
    header = project.root / "edited/sqrt/op_kernel_aicpu/_common/cpu/elementary.h"
    wrong = (
        "if constexpr (kIsComplex<T>) { return std::sqrt(T(x.real(), x.imag() + 0)); }"
        "else { return x > 1e-30 && x < 1e30 ? std::sqrt(float(x)) : std::sqrt(x); }"
    )
    header.write_text(header.read_text().replace("return std::sqrt(x);", wrong))
    output = project.opgen("test", "--exported", "edited", status=1)
    assert "FAILED  sqrt (exported, aicpu)" in output and "    float64, " in output


@pytest.mark.parametrize("style", ["reg", "simt"])
def test_rsqrt_on_the_950(project, style):
    output = project.add("rsqrt").opgen(
        "export", "--out", "ops", "--soc", "ascend950", "--kernel", style, "--test"
    )
    assert f"ok      rsqrt (exported, {style})" in output


def test_the_function_library_on_the_ai_cpu(project, exhaustive):
    more = ["float16", "bfloat16"] * exhaustive, ["int32", "int16"] * exhaustive
    project.add(
        floats=many_functions("floats", list(float_calls()), ["float32", *more[0]], aicpu_dtypes=["float64"]),
        integers=many_functions("integers", INTEGER_CALLS, ["int64", "int8", "uint8", *more[1]]),
        complexes=many_functions("complexes", COMPLEX_CALLS, ["complex64", "complex128"], kernel="aicpu"),
    )
    output = project.opgen("test", "--kernel", "aicpu")
    assert "3 passed, 0 failed" in output


@pytest.mark.parametrize("options", ["--with-aicpu", "--soc ascend950"])
def test_the_catalog(project, exhaustive, options):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    output = project.add(*catalog()).opgen("export", "--out", "ops", "--test", *options.split())
    assert " passed, 0 failed" in output
