"""What is counted in the text of device functions. test_timing.py shows what the counts cost."""

import re
import subprocess

import pytest

from opgen.sim.recipes import INCLUDE
from opgen.sim.scalar_work import count_work
from opgen.toolchain.compiler import find_compiler


def counts(body):
    """The operators, divisions and loops of each run of statements."""
    text = count_work(f"__aicore__ inline void f(int n) {{ {body} }}")
    found = re.findall(r"OPGEN_SIM_WORK\((\d+), (\d+)[^,]*, (\d+)\)", text)
    return [tuple(map(int, run)) for run in found]


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("g(a, b); int c = a;", []),
        ("c = a * b + x[i]; c <<= 1;", [(4, 0, 0)]),
        ("T* p = &a; U<V<T>> q; const T& r = *p; T&& s = g<T>(q);", []),
        ("c = kSize * sizeof(T) + 1; constexpr int d = a * b; g(-1);", []),
        ("c = a / b; d = a % g(b);", [(2, 2, 0)]),
        ("c = a / 8 + a % kSize + a / sizeof(T) + a / (2 * SIZE);", [(7, 0, 0)]),
        ("c = a < b ? a : b; /* a / b */", [(2, 0, 0)]),
        (
            "if (a && b) { c = a + b; } else c = a / b; d = a - b;",
            [(4, 0, 0), (1, 0, 0), (1, 1, 0), (1, 0, 0)],
        ),
        ("if constexpr (kA && kB) { c = a + b; }", [(1, 0, 0)]),
        ("for (int i = a + b; i < a / b; ++i) g(i);", [(3, 0, 1), (4, 1, 0)]),
        ("switch (a) { case 1: c = a + b; break; default: c = a / b; }", [(2, 0, 0), (1, 0, 0), (1, 1, 0)]),
        ("auto g = [&](int i) { return i / b; };", [(1, 1, 0)]),
    ],
)
def test_counts(body, expected):
    assert counts(body) == expected


def test_a_parameter_that_divides_is_judged_by_its_value():
    assert "WORK(1, 0 + OPGEN_SIM_DIVIDES(n), 0)" in count_work("__aicore__ int f(int n) { return a / n; }")


@pytest.mark.parametrize(
    "text",
    [
        "int f(int a) { return a + a; }",
        "__aicore__ int f(int a); int g(int a) { return a + a; }",
        "#define F __aicore__ int f(int a) { return a + a; }",
        "__aicore__ void f(int a) {\n#if A\nif (a) {\n#else\nif (!a) {\n#endif\n++a; } }",
    ],
)
def test_what_is_left_alone(text):
    assert count_work(text) == text


AWKWARD = """
#define ALWAYS if (true)
struct Pair {
    __aicore__ constexpr Pair(int a) : first{a + 1}, second(a) { second += a; }
    int first, second;
};
__aicore__ constexpr int Awkward(int a, int b)
{
    int sum = Pair(a).second / b;
    if (a > 1) if (b > 2) sum += 1; else sum += 2;
    else for (int i = 0; i < 3; ++i) if (i) sum += 4; else sum += 8;
    do sum *= 3; while (sum < 50);
    if (a == 3)
#if 1
        sum += 5;
#else
        sum += 7;
#endif
    switch (b) { case 1: sum += 11; [[fallthrough]]; case 2: { sum += 13; } break; default: sum -= a; }
    ALWAYS { sum += 17; } else { sum += 19; }
    const int values[2]{a, b};
    for (const int value : values) sum += [&](int c) { return c * a; }(value);
    while (sum % 5 != 0) ++sum;
    return sum;
}
"""


def test_the_counted_text_means_the_same(tmp_path):
    counted = count_work(AWKWARD)
    assert counted.count("OPGEN_SIM_WORK") > 15 and counted.count("\n") == AWKWARD.count("\n")
    checks = (
        f"static_assert(plain::Awkward({a}, {b}) == counted::Awkward({a}, {b}));"
        for a in range(4)
        for b in range(1, 4)
    )
    source = tmp_path / "awkward.cpp"
    source.write_text(
        '#include "opgen_sim/calls/work.h"\n#define __aicore__\n'
        f"namespace plain {{{AWKWARD}}}\nnamespace counted {{{counted}}}\n{''.join(checks)}"
    )
    command = [*find_compiler().command, "-std=c++17", "-w", "-fsyntax-only", f"-I{INCLUDE}", source]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
