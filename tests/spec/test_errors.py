"""A bad spec gets its file, line and column, the cause and a suggestion."""

import pytest
from support.specs import errors, spec

GOOD = {
    "schema": '"op(Tensor x, Tensor y) -> Tensor"',
    "dtypes": "[float32]",
    "compute": "x + y",
}


def text(**changes):
    return "".join(f"{key}: {value}\n" for key, value in (GOOD | changes).items() if value is not None)


def test_the_form_of_an_error():
    assert errors(text(compute="x * sigmod(y)")) == (
        "op_specs/op.yaml:3:14: unknown function 'sigmod'\n"
        "  compute: x * sigmod(y)\n"
        "               ^^^^^^ did you mean 'sigmoid'?"
    )


# The spec, the place, and words that the message has.
FAULTS = [
    (text(tilling="{}"), "4:1", "unknown key 'tilling'", "did you mean 'tiling'?"),
    (text() + "compute: x\n", "4:1", "duplicate key 'compute'", "keep one"),
    (text(dtypes=None), "1:1", "missing key 'dtypes'", "dtypes: [float32"),
    (text(dtypes="[float32, flaot16]"), "2:19", "unknown dtype 'flaot16'", "'float16'"),
    (text(dtypes="[float64]"), "2:10", "cannot compute in float64", "use float32"),
    (text(dtypes="[]"), "2:9", "lists no dtype", "such as"),
    (text(compute=""), "3:1", "'compute' has no value", "give it one"),
    (text(compute="[x]"), "3:10", "'compute' takes text", "quotes"),
    (text(compute="x if a: b"), "3:16", "a colon here starts a new key", "quotes"),
    (text(tiling="\n\tbuffers: 2"), "5:1", "a tab", "spaces"),
    (text(tiling="\n  buffers:2"), "5:3", "takes keys with values", "with a space"),
    (text(dtypes="[float32"), "2:9", "invalid YAML", "close the bracket"),
    (text() + "---\n" + text(), "4:1", "a second YAML document", "a file of its own"),
    (text().replace("schema: ", "schema\uff1a"), "1:7", "must end in ': '", "FULLWIDTH COLON: type ':'"),
    (text().replace("schema: ", "schema:"), "1:7", "colon needs a space", "key: value"),
    (text(dtypes="[half\uff0cfloat]"), "2:10", "unknown dtype", "FULLWIDTH COMMA: type ','"),
    (text(dtypes="half\u200b"), "2:9", "'half\ufffd'", "invisible U+200B"),
    (text(tiling="\n\u3000buffers: 2"), "5:1", "unknown key", "IDEOGRAPHIC SPACE: type a plain space"),
    (text(compute="x \u2212 y"), "3:12", "invalid character", "MINUS SIGN: type '-'"),
    (text(dtypes='"\\e[2J"'), "2:9", "unknown dtype '\ufffd[2J'", ""),
    (f"```yaml\n{text()}```", "1:1", "a Markdown code fence", "remove"),
    (text() + "<<<<<<< HEAD\ndoc: a\n", "4:1", "a merge conflict", "one side"),
    (text() + "\x1a", "4:1", "control character (U+001A)", "remove"),
    (text(shape="[*x.shape]"), "4:11", "as an alias", "quotes"),
    (text(doc="`x` squared"), "4:6", "start with this character", "quotes"),
    (text(doc='"a" and b'), "4:10", "ended the value at the quote", "whole value"),
    (text(doc='"\\sqrt x"'), "4:8", "backslash starts an escape", "single quotes"),
    (text(compute="| x"), "3:12", "starts on the next line", "indented"),
    (text(compute="|\n    h = x\n  h"), "5:3", "not indented like its neighbours", "line it up"),
    (text(compute=">\n  x  # bias\n  + y"), "4:6", "comment hides the lines after it", "compute: |"),
    (text(checks="[x.size(0) > max(1, 2)]"), "4:25", "never closed", "at the comma"),
    (text(tiling="{buffers: 0}"), "4:19", "'buffers' cannot be 0", "from 1 to 8"),
    (text(tiling="{buffers: two}"), "4:19", "takes a number", "digits"),
    (text(tiling="{policy: elementwize}"), "4:18", "unknown value", "'elementwise'"),
    (text(version="2", later_key="1"), "4:10", "format version 2 is newer", "upgrade"),
    (text(variants="[out, implace]"), "4:17", "unknown variant", "'inplace'"),
    (text(arg_dtypes="{z: [bool]}"), "4:14", "unknown tensor argument 'z'", "x, y"),
    (text(test="{tolerance: {0: {atol: 1}}}"), "4:23", "needs its reason", "reason:"),
    (text(test="{surrogate_gradients: [x]}"), "4:30", "no formula for 'x'", "backward"),
    (text(checks='["x > 0"]'), "4:11", "cannot read a tensor's values", "plain arguments"),
    (text(backward="{x: grad * z}"), "4:22", "unknown name 'z'", "grad"),
    (text(schema='"op(Tensor x, Tensor y)"'), "1:32", "expected '->'", "a schema reads"),
    (text(schema='"op(Tenser x, Tensor y) -> Tensor"'), "1:13", "argument type 'Tenser'", "'Tensor'"),
    (text(schema='"op(Tensor x, Tensor x) -> Tensor"'), "1:30", "used twice", "own name"),
    (text(schema='"op(Tensor x, float lambda) -> Tensor"'), "1:29", "keyword", "another name"),
    (text(schema='"op(Tensor x, int y=1.5) -> Tensor"'), "1:29", "no default for a int", "change"),
    (text(schema='"op(Tensor x, Tensor y=None) -> Tensor"'), "1:32", "only an optional", "Tensor?"),
    (text(schema='"op(Tensor x, Tensor y) -> int"'), "1:36", "returns tensors", "(Tensor, Tensor)"),
    (text(schema='"op(Tensor? x, Tensor? y) -> Tensor"'), "1:9", "needs a tensor argument", "'shape'"),
    (text(schema='"op(Tensor x, Tensor? y) -> Tensor"'), "3:10", "not None", "is not None"),
    (
        text(schema='"op(Tensor(a!) x, Tensor y) -> ()"', compute="x = x + y"),
        "3:10",
        "never writes",
        "x.copy_",
    ),
    (text(compute="x + z"), "3:14", "unknown name 'z'", "x, y"),
    (text(compute="x +* y"), "3:13", "invalid syntax", "Python"),
    (text(compute="x ^ 2"), "3:10", "takes no float", "**"),
    (text(compute="x if x > 0 else y"), "3:10", "no single truth", "where("),
    (text(compute="where(x, x, y)"), "3:10", "must be bool", "arg_dtypes"),
    (text(compute="sqrt(x, y)"), "3:10", "takes 1 positional", "sqrt(input)"),
    (text(compute="elu(x, alhpa=2)"), "3:10", "no argument 'alhpa'", "'alpha'"),
    (text(compute="x, y"), "3:10", "returns 2 value(s), and the schema 1", "agree"),
    (text(compute="2 * 3"), "3:10", "expected a tensor", "full_like"),
    (text(compute="x * pi"), "3:14", "unknown name 'pi'", "math.pi"),
    (text(compute="x + 1 / 0"), "3:14", "cannot work out", "math.inf"),
    (text(compute="x.add_(y)"), "3:12", "may not write", "Tensor(a!)"),
    (text(compute="x.double()"), "3:12", "cannot compute in double", "float32"),
    (text(compute="gelu(x, 'tahn')"), "3:10", "'none' or 'tanh'", "every call"),
    (text(compute="__import__('os').system('x')"), "3:10", "unknown function '__import__'", ""),
    (text(compute="|\n  def f(v):\n    return f(v)\n  f(x)"), "5:12", "calls itself", "recursive"),
    (text(compute="|\n  h = x  # 中文\n  h += y\n  return h"), "5:3", "'+=' writes 'x'", "h = h + ..."),
    (text(compute="|\n  h = '中文' == 'é' and expp(x)\n  return x + expp(y)"), "5:14", "'expp'", "'exp'"),
    (text(compute="\n  h = x\n  return h"), "5:3", "invalid syntax", "compute: |"),
    (text(compute=">\n  x +\n  sqr(y)"), "5:3", "unknown function 'sqr'", "'sqrt'"),
    (text(compute="x" + " + x" * 1500), "3:10", "deeper than the limit of 1000", "name some"),
    (text(compute="x + y.nonzero()"), "3:16", "no tiling policy can schedule 'nonzero'", "where(mask"),
    (text(compute="F.conv1d(x, y)"), "3:10", "work for the cube cores", "groups=channels"),
    (text(compute="quantile(x, 0.5)"), "3:10", "no tiling policy can schedule", "kthvalue"),
    (text(compute="x[y > 0]"), "3:10", "depends on a tensor's values", "where(mask, x, 0)"),
    (text(compute="x[y]"), "3:10", "indices are int32 or int64, and 'dtypes' lists", "arg_dtypes"),
    (text(compute="x[y.long(), ..., y.long()]"), "3:10", "between two tensors", "with ':'"),
    (text(compute="x[::-1] + y"), "3:10", "step of a slice", "PyTorch"),
    (text(compute="x.split(4)[-1] + y"), "3:10", "known only at the call", "unpack them"),
    (text(compute="x.sum(y)"), "3:10", "cannot depend on a tensor's values", "x.sum(dim, "),
    (text(compute="x[:y.size(0) / 2]"), "3:10", "not a float", "//"),
    (text(compute="sum(x * index(0), 0) + y"), "3:10", "index() counts in the output", "arange"),
    (
        text(compute="x - y.mean()", tiling="{policy: elementwise}"),
        "3:14",
        "cannot schedule a reduction",
        "'rows'",
    ),
    (text(tiling="{policy: reduce}"), "4:18", "has no reduction", "'auto'"),
    (text(tiling="{policy: generator}"), "4:18", "needs a 'shape'", "'elementwise'"),
    (
        text(compute="x.sum(0) + y", tiling="{tile_elems: 48000}"),
        "4:22",
        "188416 are available",
        "largest tile",
    ),
    (text(compute="x.sum(0) + y", tiling="{buffers: 8}"), "4:19", "at most 7 buffers", "fewer"),
    (text(compute="x[:, y.shape] + y"), "3:10", "only a list that is written out", "as a tensor"),
    (text(compute="x[True] + y"), "3:10", "a bool cannot index a tensor", "int("),
    (text(shapes="{z: [N]}"), "4:10", "unknown tensor argument 'z'", "x, y"),
    (text(shapes="{x: [A * B]}"), "4:14", "what A and B each are", "name the whole size"),
    (text(shapes="{x: [N * N]}"), "4:14", "'N' cannot be worked out", "a * N + b"),
    (text(shapes="{x: [..., N, ...]}"), "4:22", "one '...' at most", "remove"),
    (text(shape="[m]"), "4:9", "unknown name 'm'", "x, y"),
    (text(schema='"op(int n) -> Tensor"', compute="index(0)"), "3:10", "needs the output's shape", "'shape'"),
    (
        text(schema='"op(bool[] x) -> Tensor"'),
        "1:17",
        "only integers, floats and tensors come in lists",
        "of its own",
    ),
]


