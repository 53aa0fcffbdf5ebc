"""Each IR's checker finds a fault that is planted in a sound operator."""

from dataclasses import replace

import pytest
from support.specs import plan, spec

from opgen.ir import graph
from opgen.ir import kernel as ir
from opgen.ir.check import MalformedIr
from opgen.ir.check.code import check_program, check_routine
from opgen.ir.check.graph import check_graph, check_stage
from opgen.ir.check.kernel import check_class
from opgen.ir.expressions import Scalar, Tensor, View
from opgen.ir.instructions import Kind, Op
from opgen.ir.routine import Buffer, Space
from opgen.ir.values import Value
from opgen.schedule.entries import SpecialisedFile
from opgen.schedule.names import OperatorNames

SCHEMA = "f(Tensor x, Tensor y, float scale=1.0) -> Tensor"


@pytest.fixture(scope="module")
def pointwise():
    return plan(spec(SCHEMA, "sqrt(x * scale) + y", ["float32"]))[0].kernels[0]


def test_a_graph_with_a_node_of_the_wrong_form(pointwise):
    operator, (branch,) = pointwise.operator, pointwise.operator.branches
    (result,) = branch.results
    for wrong, problem in [
        (graph.node(graph.Role.WHERE, None, [result], result.dtype), "a where has a NoneType and 1 operand"),
        (graph.tensor(2, result.dtype), "argument 2 is no tensor"),
    ]:
        with pytest.raises(MalformedIr, match=problem):
            check_graph(operator, replace(branch, results=(wrong,)))


def test_a_fused_group_that_lacks_an_input_or_a_domain():
    (stage,) = plan(spec("f(Tensor x) -> Tensor", "x - amax(x, -1, True)", ["float32"]))[0].kernels[0].stages
    with pytest.raises(MalformedIr, match="none of its inputs"):
        check_stage(replace(stage, inputs=()))
    with pytest.raises(MalformedIr, match="a value and a domain"):
        check_stage(replace(stage, parts=()))


def test_a_program_that_mixes_kinds_is_placed_in_the_spec(pointwise):
    program = pointwise.instances[0].routine.program
    (total,) = program.planes
    wrong = Value(Op.ADD, Kind.INT, total.operands, None, uniform=False)
    with pytest.raises(
        MalformedIr, match=r"op_specs/op.yaml:4:10: .* add of \(float32, float32\) gives int32"
    ):
        check_program(program.storing({total: wrong}))


def test_a_routine_out_of_order_or_out_of_bounds(pointwise):
    routine = pointwise.instances[0].routine
    first, *rest = routine.steps
    for steps, problem in [
        ((*rest, first), "register 0 is read before it is written"),
        ((replace(first, target=Buffer(Space.REGISTER, 7, Kind.FLOAT)), *rest), "there is no register 7"),
        ((replace(first, target=first.sources[0]), *rest), "an input is overwritten"),
    ]:
        with pytest.raises(MalformedIr, match=problem):
            check_routine(replace(routine, steps=steps))


def _without(kind, op=None):
    return lambda body: tuple(
        s for s in body if not (isinstance(s, kind) and op in (None, getattr(s, "op", None)))
    )


def _freed_first(body):
    frees = [s for s in body if isinstance(s, ir.QueueOp) and s.op is ir.Queueing.FREE]
    return (*body[:3], *frees, *(s for s in body[3:] if s not in frees))


def _on_halves(body):
    return tuple(
        replace(s, target=View(s.target, Tensor(Scalar.HALF))) if isinstance(s, ir.Compute) else s
        for s in body
    )


def _within_ub(body):
    return tuple(replace(s, origin=s.target) if isinstance(s, ir.Copy) else s for s in body)


@pytest.mark.parametrize(
    ("method", "edit", "problem"),
    [
        ("Init", _without(ir.Alloc), "inQueueX_ has no room in UB"),
        ("Init", _without(ir.Let), "is not declared where it is used"),
        ("Compute", lambda body: (body[0], *body), "xLocal is declared twice"),
        ("Compute", _without(ir.QueueOp, ir.Queueing.FREE), "goes through AllocTensor, EnQue, DeQue\\."),
        ("Compute", _freed_first, "xLocal is used after it went back to its queue"),
        ("Compute", _on_halves, "mul mixes element types"),
        ("CopyIn", _within_ub, "a copy is not between"),
    ],
)
def test_a_faulty_kernel(pointwise, method, edit, problem):
    sound = SpecialisedFile(pointwise, OperatorNames(pointwise.operator)).definitions[-1]
    check_class(sound, [{}])

    def edited(methods):
        return tuple(replace(m, body=edit(m.body)) if m.name == method else m for m in methods)

    with pytest.raises(MalformedIr, match=problem):
        check_class(replace(sound, public=edited(sound.public), private=edited(sound.private)), [{}])
