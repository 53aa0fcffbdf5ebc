"""The rules of vector code: as a program of values, and as a routine over buffers."""

from opgen.graphs import in_dependency_order
from opgen.ir.check import malformed
from opgen.ir.instructions import COMPARISONS, REDUCING, Kind, Op
from opgen.ir.program import Form, Program
from opgen.ir.routine import Buffer, Move, Routine, Space
from opgen.ir.values import Value

_FLOAT, _INT, _MASK = Kind.FLOAT, Kind.INT, Kind.MASK
_Typing = tuple[Kind, ...]  # the result, and then the operands


def _alike(operands: int, *kinds: Kind) -> set[_Typing]:
    return {(kind,) * (operands + 1) for kind in kinds}


_TYPINGS: dict[Op, set[_Typing]] = {
    **dict.fromkeys([Op.LOAD, Op.CONSTANT, Op.PARAMETER], _alike(0, *Kind)),
    **dict.fromkeys([Op.ADD, Op.SUB, Op.MUL, Op.MAX, Op.MIN], _alike(2, _FLOAT, _INT)),
    **dict.fromkeys([Op.ABS, Op.SQRT, Op.EXP, Op.LOG, Op.ROUND], _alike(1, _FLOAT)),
    **dict.fromkeys([Op.AND, Op.OR], _alike(2, _INT, _MASK)),
    **dict.fromkeys([Op.SHIFT_LEFT, Op.SHIFT_RIGHT, Op.SHIFT_RIGHT_UNSIGNED], _alike(1, _INT)),
    **{op: {(kind, _MASK, kind, kind) for kind in Kind} for op in (Op.SELECT, Op.CHOOSE)},
    **dict.fromkeys([Op.MUL_ADD, Op.AXPY, Op.FUSED_MUL_ADD], _alike(3, _FLOAT)),
    **{op: {(_MASK, _FLOAT, _FLOAT), (_MASK, _INT, _INT)} for op in COMPARISONS},
    Op.DIV: _alike(2, _FLOAT),
    Op.NOT: _alike(1, _INT, _MASK),
    **{op: {(_INT, _FLOAT)} for op in (Op.TO_INT, Op.TO_FLOAT8)},
    **{op: {(_FLOAT, _INT)} for op in (Op.TO_FLOAT, Op.FROM_FLOAT8)},
    Op.BITCAST: {(_INT, _FLOAT), (_FLOAT, _INT)},
    Op.ANY: {(_MASK, _FLOAT)},
    Op.REDUCE: _alike(1, _FLOAT, _INT),
    **dict.fromkeys([Op.SCAN, Op.SCAN_END], _alike(1, _FLOAT, _INT)),
    Op.PICK: {(_FLOAT, _FLOAT, _INT)},
    Op.FIND: {(_INT, _FLOAT, _FLOAT), (_INT, _INT, _INT)},
    Op.SCAN_INT64: _alike(2, _INT),
    Op.BROADCAST: _alike(1, *Kind),
    Op.REDUCED_LANES: _alike(0, _FLOAT),
    Op.REDUCE_INT64_PRODUCT: _alike(2, _INT),
    Op.NARROW: {(_FLOAT, _FLOAT, _INT), (_INT, _INT, _INT)},
    Op.INTEGER_POWER: _alike(4, _INT),
    Op.INTEGER_GCD: _alike(4, _INT),
}


def _problem(value: Value) -> str:
    kinds = (value.kind, *(operand.kind for operand in value.operands))
    if kinds not in _TYPINGS.get(value.op, ()):
        return f"{value.op.value} of ({', '.join(kind.value for kind in kinds[1:])}) gives {value.kind.value}"
    if value.uniform and not all(operand.uniform for operand in value.operands):
        return f"the host's {value.op.value} reads a tile"
    return "a reduction is as wide as its tile" if value.op in REDUCING and not value.is_reduced else ""


def check_program(program: Program) -> None:
    for value in in_dependency_order(program.roots, lambda value: value.operands):
        if problem := _problem(value):
            label = program.labels.get(value)
            raise malformed("program", problem, label.source if label else None)
    for store in program.stores:
        kind = _FLOAT if store.form in (Form.FLOAT, Form.TRUTH) else _INT
        if [plane.kind for plane in store.planes] != [kind] * store.form.planes:
            raise malformed("program", f"result {store.result} is not in the form that it is stored in")


def check_routine(routine: Routine) -> None:
    """One without steps is a custom body, or has loops over registers."""
    counts = (len(routine.planes), len(routine.shared_planes), routine.masks)
    sizes = dict(zip(Space, (*counts, routine.reduced_registers, routine.reduced_masks), strict=True))
    written = {(Space.INPUT, at) for at in range(len(routine.planes))}
    for step in routine.steps:
        sources = [source for source in step.sources if isinstance(source, Buffer)]
        targets = [b for b in (step.target, step.scratch) if isinstance(b, Buffer) and step.op is not Op.TRAP]
        if step.op is Move.LOOP:  # it has its own loads and stores
            written.update(step.detail.buffers.values())
            continue
        for buffer in (*sources, *targets):
            name = f"{buffer.space.value} {buffer.number}"
            if not 0 <= buffer.number < sizes[buffer.space]:
                raise malformed("routine", f"there is no {name}", step.source)
            if buffer in sources and (buffer.space, buffer.number) not in written:
                raise malformed("routine", f"{name} is read before it is written", step.source)
        if any(buffer.space is Space.INPUT for buffer in targets):
            raise malformed("routine", "an input is overwritten", step.source)
        written |= {(buffer.space, buffer.number) for buffer in targets}
    for output in routine.outputs if routine.steps else ():
        if not written.issuperset((Space.of(_FLOAT, output.is_reduced), at) for at in output.registers):
            raise malformed("routine", f"result {output.result} is never written")
