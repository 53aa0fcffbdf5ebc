"""What the build of a registry operator refuses, and what it builds again."""

import json
import math
import re
from pathlib import Path

import pytest

from opgen.chips import find_soc
from opgen.errors import OpgenError, UsageError
from opgen.sim.cann_build import build_operator, recorded_definitions
from opgen.sim.cann_definition import aicore_definition
from opgen.sim.cann_entry import snake_case
from opgen.sim.recipes import SIM

SOC = find_soc("ascend910b")
OPERATORS = Path(__file__).with_name("operators")


@pytest.fixture(scope="module")
def definition_of():
    records = {record["name"]: record for record in recorded_definitions(OPERATORS / "definitions", SOC)}
    return lambda name: aicore_definition(records[name], SOC.family)


@pytest.fixture(scope="module")
def rotate_folder(copy_of):
    return copy_of("rotate_blocks")


@pytest.fixture
def kernel_file(rotate_folder):
    path = rotate_folder / "op_kernel" / "rotate_blocks.cpp"
    original = path.read_text()
    yield path
    path.write_text(original)


def test_a_faulty_definition_is_refused(definition_of, definitions_mark):
    with pytest.raises(OpgenError) as caught:
        definition_of(definitions_mark.name)
    definitions_mark.check(str(caught.value))


def test_a_dtype_list_combines_with_every_position(definition_of):
    definition = definition_of("Combined")
    masks = ("DT_BOOL", "DT_UINT8")
    assert definition.dtype_rows == [(x, mask, x) for x in ("DT_FLOAT", "DT_INT32") for mask in masks]
    assert [attribute.default for attribute in definition.attributes] == ['"\\\n', [0.5, math.inf]]


def test_an_operator_may_have_no_output():
    record = next(r for r in recorded_definitions(OPERATORS / "definitions", SOC) if r["name"] == "PartlyNd")
    assert aicore_definition({**record, "outputs": []}, SOC.family).outputs == []


def test_positions_in_other_formats_are_left_out(definition_of):
    assert definition_of("PartlyNd").dtype_rows == [("DT_INT32", "DT_INT32")]


@pytest.mark.parametrize(
    ("op_type", "name"), [("AddExample", "add_example"), ("RMSNorm", "rms_norm"), ("Conv2DV3", "conv2_dv3")]
)
def test_the_default_kernel_name(op_type, name):
    assert snake_case(op_type) == name


def test_a_folder_must_hold_one_operator_for_the_engine():
    with pytest.raises(OpgenError, match="there must be one OP_ADD, not 16"):
        build_operator(OPERATORS / "definitions", SOC)
    with pytest.raises(UsageError, match="has no op_kernel_aicpu/"):
        build_operator(OPERATORS / "affine", SOC, "aicpu")


def _kernel(keys="", body="", head="", name="rotate_blocks", parameters=5):
    """The keys stand on line 2, and the function on line 3."""
    keys = re.sub(r"\b(?=[A-Z_]+_(DECL|SEL)\b|UI_|SEL\b)", "ASCENDC_TPL_", keys)
    head = head or ("template <int a>" if keys else "")
    addresses = ", ".join(f"GM_ADDR p{i}" for i in range(parameters))
    include = '#include "ascendc/host_api/tiling/template_argument.h"'
    return f"{include}\n{keys}\n{head} __global__ __aicore__ void {name}({addresses}) {{ {body} }}\n"


def _keyed(declared, *selected):
    selections = ", ".join(f"ARGS_SEL({selection})" for selection in selected)
    return _kernel(f"ARGS_DECL(RotateBlocks, {declared}); SEL({selections});")


