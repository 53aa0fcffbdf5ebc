"""Operators as serving teams first write them, from the folder that OPGEN_SPECS_DIR names."""

import os
from pathlib import Path

import pytest
from support.specs import plan

FOLDER = Path(os.environ.get("OPGEN_SPECS_DIR", "none"))
pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="OPGEN_SPECS_DIR is not set")

# It needs lists of tensors.
REFUSED = {"foreach_adamw"}
NAMES = sorted({path.stem for path in FOLDER.glob("*.yaml")} - REFUSED)
# The others have a relative in the catalog, or run with --exhaustive.
QUICK = (
    "conv1d_update",
    "dequant_swiglu_quant",
    "dropout",
    "group_quant_fp8",
    "reject_greedy",
    "slot_mapping",
)


def text_of(name):
    return (FOLDER / f"{name}.yaml").read_text()


@pytest.fixture(scope="module")
def package(build_package, exhaustive):
    return build_package("first_written_ops", map(text_of, NAMES if exhaustive else QUICK))


@pytest.mark.parametrize("name", NAMES)
def test_works_as_it_stands(package, name):
    if name in package.planned:
        outcome = package.run_cases(name)
        assert outcome.failures == [] and outcome.passed > 10
    else:
        assert [entry.operator.name for entry in plan(text_of(name))] == [name]