@pytest.mark.parametrize(
    ("source", "place", "cause", "suggestion"), FAULTS, ids=[fault[2] for fault in FAULTS]
)
def test_fault(source, place, cause, suggestion):
    heading, _, marker = errors(source).split("\n")[:3]
    assert heading.startswith(f"op_specs/op.yaml:{place}: ")
    assert cause in heading
    assert suggestion in marker


def test_all_faults_of_all_files_come_at_once():
    first = text(dtypes="[flaot32]", compute="sqr(x) + z", tilling="{}")
    headings = errors(first, text(schema='"other(Tensor x -> Tensor"')).split("\n")[::3]
    assert [heading.split(": ")[0] for heading in headings] == [
        "op_specs/op.yaml:2:10",
        "op_specs/op.yaml:3:10",
        "op_specs/op.yaml:3:19",
        "op_specs/op.yaml:4:1",
        "op_specs/op1.yaml:1:25",
    ]


def test_a_broken_schema_does_not_hide_the_formulas_faults():
    found = errors(text(schema='"op(Tensor x Tensor y) -> Tensor"', compute="sqr(x)"))
    assert "expected ','" in found
    assert "unknown function 'sqr'" in found


def test_a_misspelt_key_is_not_also_missing():
    assert "missing" not in errors(text(compute=None, computee="x"))


