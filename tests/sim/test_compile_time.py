"""What the simulator's headers refuse to compile, and how that is explained, with g++ and with clang."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

from opgen.sim.function_bodies import rewrite_functions
from opgen.sim.launch_syntax import rewrite_launches
from opgen.sim.recipes import INCLUDE
from opgen.sim.unsupported import explain_unsupported

FLOATS, BASIC = "half float", "half float int16_t int32_t"
INT8S, INT16S, INT32S, INT64S = (f"int{bits}_t uint{bits}_t" for bits in (8, 16, 32, 64))
INTEGERS = f"{INT8S} {INT16S} {INT32S} {INT64S}"
MOVABLE = f"{FLOATS} bfloat16_t {INT16S} {INT32S}"
TYPES = f"{INTEGERS} {FLOATS} bfloat16_t bool".split()

# For each form of call: the instructions, the types that they take on 2201, and those that 3510 adds.
DTYPES = [
    ("x, x, x, 8", "Add Sub Max Min", BASIC, f"bfloat16_t {INTEGERS}"),
    ("x, x, x, 8", "Mul", BASIC, f"bfloat16_t {INT16S} {INT32S} {INT64S}"),
    ("x, x, x, 8", "Div", FLOATS, f"{INT16S} {INT32S} {INT64S}"),
    ("x, x, x, 8", "And", f"{INT16S} {INT32S}", INTEGERS),
    ("x, x, x, 8, 1, {}", "Or", INT16S, INT32S),
    ("x, x, s, 8", "Adds Maxs Mins", BASIC, f"bfloat16_t {INT8S} {INT64S}"),
    ("x, x, s, 8", "Muls", BASIC, f"bfloat16_t {INT64S}"),
    ("x, x, s, 8", "ShiftLeft ShiftRight", f"{INT16S} {INT32S}", INTEGERS),
    ("x, x, 8", "Abs", FLOATS, "int8_t int16_t int32_t int64_t"),
    ("x, x, 8", "Exp Ln Sqrt Rsqrt", FLOATS, ""),
    ("x, x, 8", "Not", INT16S, f"{INTEGERS} {FLOATS}"),
    ("bits, x, x, CMPMODE::EQ, 64", "Compare", f"{FLOATS} int32_t", f"{INTEGERS} bfloat16_t"),
    ("x, bits, x, x, SELMODE::VSEL_TENSOR_TENSOR_MODE, 8", "Select", FLOATS, f"{INTEGERS} bfloat16_t"),
    ("x, s, 8", "Duplicate", MOVABLE, f"{INTEGERS} bool"),
    ("x, s, 8", "CreateVecIndex", BASIC, "int8_t int64_t"),
    ("x, x, offsets, 0, 8", "Gather", MOVABLE, INTEGERS),
    ("x, x, x, 8", "ReduceSum", FLOATS, f"{INT32S} {INT64S}"),
    ("x, x, x, 8", "ReduceMax ReduceMin", FLOATS, f"{INT16S} {INT32S} {INT64S}"),
    ("x, gm, 8", "DataCopy", f"{MOVABLE} {INTEGERS}", "bool"),
]
PRELUDE = """#include "kernel_operator.h"
using namespace AscendC; LocalTensor<uint8_t> bits; LocalTensor<uint32_t> offsets;
"""


@pytest.fixture(params=["g++", "clang++"])
def compiler(request):
    if shutil.which(request.param) is None:
        pytest.skip(f"{request.param} is not installed")
    return request.param


def compile_errors(compiler, text, arch=2201, stage=("-fsyntax-only",)):
    all_errors = "-ferror-limit=0" if compiler == "clang++" else "-fmax-errors=0"
    command = [compiler, "-std=c++17", *stage, all_errors, f"-D__NPU_ARCH__={arch}", f"-I{INCLUDE}"]
    source = rewrite_functions(rewrite_launches(f'{PRELUDE}#line 1 "op.asc"\n{text}\n'))
    env = {**os.environ, "LC_ALL": "C.UTF-8"}
    return subprocess.run(
        [*command, "-xc++", "-"], input=source, env=env, capture_output=True, text=True
    ).stderr


@pytest.mark.parametrize("arch", [2201, 3510])
def test_each_instruction_takes_its_own_types_only(compiler, arch):
    calls = [
        (f"{name}({arguments})", dtype, dtype in f"{everywhere} {added if arch == 3510 else ''}".split())
        for arguments, names, everywhere, added in DTYPES
        for name in names.split()
        for dtype in TYPES
    ]
    text = "\n".join(
        f"void f{number}(LocalTensor<{dtype}> x, GlobalTensor<{dtype}> gm, {dtype} s) {{ {call}; }}"
        for number, (call, dtype, _) in enumerate(calls)
    )
    errors = compile_errors(compiler, text, arch)
    refused = {calls[int(line) - 1] for line in re.findall(r"op\.asc:(\d+):", errors)}
    assert refused == {call for call in calls if not call[2]}
    assert errors.count("error: ") == len(refused)


@pytest.mark.parametrize(
    ("statement", "explanation"),
    [
        ("AscendC::Conv3D(x);", "[unsupported] the simulator has no AscendC::Conv3D"),
        ("AscendC::TopKInfo info;", "[unsupported] the simulator has no AscendC::TopKInfo"),
        ("AscendC::Reg::RegTensor<float> r;", "[chip] Reg needs dav-3510"),
        ("x.ToFile();", "[unsupported] the simulator has no AscendC::LocalTensor::ToFile"),
        ("RpSort16(x, x, 1);", "[unsupported] the simulator has no RpSort16"),
        ("aclrtLaunchCallback();", "[unsupported] the simulator has no aclrtLaunchCallback"),
        ("DataCopy(x, x, x, x);", "[unsupported] the simulator has no form of DataCopy"),
        ("set_vector_mask(0, 1);", "[unsupported] the simulator has no set_vector_mask"),
        ("AscendC::SetCtrlSpr<48, 48>(0);", "[chip] SetCtrlSpr needs dav-3510"),
        ("AscendC::GetUserWorkspace(0);", "[registry] AscendC::GetUserWorkspace is for the kernel of an"),
        ("aclrtSynchronizeDevice();", "[scope] aclrtSynchronizeDevice is not in scope here"),
        ("Sin(bits, bits, 8);", "[dtype] Sin does not take this element type"),
        ("Adds(x, x, 1, 8);", "[dtype] the operands of Adds differ in type"),
        ("TQue<TPosition::A1, 1> queue;", "[unsupported] cube queues"),
        ("Div(bits, bits, bits, 8);", "[dtype] Div does not take this element type on dav-2201"),
        ("Cast(bits, x, RoundMode::CAST_RINT, 8);", "[dtype] Cast has no such pair of types on dav-2201"),
        ("PipeBarrier<PIPE_S>();", "[event] the scalar pipe has no barrier"),
    ],
)
def test_what_does_not_compile_is_explained_at_its_line(compiler, statement, explanation):
    errors = compile_errors(compiler, f"void f(LocalTensor<float> x) {{\n{statement}\n}}")
    assert explain_unsupported(errors).startswith(f"op.asc:2: {explanation}"), errors


@pytest.mark.parametrize(
    "text",
    ['#include "simt_api/asc_simt.h"', "__simd_vf__ inline void f() {}", "void f() { MicroAPI::MaskReg m; }"],
)
def test_the_950_s_styles_are_refused_on_the_910b(compiler, text):
    assert re.match(r"\S+: \[chip\] \w+ needs dav-3510", explain_unsupported(compile_errors(compiler, text)))


ON_REGISTERS = """using namespace Reg;
template <typename T> RegTensor<T> r;
MaskReg m;
float* p;
constexpr auto kZero = RegLayout::ZERO;
constexpr auto kRint = RoundMode::CAST_RINT;
template <RegLayout layout, SatMode saturation, RoundMode rounding>
constexpr CastTrait kTrait = {layout, saturation, MaskMergeMode::ZEROING, rounding};
constexpr DivSpecificMode kExact = {MaskMergeMode::ZEROING, true};
void ByValue(int), ByReference(int&);
"""
_CHOICE = re.compile(r"\bX\b")
# A statement in which X stands for the choice, the faulty choice, the right one, and the rule.
REGISTER_CHOICES = [
    ("Mul(r<X>, r<X>, r<X>, m)", "int8_t", "bfloat16_t", "dtype"),
    ("Muls(r<X>, r<X>, 2, m)", "bfloat16_t", "uint16_t", "dtype"),
    ("And(r<X>, r<X>, r<X>, m)", "float", "bool", "dtype"),
    ("Sqrt(r<X>, r<X>, m)", "bfloat16_t", "half", "dtype"),
    ("Arange(r<X>, 0)", "uint32_t", "int8_t", "dtype"),
    ("Div<X, &kExact>(r<X>, r<X>, r<X>, m)", "half", "float", "dtype"),
    ("ShiftLeft(r<uint32_t>, r<uint32_t>, r<X>, m)", "uint32_t", "int32_t", "dtype"),
    ("Reduce(r<X>, r<int16_t>, m)", "int16_t", "int32_t", "dtype"),
    ("LoadAlign(r<X>, p)", "int32_t", "float", "dtype"),
    ("Gather(r<float>, p, r<X>, m)", "int32_t", "uint32_t", "dtype"),
    ("Cast<X, float, kTrait<kZero, SatMode::SAT, kRint>>(r<X>, r<float>, m)", "int8_t", "int16_t", "dtype"),
    (
        "Cast<half, float, kTrait<kZero, SatMode::X, kRint>>(r<half>, r<float>, m)",
        "UNKNOWN",
        "SAT",
        "cast-mode",
    ),
    (
        "Cast<half, float, kTrait<RegLayout::X, SatMode::SAT, kRint>>(r<half>, r<float>, m)",
        "TWO",
        "ONE",
        "cast-mode",
    ),
    ("Truncate<float, RoundMode::X>(r<float>, r<float>, m)", "CAST_ODD", "CAST_CEIL", "cast-mode"),
    ("X<float, MaskMergeMode::MERGING>(r<float>, r<float>, r<float>, m)", "Sub", "Max", "mode"),
    ("LoadAlign<float, LoadDist::X>(r<float>, p)", "DIST_DINTLV_B32", "DIST_BRC_B32", "mode"),
    ("LocalMemBar<MemType::VEC_LOAD, MemType::X>()", "VEC_LOAD", "VEC_STORE", "mode"),
    ("CreateMask<X, MaskPattern::VL128>()", "float", "half", "mode"),
    ("int n; asc_vf_call<X>(n)", "ByReference", "ByValue", "vector-function"),
    ("int n; Simt::VF_CALL<X>(32, n)", "ByReference", "ByValue", "vector-function"),
    ("Simt::AtomicXor((X*)p, 1)", "float", "int64_t", "dtype"),
    ("__VEC_SCOPE__ { X (p) {} }", "while", "if", "vector-function"),
]


def test_what_the_950_s_styles_do_not_take(compiler):
    def errors(column):
        lines = [
            f"void f{n}() {{ {_CHOICE.sub(row[column], row[0])}; }}" for n, row in enumerate(REGISTER_CHOICES)
        ]
        return compile_errors(compiler, ON_REGISTERS + '#line 1 "op.asc"\n' + "\n".join(lines), 3510)

    assert errors(2) == ""
    refused = re.findall(r"op\.asc:(\d+): \[([\w-]+)\]", explain_unsupported(errors(1)))
    assert {(int(line), rule) for line, rule in refused} == {
        (n + 1, row[3]) for n, row in enumerate(REGISTER_CHOICES)
    }


def test_a_missing_vendor_header_is_named(compiler):
    errors = compile_errors(compiler, '#include "lib/matmul_intf.h"')
    assert (
        explain_unsupported(errors) == "op.asc:1: [unsupported] the simulator has no header lib/matmul_intf.h"
    )


def test_a_name_that_exists_is_not_called_missing(compiler):
    header = explain_unsupported(compile_errors(compiler, '#include "tiling/tiling_api.h"'))
    assert header == "op.asc:1: [registry] the simulator has tiling/tiling_api.h for operator folders only"
    text = "void f() { Later(); }\nvoid Later();"
    assert explain_unsupported(compile_errors(compiler, text), {Path("op.asc"): text.encode()}) == ""


@pytest.mark.parametrize(
    "text", ["int f() { return lenght; }", '#include "my_tiling.h"', "void g(); int x = g(1);"]
)
def test_an_ordinary_mistake_is_not_blamed_on_the_simulator(compiler, text):
    errors = compile_errors(compiler, text)
    assert "error" in errors
    assert explain_unsupported(errors) == ""


@pytest.mark.parametrize(
    ("faulty", "fixed", "message"),
    [
        ("half f(half a) { return a * a; }", "half f(half a) { return float(a) * float(a); }", "deleted"),
        (
            "struct T { int n = 0; }; void k(T); void f() { k<<<1>>>(T()); }",
            "struct T { int n; }; void k(T); void f() { k<<<1>>>(T()); }",
            "POD struct",
        ),
    ],
)
def test_scalar_code_that_the_vendor_s_compiler_refuses(compiler, faulty, fixed, message):
    assert message in compile_errors(compiler, faulty)
    assert compile_errors(compiler, fixed) == ""


CAST = "Cast(y, x, %s, 8);"
NONE, RINT = "RoundMode::CAST_NONE", "RoundMode::CAST_RINT"


def cast_errors(compiler, statement):
    text = f"void f(LocalTensor<bfloat16_t> y, LocalTensor<float> x, RoundMode m) {{\n{statement}\n}}"
    errors = compile_errors(compiler, text, stage=("-c", "-fPIC", "-o", os.devnull))
    return errors and explain_unsupported(errors, {Path("op.asc"): text.encode(), Path("op.h"): b"\n\n"})


@pytest.mark.parametrize(
    "statement",
    [
        CAST % NONE,
        CAST % "RoundMode::CAST_ODD",
        f"constexpr RoundMode mode = {NONE}; {CAST % 'mode'}",
        f"Cast<bfloat16_t, float>(y, x, {NONE}, 64, 1, {{1, 1, 4, 8}});",
        CAST % f"std::integral_constant<RoundMode, {NONE}>()",
        f"ScalarCast<float, half, {RINT}>(1);",
    ],
)
def test_a_wrong_constant_cast_mode_does_not_compile(compiler, statement):
    assert cast_errors(compiler, statement).startswith("op.asc:2: [cast-mode]")


def test_a_cast_mode_that_is_right_or_not_constant_compiles(compiler):
    modes = [RINT, "m", f"x.GetSize() ? {RINT} : {NONE}", f"std::integral_constant<RoundMode, {RINT}>()"]
    assert cast_errors(compiler, " ".join(CAST % mode for mode in modes)) == ""


def test_common_spellings_compile(compiler):
    text = """void f(LocalTensor<half> x, LocalTensor<int32_t> y, int n) {
        if (g_coreType == AIC || unlikely(n == 0)) return;
        static_assert(SupportType<half, float, half>() && !SupportType<half, float>());
        static_assert(Std::min(1, 2) == 1 && Std::max(1u, ONE_BLK_FLOAT_NUM) == 8);
        assert(n > 0, "n is %d", n);
        x(0) = (float)x(1) + Cast(Cast(1.0f));
        x(1) = x(0);
        half first = x(0);
        y(0) |= ScalarGetSFFValue<1>(FULL_MASK) + static_cast<int>(x(0));
        Adds(x, x, (half)1.0, B16_DATA_NUM_PER_REPEAT);
    }"""
    assert compile_errors(compiler, text) == ""
