"""Every function of the library on the AI CPU, against PyTorch."""

from support.specs import spec

from opgen.frontend.library import library
from opgen.project.catalog import catalog

MOST_RESULTS = 16
NOT_ELEMENTWISE = ("generator", "rows", "reduction", "indexed", "scan", "sorting")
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
    "i0": ["i0(x)", "i0e(x)", "i1e(x)", "erfcx(x.float())", "ndtri(x.float())"],
    "logit": ["logit(x)", "logit(x, 0.125)"],
    "gelu": ["gelu(x)", "gelu(x, 'tanh')"],
}
INTEGER_CALLS = """x+y x-y x*y -x abs(x) sign(x) x//y x%y fmod(x,y) div(x,y,rounding_mode='trunc') x**(y&7)
    x&y x|y x^y ~x x<<y x>>y maximum(x,y) fmin(x,y) relu(x) heaviside(x,y) x<y x==3 floor(x) add(x,y,alpha=3)
    (x*2.5).to(x.dtype) (x*y).char() x.half() (x>0)+(y>0) ~(x>0) (x>0)*(y>0) logical_xor(x,y)
    gcd(x,y)""".split()
# The last four of each sixteen are real, since a result cannot be complex on one path and real on another.
COMPLEX_CALLS = """x+y x-y x*y x/y -x reciprocal(x) sqrt(x) rsqrt(x) exp(x) log(x) sin(x) cos(x)
    abs(x) x==y x!=y isnan(x)
    tan(x) sinh(x) cosh(x) tanh(x) 2-x x/3 x*abs(y) add(x,y,alpha=3) addcmul(x,y,x) square(x) x**0.5 x**-1
    isinf(x) isfinite(x) log1p(abs(x)) x.bool()""".split()


def float_calls():
    """The catalog has an operator for each of the library's elementwise functions."""
    families = {name: path.parent.name for name, path in catalog().items()}
    for name, function in library().items():
        if name in SPECIAL_CALLS or families.get(name) not in (None, "bitwise", *NOT_ELEMENTWISE):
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


def test_the_function_library_on_the_ai_cpu(project, exhaustive):
    more = ["float16", "bfloat16"] * exhaustive, ["int32", "int16"] * exhaustive
    project.add(
        floats=many_functions("floats", list(float_calls()), ["float32", *more[0]], aicpu_dtypes=["float64"]),
        integers=many_functions("integers", INTEGER_CALLS, ["int64", "int8", "uint8", *more[1]]),
        complexes=many_functions("complexes", COMPLEX_CALLS, ["complex64", "complex128"], kernel="aicpu"),
        casts=spec(
            "casts(Tensor x, Tensor w, int[] ks=[1, 2], ScalarType? dtype=None) -> Tensor",
            "h = x * w + (x + w).numel() + ks[0]\nreturn h if dtype is None else h.to(dtype)",
            ["float16", "int8"],
            shapes={"x": ["...", "H"], "w": ["H"]},
            backward="none",
        ),
    )
    output = project.opgen("test", "--kernel", "aicpu")
    assert "4 passed, 0 failed" in output
