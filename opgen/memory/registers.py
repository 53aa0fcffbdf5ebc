"""A straight run of instructions as one hardware loop: its loads, its stores and its registers."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Collection, Hashable, Sequence
from dataclasses import dataclass

from opgen.ir.instructions import Kind, Leeway, Op
from opgen.ir.loops import Access, Loop, Register, RegisterStep
from opgen.ir.sources import Label
from opgen.ir.values import Value
from opgen.memory.order import in_lanes

# Beyond these, the compiler spills to UB. One of the masks is the loop's own.
VECTOR_REGISTERS, MASK_REGISTERS = 32, 8
# The vectors and masks to leave for calls that the library makes of many instructions. They write their
# result before they have read their operands for the last time.
_ROUTINES = {Op.DIV: (16, 4), Op.EXP: (4, 1), Op.LOG: (4, 1), Op.NARROW: (1, 0)}
_FIRST_TRY = 256
_SCALAR_POSITIONS = {
    **dict.fromkeys([Op.ADD, Op.MUL, Op.MAX, Op.MIN, Op.EQUAL, Op.NARROW], (1,)),
    **dict.fromkeys([Op.LESS, Op.LESS_EQUAL], (0, 1)),
}


@dataclass(frozen=True)
class Task:
    """An instruction, or an access to a value."""

    op: Op | Access
    value: Value
    detail: Hashable = None
    label: Label | None = None

    @property
    def operands(self) -> tuple[Value, ...]:
        if isinstance(self.op, Op):
            return self.value.operands
        return () if self.op is Access.BARRIER else (self.value,)

    @property
    def reserved(self) -> tuple[int, int]:
        is_single = isinstance(self.op, Access) or self.detail is Leeway.FLUSH
        return (0, 0) if is_single else _ROUTINES.get(self.value.op, (0, 0))

    def takes_scalar(self, position: int) -> bool:
        positions = _SCALAR_POSITIONS.get(self.op, ()) if isinstance(self.op, Op) else ()
        return self.operands[position].uniform and position in positions


class _Allocator:
    def __init__(self, tasks: Sequence[Task], hoisted: Collection[Value]) -> None:
        self.declared: Counter[Kind] = Counter()
        self.free: dict[Kind, list[int]] = {kind: [] for kind in Kind}
        self.held: dict[Value, int] = {}
        self.hoisted = hoisted
        self.steps: list[RegisterStep] = []
        self.last_use = {in_lanes(v): now for now, task in enumerate(tasks) for v in task.operands}
        # The watch keeps what it has seen, and a mask of all lanes.
        self.own_masks = 3 if any(task.op is Access.WATCH for task in tasks) else 1
        self.most_vectors = self.most_masks = 0

    def take(self, value: Value) -> Register:
        if not self.free[value.kind]:
            self.free[value.kind].append(self.declared[value.kind])
            self.declared[value.kind] += 1
        self.held[value] = self.free[value.kind].pop()
        return Register(value.kind, self.held[value], value.kind)

    def release(self, values: Sequence[Value]) -> None:
        for value in dict.fromkeys(reversed(values)):
            self.free[value.kind].append(self.held.pop(value))

    def fetch(self, operand: Value) -> Register:
        value = in_lanes(operand)
        if value not in self.held and value.uniform:
            self.steps.append(RegisterStep(Access.FILL, self.take(value), (value,)))
        elif value not in self.held:
            self.steps.append(RegisterStep(Access.LOAD, self.take(value), (), value))
        return Register(value.kind, self.held[value], operand.kind)

    def run(self, now: int, task: Task) -> None:
        in_registers = [v for at, v in enumerate(task.operands) if not task.takes_scalar(at)]
        sources = tuple(v if task.takes_scalar(at) else self.fetch(v) for at, v in enumerate(task.operands))
        dying = [
            value
            for value in map(in_lanes, in_registers)
            if value not in self.hoisted and (value.uniform or self.last_use[value] == now)
        ]
        vectors, masks = task.reserved
        if not vectors:
            self.release(dying)
        target = self.take(task.value) if isinstance(task.op, Op) else None
        if task.op is not Access.FETCH:
            self.steps.append(RegisterStep(task.op, target, sources, task.detail, task.label))
        held_masks = self.declared[Kind.MASK] - len(self.free[Kind.MASK])
        self.most_vectors = max(self.most_vectors, len(self.held) - held_masks + vectors)
        self.most_masks = max(self.most_masks, held_masks + masks)
        if vectors:
            self.release(dying)


def _allocated(tasks: Sequence[Task], hoisted: Collection[Value], kept: tuple[int, int] = (0, 0)) -> Loop:
    allocator = _Allocator(tasks, hoisted)
    for value in hoisted:
        allocator.fetch(value)
    before, allocator.steps = tuple(allocator.steps), []
    for now, task in enumerate(tasks):
        allocator.run(now, task)
    declared = allocator.declared
    # One is left for a 16-bit tensor on its way in or out.
    vectors = max(allocator.most_vectors, declared[Kind.FLOAT] + declared[Kind.INT]) + 1 + kept[0]
    masks = max(allocator.most_masks, declared[Kind.MASK]) + allocator.own_masks + kept[1]
    spare = VECTOR_REGISTERS - vectors if masks <= MASK_REGISTERS else -1
    return Loop(declared, before, tuple(allocator.steps), spare)


def fits(tasks: Sequence[Task]) -> bool:
    return _allocated(tasks, ()).spare >= 0


def longest_fitting(most: int, tasks_of: Callable[[int], Sequence[Task]]) -> int:
    """The greatest count whose tasks fit, or 0. It doubles first, so that the cost follows that count."""
    fitting, count = 0, min(_FIRST_TRY, most)
    while fits(tasks_of(count)):
        if count == most:
            return most
        fitting, count = count, min(2 * count, most)
    return fitting + bisect_left(range(fitting + 1, count), True, key=lambda n: not fits(tasks_of(n)))


def hardware_loop(tasks: Sequence[Task], kept_vectors: int = 0, kept_masks: int = 0) -> Loop:
    """Spare registers hold a row's own values and the most used constants, from before the loop."""
    plain = _allocated(tasks, (), (kept_vectors, kept_masks))
    loads = (step.detail for step in plain.body if step.op is Access.LOAD)
    of_rows = [value for value in loads if isinstance(value, Value) and value.is_reduced]
    fills = Counter(
        source
        for step in plain.body
        for source in step.sources
        if step.op is Access.FILL and isinstance(source, Value) and source.kind is not Kind.MASK
    )
    hoisted = [*of_rows, *(value for value, _ in fills.most_common())][: max(plain.spare, 0)]
    return _allocated(tasks, hoisted, (kept_vectors, kept_masks))
