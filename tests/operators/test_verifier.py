"""`opgen test` must catch a kernel that is wrong, also when it is only slightly wrong."""

import pytest
from support.specs import spec

from opgen.chips import find_soc
from opgen.verify.sample_text import from_json, in_words, to_json
from opgen.verify.suite import package_bench

# For each operator: its formula, a file of its own, and the fault that is put into that file.
FAULTS = {
    "constant": ("x * 1.5", "constant.asc", "1.5f", "1.50001f"),
    "approximate": (
        "1 / sqrt(x)",
        "approximate.asc",
        "AscendC::Sqrt(tmp0, xLocal, count);",
        "AscendC::Rsqrt(tmp0, xLocal, count); opgen::VectorBarrier();AscendC::Reciprocal(tmp0, tmp0, count);",
    ),
    "boundary": ("where(x < 1, x, 7)", "boundary.asc", "CMPMODE::LT", "CMPMODE::LE"),
    "unordered": ("where(x <= 1, 7, x * 0)", "unordered.asc", "opgen::AlignUp(count, 64)", "count / 64 * 64"),
    "tail": ("x + 2", "tail.asc", "2.0f, count", "count > 11000 ? 3.0f : 2.0f, count"),
    "strided": ("x * 2.5", "strided_general.asc", "2.5f", "2.50001f"),
    "slope": ("x * 3", "slope_backward.asc", "3.0f", "3.01f"),
    "overrun": ("x * 5", "overrun.asc", "5.0f, count", "5.0f, count == 33 ? 100000 : count"),
}


@pytest.fixture(scope="module")
def faulty(build_package):
    def edit(files):
        for name, (_, file, right, wrong) in FAULTS.items():
            path = f"csrc/{name}/dav-2201/{file}"
            assert right in files[path], files[path]
            files[path] = files[path].replace(right, wrong)
        return files

    texts = [spec(f"{name}(Tensor x) -> Tensor", fault[0], ["float32"]) for name, fault in FAULTS.items()]
    texts.append(spec("misread(Tensor x) -> Tensor", "x * sigmoid(x)", reference="torch.nn.functional.mish"))
    texts.append(spec("unchecked(Tensor x) -> Tensor", "x + 1", checks=["x.dim() > 9"]))
    return build_package("faulty_ops", texts, edit)


@pytest.mark.parametrize("name", [*FAULTS, "misread"])
def test_fault_is_caught(faulty, name):
    assert faulty.run_cases(name).failures


def test_a_failure_shows_the_input(faulty):
    assert any(
        "where x=1.0, it is 1.0 and should be 7.0" in text for text in faulty.run_cases("boundary").failures
    )


@pytest.mark.parametrize(
    ("name", "smallest"),
    [
        ("boundary", ["x = float32[]: 1.0"]),
        ("constant", ["x = float32[]: 1.0"]),
        ("slope", ["@mode = gradient", "x = float32[]: 0.0", "@grad0 = float32[]: 1.0"]),
        ("overrun", ["x = float32[33]: all 0.0"]),  # the simulator's fault, and no wrong answer
    ],
)
def test_a_failure_shrinks_and_repeats(faulty, name, smallest):
    bench = package_bench(faulty.planned[name], "faulty_ops", find_soc("ascend910b"))
    found = bench.smallest(bench.run().example)
    assert in_words(found.sample) == smallest
    again = bench.run_one(from_json(to_json(found.sample), bench.spec)).example
    assert again.message.split("\n")[0] == found.message.split("\n")[0]


def test_comparing_nothing_is_a_failure(faulty):
    assert "nothing was compared" in faulty.run_cases("unchecked").failures[0]
