"""The operators that stand for the 950's kernel styles in CI, all in one package."""

from pathlib import Path

import yaml
from support.specs import spec

from opgen.project.catalog import catalog

PACKAGE = "styled_ops"
# Each of these is read twice, the second time after all have been summed, so all are live at once.
_TERMS, _TESTS = range(40), range(12)
_ADDENDS = [*(f"abs(t{n})" for n in _TERMS), *(f"where(m{n}, 3.0, 1.0)" for n in _TESTS)]
CROWDED = "\n".join(
    [
        *(f"t{n} = x * {n + 2} + y" for n in _TERMS),
        *(f"m{n} = x > {n / 4}" for n in _TESTS),
        f"total = {' + '.join(_ADDENDS)}",
        *(f"total = where(m{n}, total, total * 0.5)" for n in _TESTS),
        *(f"total = maximum(total * 0.5, abs(t{n}))" for n in _TERMS),
        "return total",
    ]
)
CONVERTS = spec(
    "converts(Tensor x, Tensor codes) -> (Tensor, Tensor)",
    "x.to(codes.dtype), codes.float()",
    ["float32"],
    arg_dtypes={"codes": ["float8_e4m3fn", "float8_e5m2"]},
    backward="none",
)
QUANTISED = "quantised(Tensor x, Tensor residual, Tensor weight, float eps=1e-06) -> (Tensor, Tensor, Tensor)"


def from_catalog(name, dtypes, **changes):
    keys = yaml.safe_load(catalog()[name].read_text(encoding="utf-8"))
    return yaml.safe_dump(keys | {"dtypes": dtypes} | changes, sort_keys=False)


def specs():
    unary, binary = "(Tensor x) -> Tensor", "(Tensor x, Tensor y) -> Tensor"
    return {
        "rsqrt": from_catalog("rsqrt", ["float32", "float16", "bfloat16"], variants=[]),
        "add": from_catalog("add", ["float16"], variants=["scalar"], backward="none"),
        "lt": from_catalog("lt", ["bfloat16", "int8"], variants=[]),
        "pow": from_catalog("pow", ["int16"], variants=[]),
        "crowded": spec(f"crowded{binary}", CROWDED, ["float32"], backward="none", tiling={"max_cores": 2}),
        # One core has so much to do that the planner takes the largest tile.
        "alone": spec(f"alone{unary}", "1 / sqrt(x)", ["float32"], backward="none", tiling={"max_cores": 1}),
        "tiled": spec(
            f"tiled{unary}",
            "1 / sqrt(x)",
            ["float16", "bfloat16"],
            backward="none",
            tiling={"tile_elems": 4096, "buffers": 2},
        ),
        "sqrt": from_catalog("sqrt", ["float32", "float16", "bfloat16"], variants=[], kernel="simt"),
        "ratio": spec(f"ratio{binary}", "exp(x) / y", ["float32"], kernel="simt", backward="none"),
        "mul": from_catalog("mul", ["int64", "uint8"], variants=[], kernel="simt"),
        "eye": from_catalog("eye", ["float32", "int8"]),
        "blank": spec(
            "blank(SymInt n, *, Device? device=None) -> Tensor", "0.0", ["float32"], shape=["n", "n"]
        ),
        "softmax": from_catalog("softmax", ["float16"], backward="none"),
        # Its two paths share a kernel, whose division has scalars that only this chip needs.
        "var": from_catalog("var", ["float32"], variants=[], backward="none"),
        # Its loops pass a tile and values for each row on, and store 8 and 16 bits.
        "quantised": from_catalog("add_rms_norm_quant", ["bfloat16"], backward="none", schema=QUANTISED),
        "log": from_catalog("log", ["float32"], variants=[], backward="none"),
        "product": spec("product(Tensor x) -> Tensor", "prod(x + 1, -1) + 1", ["int64"], backward="none"),
        "converts": CONVERTS,
        "noisy": spec(f"noisy{unary}", "x + torch.rand_like(x)", ["float16"], backward="none"),
        "exp": from_catalog("exp", ["float16"], variants=[], backward="none", kernel={"ascend950": "vector"}),
    }


def write_project(root: Path, texts, package=PACKAGE) -> Path:
    """Leaves what is unchanged alone, so that a second run has nothing to compile."""
    files = {root / "op_specs" / f"{name}.yaml": text for name, text in texts.items()}
    files[root / "opgen.yaml"] = f"package: {package}\n"
    for stale in set(root.glob("op_specs/*")) - set(files):
        stale.unlink()
    for path, text in files.items():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text, encoding="utf-8")
    return root
