"""What is put into the text of vector and SIMT functions. The kernels in kernels/ show that it works."""

import re

import pytest

from opgen.sim.function_bodies import rewrite_functions

COUNTED = "for (uint16_t i = 0; i < n; ++i)"


def flaws(body):
    text = rewrite_functions(f"__simd_vf__ inline void f(int n) {{ {body} }}")
    assert text.count("_LOOP(") == body.count("for (")
    return re.findall(r'SOFTWARE_LOOP\("(.*?)"\)', text)


@pytest.mark.parametrize(
    "body",
    [
        f"{COUNTED} {{ g(i); }}",
        "for (uint16_t k = static_cast<uint16_t>(0); k < (n ? 1 : 2); k++) g(k);",
        f"if (n) {{ {COUNTED} {{ if constexpr (true) g(i); /* if */ }} }}",
        f"{COUNTED} {{" * 4 + "}" * 4 + f"{COUNTED} {{}} return;",
    ],
)
def test_hardware_loops(body):
    assert flaws(body) == []


@pytest.mark.parametrize(
    ("body", "flaw"),
    [
        ("for (uint16_t i = 1; i < n; ++i) {}", "starts at 0"),
        ("for (uint16_t i = 0, j = 0; i < n; ++i) {}", "one counter"),
        ("for (uint16_t i = 0; i < n; i += 2) {}", "step"),
        (f"{COUNTED} {{ if (i) g(i); }}", "branch"),
        (f"{COUNTED} g(i ? 1 : 2);", "branch"),
        (f"{COUNTED} {{" * 5 + "}" * 5, "inside 4 others"),
    ],
)
def test_software_loops(body, flaw):
    (found,) = flaws(body)
    assert flaw in found


@pytest.mark.parametrize(
    ("text", "bound"),
    [
        ("__simt_vf__ inline void f() {}", "1024"),
        ("__launch_bounds__(N * (1 + 1)) __simt_vf__ void f() {}", "N * (1 + 1)"),
        (
            "template <int N> __simt_vf__ LAUNCH_BOUND(N) void f(); template <int N> __simt_vf__ void f() {}",
            "N",
        ),
        (
            "template <int M> __simt_vf__ LAUNCH_BOUND(M) void f(); template <int N> __simt_vf__ void f() {}",
            "2048",
        ),
        ("__simt_vf__ LAUNCH_BOUND(8) void ff(); __simt_vf__ void f() {}", "1024"),
    ],
)
def test_a_simt_function_states_its_launch_bound(text, bound):
    assert re.findall(r"ENTER_THREAD\(\((.*)\)\)", rewrite_functions(text)) == [bound]


def test_other_code_and_all_line_numbers_stay():
    untouched = [
        "#define VF __simt_vf__",
        "int host(int a) { while (a) a /= 2; return a / 2; }",
        "// __simt_vf__ void commented() { a / b; }",
        '#include "folder/file.h"',
        '    g("a / b"); // c / d',
    ]
    lines = [
        *untouched[:3],
        "__simt_vf__ void f() {",
        *untouched[3:],
        "__ubuf__ float",
        "x[2]",
        "; a / b; }",
        "end",
    ]
    rewritten = rewrite_functions("\n".join(lines)).split("\n")
    assert [line for line in rewritten if line in untouched] == untouched
    assert (len(rewritten), "".join(rewritten).count("kThen")) == (len(lines), 1)


@pytest.mark.parametrize(
    "text", ["__simt_vf__ void f() {", "__simd_vf__ void f() { for (;", "__VEC_SCOPE__ }"]
)
def test_malformed_code_is_left_to_the_compiler(text):
    assert rewrite_functions(text) == text
