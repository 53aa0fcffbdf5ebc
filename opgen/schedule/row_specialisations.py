"""Which of a staged operator's calls get a kernel of their own: matrices, in the dtypes that its spec lists.

A tensor's access and dtype are guesses at a usual call. The host checks them.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from opgen.dtypes import FLOATS, AnyDtype, Dtype
from opgen.ir.graph import Node, Role, constant
from opgen.ir.instructions import SCANNING, Op
from opgen.ir.operator import Branch, Operator
from opgen.ir.program import Form, Program
from opgen.ir.routine import Routine
from opgen.ir.slots import VIEWS, Indexing, ShapeOp, Slots
from opgen.ir.stages import Stage
from opgen.passes.fusion.rewriting import everywhere
from opgen.passes.generalise import parameters_for
from opgen.passes.signatures import Signature
from opgen.passes.specialise import Specialiser
from opgen.schedule.model import (
    MOST_TRIAL_BUFFERS,
    Access,
    RowCalls,
    RowSpecialisation,
    StagedKernel,
    Typing,
)
from opgen.schedule.names import Namer, OperatorNames, pascal, path_name
from opgen.schedule.queues import FIXED_EVENTS
from opgen.schedule.row_accesses import accesses_of, is_in_groups, rows_for_groups, with_columns_reduced
from opgen.schedule.row_code import root_stem
from opgen.schedule.specialisations import serving, typing_of, usual_signatures

# Beside a longer formula the general kernel adds little, and it has one copy for all dtypes.
_MOST_STEPS = 128
_GENERAL_ONLY = SCANNING | {Op.REDUCE_INT64_PRODUCT, Op.PICK}


def _has_steps(slots: Slots, slot: int) -> bool:
    """Whether a view leaves elements out between its own."""
    if slots.op(slot) not in VIEWS:
        return False
    skips = slots.op(slot) is ShapeOp.SLICE and slots[slot].operands[-1] is not constant(1)
    return skips or _has_steps(slots, slots[slot].parent)


def _is_in_memory(slots: Slots, stage: Stage) -> bool:
    """With at most one lookup."""
    views = [*(leaf.slot for leaf in stage.inputs), *(output.slot for output in stage.outputs)]
    lookups = {
        slots.root(leaf.slot) for leaf in stage.inputs if slots.op(slots.root(leaf.slot)) is ShapeOp.LOOKUP
    }
    has_rows = all(slots.has_strides(view) or slots.root(view) in lookups for view in views)
    is_stored = all(slots.has_strides(output.slot) for output in stage.outputs)
    is_along = any(slots.indexing(lookup) is Indexing.ALONG for lookup in lookups)
    if stage.shared or is_along:
        return False
    return has_rows and is_stored and len(lookups) <= 1 and not any(_has_steps(slots, view) for view in views)


def _launches(operator: Operator, stage: Stage) -> Iterator[tuple[frozenset[int], str]]:
    """The outputs that a launch usually stores, and a name if they are one result's. q and k may differ."""
    slots = operator.slots
    by_result: dict[int, set[int]] = defaultdict(set)
    for at, output in enumerate(stage.outputs):
        is_skipped = output.copy_of is not None and not slots.indexing(stage.inputs[output.copy_of].slot)
        if not is_skipped or not stage.outputs[1:]:
            by_result[slots.root(output.slot)].add(at)
    each = [frozenset(outputs) for outputs in by_result.values()]
    reads = [{read for at in outputs for read in stage.outputs[at].reads} for outputs in each]
    for_groups = rows_for_groups(operator, stage)
    in_rows = [{at for at in own if slots.has_strides(stage.inputs[at].slot)} - for_groups for own in reads]
    are_apart = each[1:] and all(in_rows) and sum(map(len, in_rows)) == len(set().union(*in_rows))
    for outputs in each if are_apart else ():
        stem = root_stem(OperatorNames(operator), stage.outputs[min(outputs)].slot)
        yield outputs, pascal(stem).removesuffix("Out")
    if each:
        is_copy = all(output.copy_of is not None for output in stage.outputs)
        yield frozenset().union(*each), "Copy" * is_copy


def _gradient_dtype(signature: Signature, branch: Branch, slot: int) -> AnyDtype:
    """The stage takes every gradient for float32. That of an argument or a result has its own dtype."""
    slots = signature.operator.slots
    owner = slots.owner(slot)
    if slots.op(owner) is ShapeOp.RESULT and isinstance(number := slots[owner].operands[-1], Node):
        return signature.value_dtype(branch.differentiated[int(number.detail)])
    return signature.inputs.get(owner, Dtype.FLOAT32)


