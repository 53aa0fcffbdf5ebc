"""Seeded formulas of views, joins, lookups, reductions and writes, against Python running the same text.

Nothing of `opgen.verify` takes part. A batch is named by its seeds, so -k takes up a sweep where it stopped.
"""

from collections import Counter

import pytest
import torch
from support.one_unit import load_as_one_unit
from support.program_calls import RAISED, calls_of, observe
from support.random_indexing import random_indexing
from support.random_programs import random_program
from support.random_windows import random_windows
from support.specs import FLOATS, REPOSITORY, plan, spec

from opgen.chips import find_soc
from opgen.spec.source import SpecError

FOLDER = REPOSITORY / "build" / "tests" / "random_view_ops"
BATCH = 100
ALWAYS, EXHAUSTIVELY = 100, 5000
INDEXING = range(10_000, 10_400, 20)


def spec_of(name, program):
    """Most give each tensor its own dtypes, which saves compiling the instances for integers."""
    marks = {name: f"({letter}!)" for name, letter in zip(program.written, "abc", strict=False)}
    tensors = ", ".join(f"Tensor{marks.get(a.name, '')} {a.name}" for a in program.arguments)
    own = {a.name: ["int64", "int32"] for a in program.arguments if a.index_shape is not None}
    if sum(program.shape) % 8:
        own = {a.name: FLOATS for a in program.arguments} | own
    keys = {"arg_dtypes": own, "backward": program.backward}
    schema = f"{name}({tensors}) -> ({', '.join('Tensor' for _ in program.results)})"
    return spec(schema, program.text, FLOATS, **{key: value for key, value in keys.items() if value})


def fault_in(operator, program, call, expected):
    try:
        found = observe(program, call, operator, lambda storage: storage.npu())
        torch.npu.synchronize()
    except RAISED as error:
        return "" if expected is None else f"raised {error}"
    if expected is None:
        return "did not raise"
    return "; ".join(
        f"{name} {fault}" for name, value in expected.items() if (fault := value.fault(found[name]))
    )


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("first", range(0, EXHAUSTIVELY, BATCH), ids=lambda first: f"from{first:04}")
def test_matches_python(profile_file, exhaustive, first):
    if first >= ALWAYS and not exhaustive:
        pytest.skip("needs --exhaustive")
    check_batch({seed: random_program(seed) for seed in range(first, first + BATCH)})


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
@pytest.mark.parametrize("first", INDEXING, ids=lambda first: f"from{first}")
def test_indexed_reads_and_writes_match_python(profile_file, exhaustive, first):
    if first != INDEXING.start and not exhaustive:
        pytest.skip("needs --exhaustive")
    check_batch({seed: random_indexing(seed) for seed in range(first, first + INDEXING.step)})


@pytest.mark.filterwarnings("ignore:.*degrees of freedom")
def test_windows_match_python(profile_file, exhaustive):
    if not exhaustive:
        pytest.skip("needs --exhaustive")
    check_batch({seed: random_windows(seed) for seed in range(20_000, 20_006)})


def check_batch(programs):
    first = min(programs)
    planned, refusals, faults, counts = {}, [], [], Counter()
    for seed, program in programs.items():
        try:
            (planned[seed],) = plan(spec_of(f"views{seed}", program))
        except SpecError as error:
            refusals.append(f"seed {seed}: {error}")
    ops = load_as_one_unit(f"random_view_ops{first}", planned.values(), find_soc("ascend910b"), FOLDER)
    for seed in planned:
        program, answered = programs[seed], 0
        for call, expected in calls_of(program, seed):
            answered += expected is not None
            counts.update(["calls", *(name.split()[0] for name in expected or ["raising"])])
            if fault := fault_in(getattr(ops, f"views{seed}"), program, call, expected):
                faults.append(f"seed {seed}: {fault}\n{call}\n{program.text}\n{program.backward or ''}")
                break
        counts["unanswered"] += answered == 0
    print(
        f"from {first}: {len(planned)} formulas, {len(refusals)} refused, {dict(counts)}", *refusals, sep="\n"
    )
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
    assert len(refusals) + counts["unanswered"] <= len(programs) // 20
