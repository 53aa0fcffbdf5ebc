"""What a reviewer of the generated sources finds."""

import re

import pytest
from support.specs import FLOATS, REPOSITORY, render, spec

from opgen.sim.includes import IncludeGraph

CSRC = REPOSITORY / "generated/csrc"


@pytest.mark.parametrize(("name", "most"), [("sqrt", 500), ("rms_norm", 1050)])
def test_a_kernel_with_all_that_it_includes_is_short(name, most):
    graph = IncludeGraph([CSRC])
    files = graph.closure([CSRC / name / "dav-2201" / f"{name}.asc"])
    assert sum(len(graph.read(path).splitlines()) for path in files) <= most


def test_no_line_is_over_120_columns():
    sources = [path for path in CSRC.rglob("*.*") if path.suffix in (".asc", ".h", ".cpp")]
    lines = ((path.name, line) for path in sources for line in path.read_text().splitlines())
    assert [(name, line) for name, line in lines if len(line) > 120 and '"' not in line] == []


def test_a_kernel_has_the_usual_methods_and_the_formulas_names():
    formula = "gate, up = x.chunk(2, -1)\nlifted = exp(gate) + 1\nreturn up / lifted * lifted.sum(-1, True)"
    text = render(spec("f(Tensor x) -> Tensor", formula))["csrc/f/dav-2201/f.asc"]
    methods = re.findall(r"inline void (\w+)\(", text)
    assert methods == ["Init", "Process", "Prefetch", "CopyIn", "Compute", "CopyOut"]
    assert all(name in text for name in ("inQueueGate_", "inQueueUp_", "liftedLocal"))


def test_a_float_only_operator_has_no_integer_code():
    schema = "f(Tensor a, Tensor b, Tensor c) -> Tensor"
    for dtypes, has_integers in [(FLOATS, False), ([*FLOATS, "int32"], True)]:
        files = render(spec(schema, "a * b + c", dtypes, backward="none"))
        kernels = "".join(text for path, text in files.items() if re.fullmatch(r"csrc/f/.*\.asc", path))
        assert ("<int32_t>" in kernels) == has_integers


def test_a_project_gets_only_the_headers_that_it_includes():
    def shared(formula):
        files = render(spec("f(Tensor x) -> Tensor", formula))
        return {path.rpartition("/")[2] for path in files if path.startswith("csrc/_common/kernel/")}

    assert shared("x - amax(x, -1, True)") - shared("x + 1") == {"row_copies.h"}
    assert shared("x + 1").isdisjoint({"threads.h", "registers.h", "body_rows.h", "row_groups.h"})
