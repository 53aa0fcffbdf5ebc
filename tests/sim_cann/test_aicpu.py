"""Calls of AI CPU kernels."""

import json
import re

import pytest
import torch

from opgen.chips import find_soc
from opgen.errors import OpgenError
from opgen.sim.cann_build import build_operator
from opgen.sim.cann_eigen import find_eigen
from opgen.sim.cann_operator import CallRefused

BYTES = (torch.arange(1000) % 256).to(torch.uint8)
RIGHT = {"shift": 1, "mistake": ""}


@pytest.fixture(scope="module")
def shift(load):
    return load("cpu_shift", engine="aicpu")


@pytest.fixture(scope="module")
def sqrt(load, reference, copy_of):
    folder = copy_of("sqrt")
    (folder / "op_kernel_aicpu" / "sqrt_aicpu.cpp").symlink_to(reference / "sqrt_aicpu.cpp")
    return load(folder, engine="aicpu")


@pytest.mark.parametrize("dtype", [torch.half, torch.float, torch.double, torch.cfloat, torch.cdouble])
@pytest.mark.parametrize(("count", "cores"), [(0, 6), (5, 6), (8192, 6), (8193, 6), (30011, 1), (30011, 2)])
def test_the_reference_sqrt(sqrt, dtype, count, cores):
    x = torch.randn(count, dtype=dtype)
    torch.testing.assert_close(sqrt(x, cpu_cores=cores).y, x.sqrt(), equal_nan=True)


def test_the_reference_sqrt_refuses_what_it_cannot_compute(sqrt):
    with pytest.raises(CallRefused, match=r"status 1\n  sqrt_aicpu.cpp:\d+: .*DT_INT32"):
        sqrt(BYTES.int())
    with pytest.raises(CallRefused, match=r"DT_FLOAT\b.*DT_DOUBLE"):
        sqrt(BYTES.float(), output_dtypes=[torch.double])


@pytest.mark.parametrize("count", [1, 9, 21, 1000])
def test_shards_cover_every_element_and_any_byte_is_a_result(shift, count):
    assert torch.equal(shift(BYTES[:count], attributes=RIGHT).y, BYTES[:count] + 1)


def test_in_place_each_element_is_visited_once(shift):
    assert torch.equal(shift(BYTES, attributes=RIGHT, outputs=[BYTES]).inputs[0], BYTES + 1)


def test_shards_do_not_come_in_order(shift):
    result = shift(BYTES, attributes={**RIGHT, "mistake": "expects_order"}).y
    assert not torch.equal(result, BYTES + 1)
    assert torch.equal(result.sort().values, (BYTES + 1).sort().values)


def test_a_call_is_in_the_profile_with_no_modelled_time(shift, records):
    shift(BYTES, attributes=RIGHT)
    record = json.loads(records.profile.read_text().splitlines()[-1])
    assert (record["kernel"], record["gm_write_bytes"], record["modelled_us"]) == ("CpuShift", 1000, None)


@pytest.mark.parametrize(
    ("x", "attributes", "message"),
    [
        (BYTES.float(), RIGHT, "x is DT_FLOAT, and may be DT_UINT8, DT_BF16"),
        (BYTES.bfloat16(), RIGHT, "no DT_BFLOAT16"),
        (BYTES, {"shift": 1}, "attribute 'mistake' is missing"),
    ],
)
def test_the_descriptor_and_the_kernel_refuse_calls(shift, x, attributes, message):
    with pytest.raises(CallRefused, match=message):
        shift(x, attributes=attributes)


def test_a_mistake_is_reported(shift, fault_of, cpu_shift_mark):
    cpu_shift_mark.check(fault_of(shift, BYTES, attributes={**RIGHT, "mistake": cpu_shift_mark.name}))
    assert torch.equal(shift(BYTES, attributes=RIGHT).y, BYTES + 1)


def test_an_exception_is_a_fault(shift, fault_of):
    assert "[crash]: the AI CPU kernel throws" in fault_of(
        shift, BYTES, attributes={**RIGHT, "mistake": "throws"}
    )


def test_a_bad_core_count_is_a_fault(shift, fault_of):
    assert "[setting]: OPGEN_SIM_AICPU_CORES is '0'" in fault_of(shift, BYTES, attributes=RIGHT, cpu_cores=0)


def test_the_descriptor_and_the_code_must_name_one_operator(load, copy_of, fault_of):
    folder = copy_of("cpu_shift")
    descriptor = folder / "op_kernel_aicpu" / "cpu_shift.json"
    descriptor.write_text(descriptor.read_text().replace("CpuShift", "Shift"))
    renamed = load(folder, engine="aicpu")
    assert "[registration]: no infershape function is registered for Shift" in fault_of(renamed, BYTES)
    assert "[registration]: no AI CPU kernel is registered for Shift" in fault_of(
        renamed, BYTES, outputs=[BYTES]
    )


@pytest.mark.parametrize(
    ("right", "wrong", "message"),
    [
        ('"100"', "1 0", ":11: [descriptor] Expecting"),
        ("DNN_VM_AICPU", "AIcoreEngine", ":4: [descriptor] opInfo.engine is 'AIcoreEngine'"),
        ('"True"', "true", ":3: [descriptor] opInfo.userDefined must be there, as a string"),
        ("DT_BF16", "DT_BFLOAT16", ":13: [descriptor] input0 lists 'DT_BFLOAT16'"),
        ("input0", "input1", "[descriptor] input0.type must be there"),
        ("output0", "result", "[descriptor] CpuShift has no output0"),
    ],
)
def test_a_faulty_descriptor_is_refused(copy_of, right, wrong, message):
    folder = copy_of("cpu_shift")
    descriptor = folder / "op_kernel_aicpu" / "cpu_shift.json"
    descriptor.write_text(descriptor.read_text().replace(right, wrong))
    with pytest.raises(OpgenError, match=re.escape(message)):
        build_operator(folder, find_soc("ascend910b"), "aicpu")


def test_a_wrong_eigen_folder_is_named(monkeypatch, tmp_path):
    monkeypatch.setenv("EIGEN3_INCLUDE_DIR", str(tmp_path))
    with pytest.raises(OpgenError, match=r"EIGEN3_INCLUDE_DIR is .*, which has no unsupported/Eigen"):
        find_eigen()
