"""A routine's steps, run on numpy buffers, give the bits of the graph that they were planned from."""

import random

import numpy as np
import pytest
from support import float_accuracy as accuracy
from support.evaluate import DTYPES, MEANINGS, evaluate
from support.float_cases import CASES
from support.specs import plan, spec

from opgen.ir.instructions import Kind, Op
from opgen.ir.program import Form, Loaded
from opgen.ir.routine import Buffer, Move, Space
from opgen.ir.values import load, maximum, parameter, rarely, where
from opgen.memory.allocate import allocate
from opgen.memory.order import executed, is_rare

STEPS = MEANINGS | {
    Op.AXPY: lambda a, b, scalar: a + b * scalar,
    Op.FUSED_MUL_ADD: lambda a, b, c: a * b + c,
    Op.ANY: lambda x, limit: not np.all(x < limit.constant),
    Move.FILL: lambda x: x,
    Move.COPY: lambda x: x,
}


def tensor(index):
    return Loaded(index, Form.FLOAT)


def run(routine, leaves):
    """A register lies in the input plane that it may share, and scratch is spoilt, as on the chip."""
    lanes = len(leaves[tensor(0)])
    rooms = {(Space.INPUT, at): leaves[plane] for at, plane in enumerate(routine.planes)}
    tests = {}

    def room(buffer):
        shared = routine.shared_planes[buffer.number] if buffer.space is Space.REGISTER else None
        return (buffer.space, buffer.number) if shared is None else (Space.INPUT, shared)

    def read(source):
        if isinstance(source, Buffer):
            return rooms[room(source)].view(DTYPES[source.kind])
        return tests[source] if source.op is Op.ANY else evaluate(source, leaves)

    for step in routine.steps:
        if not all(read(condition) == holds for condition, holds in step.guard):
            continue
        if step.op in (Op.AXPY, Op.FUSED_MUL_ADD):
            assert room(step.target) == room(step.sources[0])
        if step.op is Op.CHOOSE:
            result = read(step.sources[1 if read(step.sources[0]) else 2])
        else:
            with np.errstate(all="ignore"):
                result = STEPS[step.op](*map(read, step.sources), *[step.detail] * (step.detail is not None))
        if step.scratch:
            rooms[room(step.scratch)] = np.full(lanes, 7, np.float32)
        if isinstance(step.target, Buffer):
            with np.errstate(all="ignore"):
                rooms[room(step.target)] = np.broadcast_to(result, lanes).astype(DTYPES[step.target.kind])
        else:
            tests[step.target] = result
    return [read(Buffer(Space.REGISTER, output.registers[0], Kind.FLOAT)) for output in routine.outputs]


def assert_same_bits(roots, leaves):
    for got, root in zip(run(allocate(accuracy.program(*roots)), leaves), roots, strict=True):
        expected = np.broadcast_to(evaluate(root, leaves).astype(np.float32), got.shape)
        np.testing.assert_array_equal(got, expected)
        np.testing.assert_array_equal(np.signbit(got[got == 0]), np.signbit(expected[got == 0]))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.label)
def test_each_float_function_on_a_tame_tile_and_a_wild_one(case):
    rng = np.random.default_rng(0)
    root = accuracy.graph(case, at_run_time=True, source=tensor)
    for inputs in (np.float32(rng.uniform(0.1, 3, (case.tensors, 64))), accuracy.special_inputs(case)):
        scalars = dict(enumerate(case.scalars, case.tensors))
        assert_same_bits([root], {tensor(at): lanes for at, lanes in enumerate(inputs)} | scalars)


def random_graph(rng):
    """Sums of products under branches of both sorts, with much that is shared."""
    made = [load(tensor(at), Kind.FLOAT) for at in range(2)]
    flags = [parameter(at, Kind.MASK) for at in range(3)]
    for _ in range(rng.randint(2, 24)):
        a, b, c = (rng.choice(made[-4:] if rng.random() < 0.7 else made) for _ in range(3))
        forms = [
            a + b * 0.75,
            a - b * 1.5,
            a * b + c,
            a * b + b,
            maximum(a, -2),
            where(a < b, 0.5, c),
            where(rng.choice(flags), a, b),
            where(rng.choice(flags), a + b * 3, rng.choice([a, 2.0])),
            rarely(abs(a) > rng.choice([2, 1e6]), b * c + 1, c),
        ]
        made.append(rng.choice(forms))
    return [made[-1], *rng.sample(made, rng.randint(0, 2))]


@pytest.mark.parametrize("seed", range(150))
def test_random_graphs(seed):
    roots = random_graph(random.Random(seed))
    x, y = np.float32(np.random.default_rng(seed).standard_normal((2, 8)))
    for flags in range(8):
        assert_same_bits(roots, {tensor(0): x, tensor(1): y} | {at: flags >> at & 1 for at in range(3)})


def usual_ops(formula, schema="f(Tensor x, Tensor y, Scalar alpha=1) -> Tensor"):
    """The instructions of a usual tile, for each set of the host's conditions."""
    routine = plan(spec(schema, formula, backward="none"))[0].kernels[0].instances[0].routine
    found = {}
    for step in routine.steps:
        for guard, _ in executed(step):
            if not is_rare(guard):
                found.setdefault(guard, []).append(step.op)
    return list(found.values())


@pytest.mark.parametrize(("function", "op"), [("add", Op.ADD), ("sub", Op.SUB)])
def test_a_sum_with_alpha_of_one_is_one_instruction_and_no_branch_copies(function, op):
    branches = usual_ops(f"{function}(x, y, alpha=alpha)")
    assert [op] in branches
    assert not any(Op.CHOOSE in ops for ops in branches)


@pytest.mark.parametrize(
    ("formula", "ops"),
    [
        ("exp(x) + y * alpha", [Op.EXP, Op.AXPY]),
        ("exp(x) * y + y", [Op.EXP, Op.FUSED_MUL_ADD]),
        ("x + y * alpha", [Op.MUL, Op.ADD]),  # an input is never overwritten
        ("where(isposinf(x), 0.0, y)", [Op.EQUAL, Op.NOT, Op.SELECT]),
    ],
)
def test_cheaper_instructions_are_chosen(formula, ops):
    assert usual_ops(formula) == [ops]


@pytest.mark.parametrize(("reduced", "has_compounds"), [("amax({}, -1)", False), ("({})[..., 1:]", True)])
def test_passes_over_a_reduced_value_all_round_it_alike(reduced, has_compounds):
    """The gradient of amax looks for the lanes that equal the maximum, in another pass."""
    formula = reduced.format("exp(sqrt(x) * 3 + exp(y))")
    kernels = plan(spec("f(Tensor x, Tensor y) -> Tensor", formula))[0].kernels
    instances = [instance for kernel in kernels for each in kernel.stages.values() for instance in each]
    ops = {step.op for i in instances for routine in (i.whole, *i.in_passes) for step in routine.steps}
    assert bool(ops & {Op.AXPY, Op.FUSED_MUL_ADD}) == has_compounds