def test_two_specs_with_one_name():
    assert "op_specs/op1.yaml:1:10: op_specs/op.yaml defines 'op' too" in errors(text(), text())


def test_a_tile_that_overflows_ub_is_refused_with_the_numbers():
    source = text(schema='"sqrt(Tensor x) -> Tensor"', compute="sqrt(x)", tiling="\n  tile_elems: 48000")
    heading, _, marker = errors(source).split("\n")
    assert heading.startswith("op_specs/op.yaml:5:15: tiles of 48000 elements need 768000 bytes")
    assert "188416 are available" in heading
    assert "the largest tile that fits is 11776 elements" in marker


@pytest.mark.parametrize("dtype", ["float16", "int64", "int8", "bool"])
def test_the_tile_is_checked_in_any_dtype(dtype):
    assert f"bytes of UB in {dtype}" in errors(text(dtypes=dtype, tiling="{tile_elems: 48000}"))


def test_helpers_that_double_their_work_are_refused():
    helpers = [f"def f{n + 1}(v):\n  return f{n}(f{n}(v))" for n in range(40)]
    compute = "\n".join(["def f0(v):\n  return v + 1", *helpers, "f40(x)"])
    assert "limit of 50000 steps" in errors(spec("op(Tensor x) -> Tensor", compute))


def test_too_many_branches_are_refused():
    flags = [f"flag{n}" for n in range(7)]
    schema = f"op(Tensor x, {', '.join(f'bool {flag}' for flag in flags)}) -> Tensor"
    assert "limit of 64" in errors(spec(schema, " + ".join(f"(x if {flag} else -x)" for flag in flags)))