FLAG, ON = "BOOL_DECL(a, 0, 1)", "BOOL_SEL(a, 1)"
WIDE = ", ".join(f"UINT_DECL({name}, 33, UI_LIST, 0)" for name in "ab")
FAULTY_KERNELS = {
    ":2: [tiling-key] ASCENDC_TPL_UINT_DECL has 1 bits": _keyed("UINT_DECL(a, 1, UI_RANGE, 1, 4, 6)", ON),
    "has 'kLarge', which is no decimal number": _keyed("UINT_DECL(a, 1, UI_LIST, kLarge)", ON),
    "has 'true', which is no decimal number": _keyed(FLAG, "BOOL_SEL(a, true)"),
    "a count and as many pairs": _keyed("UINT_DECL(a, 4, UI_RANGE, 2, 0, 3)", ON),
    "none twice: [1, 1]": _keyed("DTYPE_DECL(a, 1, 1)", ON),
    "takes dtypes such as C_DT_FLOAT": _keyed("DATATYPE_DECL(a, ge::DT_FLOAT)", ON),
    "has 66 bits, and a key has 64": _keyed(WIDE, ON),
    "has no ASCENDC_TPL_SEL": _keyed(FLAG),
    "must name each of a, b once": _keyed(f"{FLAG}, BOOL_DECL(b, 0)", ON),
    "selects a = 1, which is not declared": _keyed("BOOL_DECL(a, 0)", ON),
    "selects a, which is declared as BOOL": _keyed(FLAG, "DTYPE_SEL(a, 1)"),
    "selects <1> a second time": _keyed(FLAG, ON, "BOOL_SEL(a, 0, 1)"),
    ":3: [tiling-key] TILING_KEY_IS has 'kKey'": _kernel(body="if (TILING_KEY_IS(kKey)) {}"),
    "[kernel-type] KERNEL_TASK_TYPE is missing for the key 2": _kernel(
        body="KERNEL_TASK_TYPE(1, KERNEL_TYPE_AIV_ONLY); if (TILING_KEY_IS(1) || TILING_KEY_IS(2)) {}"
    ),
    "names no kernel type that this chip has": _kernel(body="KERNEL_TASK_TYPE_DEFAULT(KERNEL_TYPE_AICORE);"),
    ":3: [tiling-data] REGISTER_TILING_DEFAULT may not stand beside": _kernel(
        body="REGISTER_NONE_TILING; REGISTER_TILING_DEFAULT(T);"
    ),
    ":3: [kernel-entry] rotate_blocks has 4 parameters, and is passed x, shift, x, workspace": _kernel(
        parameters=4
    ),
    "[kernel-entry] there is no __global__ function named rotate_blocks": _kernel(name="rotate"),
    "must be a template if, and only if": _kernel(head="template <int a>"),
}


@pytest.mark.parametrize("message", FAULTY_KERNELS)
def test_a_faulty_kernel_is_refused(rotate_folder, kernel_file, message):
    kernel_file.write_text(FAULTY_KERNELS[message])
    with pytest.raises(OpgenError, match=re.escape(message)) as caught:
        build_operator(rotate_folder, SOC)
    assert str(caught.value).startswith(f"{kernel_file}:")


@pytest.mark.parametrize("is_keyed", [False, True])
def test_a_header_without_a_guard_and_two_forms_of_the_entry(rotate_folder, kernel_file, is_keyed):
    include, keys, template = _keyed(FLAG, ON).splitlines()
    kernel_file.with_name("keys.h").write_text(f"{include}\n{keys * is_keyed}\n")
    plain = _kernel(head='extern "C"').splitlines()[-1]
    entries = [plain, template] if is_keyed else [template, plain]
    kernel_file.write_text("\n".join([*['#include "keys.h"'] * 2, *entries, ""]))
    manifest = json.loads(build_operator(rotate_folder, SOC).with_name("operator.json").read_text())
    assert (b"rotate_blocks<1>" in Path(manifest["kernels"][0]).read_bytes()) == is_keyed


@pytest.mark.parametrize(
    ("owner", "message"),
    [
        (
            "RotateBlocks",
            r"op_kernel/rotate_blocks.cpp:\d+: \[tiling-data\] GET_TILING_DATA needs a REGISTER",
        ),
        ("RotationOp", r"op_host/rotate_blocks.cpp:\d+: \[tiling-data\] Rotation is nested"),
    ],
)
def test_tiling_data_must_be_registered(copy_of, owner, message):
    folder = copy_of("rotate_blocks")
    host = folder / "op_host" / "rotate_blocks.cpp"
    host.write_text(host.read_text().replace(f"REGISTER_TILING_DATA_CLASS({owner},", "//"))
    with pytest.raises(OpgenError, match=message):
        build_operator(folder, SOC)


def test_a_missing_kernel_file_is_named(rotate_folder, kernel_file):
    kernel_file.unlink()
    with pytest.raises(OpgenError, match=r"rotate_blocks.cpp: \[kernel-entry\] the definition names"):
        build_operator(rotate_folder, SOC)


def test_only_what_changed_is_built_again(rotate_folder, kernel_file):
    def steps_run():
        labels = set()
        build_operator(rotate_folder, SOC, progress=lambda done, total, label: labels.add(label))
        return {label for label in labels if label.startswith("compiling")}

    steps_run()
    assert steps_run() == set()
    kernel_file.write_text(_kernel())
    assert steps_run() == {"compiling rotate_blocks.cpp"}


def test_every_rule_is_documented():
    rules = set(re.findall(r'Rule k\w+\{\s*"([\w-]+)"', (SIM / "cann/framework/faults.h").read_text()))
    for path in SIM.glob("cann_*.py"):
        rules |= set(
            re.findall(r'(?:\.broken\(|BrokenRule\([^"]*(?:"place"\])?, )\s*"([\w-]+)"', path.read_text())
        )
    manual = (OPERATORS.parents[2] / "docs/simulated-registry.md").read_text()
    assert {"parallel-for", "dtype-lists", "kernel-type"} <= rules
    assert [rule for rule in sorted(rules) if f"`{rule}`" not in manual] == []
