"""Which of an operator's calls get a kernel of their own: those in the dtypes that its spec lists."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cache
from itertools import islice

from opgen.dtypes import FLOATS, AnyDtype, Dtype, in_order
from opgen.graphs import in_dependency_order
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Form, Program
from opgen.ir.routine import Routine
from opgen.ir.values import Guard
from opgen.memory.banks import Banks
from opgen.passes.lowering.cuts import CutProgram
from opgen.passes.saturating_stores import with_saturating_stores
from opgen.passes.signatures import Signature, signatures
from opgen.passes.specialise import Specialised, Specialiser, as_one_instruction
from opgen.schedule.conversions import can_load, can_store
from opgen.schedule.custom import CustomRoutine
from opgen.schedule.model import Instance, Specialisation, Typing
from opgen.schedule.names import Namer, pascal

# Arguments with dtypes of their own multiply the signatures. The most uniform come first.
_MOST_SIGNATURES = 32
_MOST_TRIED = 256


def _with_gradients(signature: Signature) -> Signature:
    """A gradient has the dtype of its result, which the formula may fix."""
    operator = signature.operator
    results = [result for branch in operator.branches for result in branch.results]
    tensors = (n for n in in_dependency_order(results, lambda n: n.operands) if n.role is Role.TENSOR)
    fixed = {
        node.detail: in_order(node.dtype.possible)[-1]
        for node in tensors
        if node.detail in signature.inputs and signature.inputs[node.detail] not in node.dtype.possible
    }
    return replace(signature, inputs={**signature.inputs, **fixed})


def usual_signatures(operator: Operator, zero_dims: frozenset[int] = frozenset()) -> Iterator[Signature]:
    listed = [dtype for dtype in operator.spec.dtypes if dtype in FLOATS or not operator.is_backward]
    for main in listed:
        tried = islice(signatures(operator, [main]), _MOST_TRIED)
        ranked = sorted(tried, key=lambda s: len({main, *s.inputs.values(), *s.named.values()}))
        for signature in ranked[: max(1, _MOST_SIGNATURES // len(listed))]:
            signature.zero_dims = zero_dims
            yield _with_gradients(signature) if operator.is_backward else signature


def serving(signature: Signature, cases: Sequence[Sequence[tuple[Node, bool]]]) -> Iterator[int]:
    """Of cases that the host tests in turn, those that may be the first to hold."""
    for at, conditions in enumerate(cases):
        outcomes = [(signature.outcome(condition), holds) for condition, holds in conditions]
        if all(outcome in (None, holds) for outcome, holds in outcomes):
            yield at
            if all(outcome is not None for outcome, _ in outcomes):
                return


def typing_of(
    routine: Routine,
    inputs: Callable[[int], object],
    outputs: Sequence[object],
    unstored: Collection[int] = (),
) -> Typing | None:
    """None if the routine does not take tensors in these dtypes."""
    loads = [(load.form, Dtype(inputs(load.argument))) for load in routine.inputs]
    stores = [(output.form, Dtype(outputs[output.result])) for output in routine.outputs]
    is_whole = sorted([*unstored, *(output.result for output in routine.outputs)]) == list(
        range(len(outputs))
    )
    fits = all(can_load(*load) for load in loads) and all(can_store(*store) for store in stores)
    return tuple(dtype.in_kernels for _, dtype in (*loads, *stores)) if fits and is_whole else None


def specialisations(
    operator: Operator,
    instances: Sequence[Instance],
    allocate: Callable[[Program], Routine],
    takes_halves: bool,
    zero_dims: frozenset[int] = frozenset(),
) -> list[Specialisation]:
    """In the order in which the host is to test them. Their banks are still to be chosen."""
    specialiser, routine_of = cache(Specialiser), cache(allocate)
    found: dict[tuple[int, Guard, Program, bool], dict[Typing, None]] = {}
    routines = {instance.routine.program: instance.routine for instance in instances}

    def forms(
        instance: Instance, signature: Signature, outputs: Sequence[object]
    ) -> Iterator[tuple[Specialised, bool]]:
        program = instance.routine.program
        if isinstance(instance.routine, CustomRoutine):
            yield Specialised((), program), False
            return
        special = specialiser(program)(signature, tuple(dtype in FLOATS for dtype in outputs))
        single = as_one_instruction(special.program) if takes_halves else None
        if single:
            yield Specialised(special.conditions + single.conditions, single.program), True
        if not single or single.conditions:
            saturating = with_saturating_stores(special.program, instance.branch.results)
            yield special._replace(program=saturating), False

    for signature in usual_signatures(operator, zero_dims):
        for branch in filter(signature.can_take, operator.branches):
            numbers = [at for at, instance in enumerate(instances) if instance.branch is branch]
            cases = [instances[at].conditions[len(branch.conditions) :] for at in numbers]
            outputs = signature.outputs(branch)
            for at in (numbers[case] for case in serving(signature, cases)):
                for (conditions, program), is_single in forms(instances[at], signature, outputs):
                    is_custom = isinstance(instances[at].routine, CustomRoutine)
                    routine = (
                        instances[at].routine if is_custom else routines.get(program) or routine_of(program)
                    )
                    if typing := typing_of(routine, signature.inputs.__getitem__, outputs):
                        found.setdefault((at, conditions, program, is_single), {})[typing] = None

    namer, result = Namer(), []
    for (at, conditions, program, is_single), typings in sorted(
        found.items(), key=lambda i: (i[0][0], not i[0][3])
    ):
        instance = instances[at]
        rivals = [key for key in found if key[0] == at and not key[3]]
        name = instance.name
        if is_single and rivals:
            name = f"{instance.path}Direct"
        elif rivals[1:]:
            name = instance.path + pascal(next(iter(typings))[0].value)
        is_custom = isinstance(instance.routine, CustomRoutine)
        routine = instance.routine if is_custom else routines.get(program) or routine_of(program)
        result.append(
            Specialisation(namer.new(name), instance, conditions, routine, tuple(typings), Banks(), is_single)
        )
    return result


def cut_specialisations(
    operator: Operator, branch: Branch, cut: CutProgram, results: int
) -> dict[Specialised, list[tuple[Signature, tuple[AnyDtype, ...]]]]:
    """Its forms for the usual dtypes. Each has its signatures, with the dtypes of the first results."""
    specialiser, found = Specialiser(cut.program), defaultdict(list)
    in_floats = tuple(store.form is Form.FLOAT for store in cut.program.stores)
    for signature in usual_signatures(operator):
        holds = all(signature.outcome(test) in (None, wanted) for test, wanted in cut.program.conditions)
        if holds and signature.can_take(branch):
            found[specialiser(signature, in_floats)].append((signature, signature.outputs(branch)[:results]))
    return found
