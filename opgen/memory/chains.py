"""Cutting a long chain of register instructions into loops whose trips overlap.

Each result comes some cycles late, and the chip looks only so far ahead for other work. Of a long loop it
sees too few trips to keep both of its units busy.
"""

from collections.abc import Sequence
from itertools import pairwise

from opgen.ir.instructions import Op
from opgen.ir.values import Value
from opgen.memory.order import in_lanes
from opgen.memory.registers import Task

# As in the timing model. Two instructions start in a cycle, and a slow one counts as four.
_WINDOW, _LATENCY, _SLOW_LATENCY = 96, 4, 10
_SLOW = frozenset([Op.DIV, Op.SQRT, Op.EXP, Op.LOG])
# In cycles for each trip. A value that passes through UB also shortens the tile.
_FOR_A_LOOP, _FOR_A_PLANE = 2, 1.5
_SHORTEST = 10


def issue_cycles(ops: Sequence[object]) -> float:
    """Of one trip, with its mask."""
    return (1 + sum(4 if op in _SLOW else 1 for op in ops if isinstance(op, Op))) / 2


def _cycles(tasks: Sequence[Task]) -> float:
    ready: dict[Value, int] = {}
    loads = 0
    for task in tasks:
        read = [in_lanes(value) for value in task.operands if not value.uniform]
        loads += sum(value not in ready for value in read)
        start = max((ready.setdefault(value, _LATENCY) for value in read), default=0)
        if isinstance(task.op, Op):
            ready[task.value] = start + (_SLOW_LATENCY if task.op in _SLOW else _LATENCY)
    trips = 1 - _WINDOW // -(len(tasks) + loads + 2)
    return max(issue_cycles([task.op for task in tasks]), (max(ready.values(), default=0) + _LATENCY) / trips)


def _planes_before(tasks: Sequence[Task]) -> list[int]:
    """For each task, how many values a cut before it would pass on."""
    last_use = {in_lanes(value): at for at, task in enumerate(tasks) for value in task.operands}
    planes = [0] * len(tasks)
    for made, task in enumerate(tasks):
        for at in range(made, last_use.get(task.value, made)) if isinstance(task.op, Op) else ():
            planes[at + 1] += 1
    return planes


def in_short_chains(tasks: list[Task]) -> list[list[Task]]:
    planes, count = _planes_before(tasks), len(tasks)

    def cuts(loops: int) -> list[int]:
        reach = count // loops // 4
        evenly = (count * loop // loops for loop in range(1, loops))
        return [
            min(range(at - reach, at + reach + 1), key=lambda c: (planes[c], abs(c - at))) for at in evenly
        ]

    def runs(at: list[int]) -> list[list[Task]]:
        return [tasks[start:end] for start, end in pairwise([0, *at, count])]

    def cost(at: list[int]) -> float:
        return sum(map(_cycles, runs(at))) + sum(_FOR_A_LOOP + _FOR_A_PLANE * planes[cut] for cut in at)

    return runs(min(map(cuts, range(1, min(max(count // _SHORTEST, 1), 8) + 1)), key=cost))