def _typing(
    signature: Signature, branch: Branch, stage: Stage, routine: Routine, accesses: tuple[Access, ...]
) -> Typing | None:
    slots = signature.operator.slots
    rules = {leaf.detail: leaf.dtype for leaf in everywhere(stage.results, Role.TENSOR)}

    def of_input(at: int) -> AnyDtype:
        owner = slots.owner(stage.inputs[at].slot)
        if slots.op(owner) is ShapeOp.GRADIENT:
            return _gradient_dtype(signature, branch, slots[owner].parent)
        return signature.dtype(rules[at])

    results = [
        _gradient_dtype(signature, branch, own.slot) if own.accumulates else signature.value_dtype(result)
        for own, result in zip(stage.outputs, stage.results, strict=True)
    ]
    for output, access in zip(routine.outputs, accesses[len(routine.inputs) :], strict=True):
        if access is Access.SUMMED_ROW:
            results[output.result] = Dtype.FLOAT32
    typing = typing_of(routine, of_input, results, signature.unstored)
    has_long_words = any(operand.form is Form.INT64 for operand in routine.operands)
    return typing if typing and Dtype.INT64 not in typing and not has_long_words else None


def _can_schedule(kernel: StagedKernel, routine: Routine, accesses: tuple[Access, ...]) -> bool:
    """Each shared or summed row takes one of the events that queues need."""
    buffers = MOST_TRIAL_BUFFERS if kernel.is_tunable else kernel.buffers
    has_rows = not {Access.ROWS, Access.PICKED_ROW}.isdisjoint(accesses[: len(routine.inputs)])
    # The gradient of a group's row would be summed over the group.
    has_rows &= not (kernel.operator.is_backward and Access.GROUP_ROW in accesses)
    has_rows &= set(accesses[len(routine.inputs) :]) != {Access.SUMMED_ROW}
    fits = max(map(accesses.count, (Access.SHARED_ROW, Access.SUMMED_ROW))) + buffers <= FIXED_EVENTS
    is_short = len(routine.steps) <= _MOST_STEPS
    return has_rows and fits and is_short and all(step.op not in _GENERAL_ONLY for step in routine.steps)


def _signatures(operator: Operator) -> Iterator[Signature]:
    """A dtype argument is usually the tensors' own, or float32."""
    for signature in usual_signatures(operator):
        if {*signature.named.values()} <= {signature.main, Dtype.FLOAT32}:
            yield signature


@dataclass
class _Found:
    path: str
    routine: Routine
    accesses: tuple[Access, ...]
    calls: list[RowCalls]
    typings: dict[Typing, None] = field(default_factory=dict)

    def absorbs(self, other: "_Found") -> bool:
        """If the two differ only in their numbers, as with and without an optional eps."""
        own, theirs = self.calls[0], other.calls[0]
        counts = {(len(calls.stage.inputs), len(calls.stage.outputs)) for calls in (own, theirs)}
        is_alike = self.accesses == other.accesses and len(counts) == 1
        parameters = parameters_for(own.program, theirs.program) if is_alike and not other.calls[1:] else None
        if parameters is not None:
            self.calls.append(replace(theirs, parameters=parameters))
            self.typings |= other.typings
        return parameters is not None


def row_specialisations(
    kernel: StagedKernel,
    programs: Mapping[Stage, list[Program]],
    routine_of: Callable[[Program, Stage], Routine],
) -> tuple[RowSpecialisation, ...]:
    """`programs` has those of each stage's instances. Only a branch's best schedule gets any."""
    operator, specialiser = kernel.operator, cache(Specialiser)
    found: dict[object, _Found] = {}

    def add(stage: Stage, signature: Signature, branch: Branch, path: str) -> None:
        instances = kernel.stages[stage]
        in_floats = tuple(signature.value_dtype(result) in FLOATS for result in stage.results)
        for at in serving(signature, [instance.conditions for instance in instances]):
            conditions, program = specialiser(programs[stage][at])(signature, in_floats)
            program = with_columns_reduced(operator, stage, program)
            routine = routine_of(program, stage)
            accesses = accesses_of(operator, stage, routine)
            typing = _typing(signature, branch, stage, routine, accesses)
            if typing and _can_schedule(kernel, routine, accesses):
                new = _Found(
                    path, routine, accesses, [RowCalls(stage, instances[at], conditions, program, {})]
                )
                found.setdefault((stage, at, conditions, program), new).typings[typing] = None

    for signature in _signatures(operator):
        for branch in filter(signature.can_take, kernel.schedules):
            path = path_name(operator, branch, tensors_only=True) if len(kernel.schedules) > 1 else ""
            for stage in (
                s
                for s in kernel.schedules[branch][0].stages
                if not s.sort and _is_in_memory(operator.slots, s)
            ):
                for stored, own in _launches(operator, stage):
                    unstored = frozenset(range(len(stage.outputs))) - stored
                    add(stage, replace(signature, unstored=unstored), branch, own or path)

    kept: list[_Found] = []
    for each in found.values():
        if not any(earlier.absorbs(each) for earlier in kept):
            kept.append(each)
    namer, paths = Namer(), [each.path for each in kept]

    def name(each: _Found) -> str:
        dtype = pascal(next(iter(each.typings))[0].value)
        return namer.new(each.path + dtype * (paths.count(each.path) > 1) or "Rows")

    return tuple(
        RowSpecialisation(
            name(f),
            f.path * bool(kept[1:]),
            f.routine,
            tuple(f.typings),
            f.accesses,
            tuple(f.calls),
            any(is_in_groups(operator, calls.stage, f.accesses) for calls in f.calls),
        )
        for f in kept
    )
