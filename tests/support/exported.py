"""Exported folders for tests, from text."""

from opgen.chips import find_soc
from opgen.export.folder import Recipe, render_folder
from opgen.frontend.analyse import analyse
from opgen.project.catalog import catalog
from opgen.project.compile import load_specs
from opgen.spec.source import Source, SpecError
from opgen.styles import STYLES
from support.specs import spec

# Every kind of argument and of result.
BLEND = spec(
    "blend(Tensor x, Tensor(a!) state, Tensor scale, Tensor? bias=None, *, Scalar alpha=2, "
    'float? limit=None, int shift=3, bool negate=False, str mode="plain") -> (Tensor mixed, Tensor)',
    "h = x * scale + state * alpha + shift\n"
    "h = h if bias is None else h + bias\n"
    "h = h if limit is None else h.clamp_max(limit)\n"
    "state.copy_(state - x)\n"
    'return h * (1 - 2 * negate), h > int(mode != "sign")\n',
    ["float32", "float16", "int32"],
    arg_dtypes={"scale": ["float32", "int8"]},
    aicpu_dtypes=["float64"],
    checks=["shift >= 0"],
    backward="none",
)


def folder_of(text, *styles, soc="ascend910b", license_header="", **options):
    """`text` is a spec, or the name of one in the catalog."""
    text = text if ":" in text else catalog()[text].read_text()
    problems = []
    specs = load_specs([Source("op_specs/op.yaml", text)], problems, STYLES[styles[-1]])
    if problems:
        raise SpecError(*problems)
    recipe = Recipe(find_soc(soc), tuple(STYLES[name] for name in styles), **options)
    return render_folder(analyse(specs[0]), "ascend_ops", recipe, license_header)
