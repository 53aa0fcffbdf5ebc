"""A scan's steps as calls of the shared functions, and the scratch that those take.

Down a tile's rows, a scan is a Brent-Kung tree. dav-2201 has no quick shift between lanes, so a scan across
transposes the tile with TransDataTo5HD, scans down, and transposes back. The same code serves dav-3510.
"""

from collections.abc import Callable, Iterable
from fractions import Fraction

from opgen.ir.expressions import Callee, Expr, aliases_of, number
from opgen.ir.instructions import SCANNING, Op
from opgen.ir.kernel import Call
from opgen.ir.routine import Routine, Step
from opgen.schedule.general.operands import member
from opgen.schedule.row_code import operation

SCAN_STEPS = SCANNING | {Op.SCAN_END}
# As _common/kernel/row_scans.h needs for each lane of a tile and besides, and as log_scans.h needs.
SCAN_SCRATCH, _FURTHER_LANES, _TERMS_LANES = Fraction(23, 16), 640, 3072
_PLANES, _TERMS = "scan", "scanTerms"


def scratch_of(steps: Iterable[Step]) -> list[str]:
    """The units of the buffers that these need. All scans of a kernel share them."""
    ops = {step.detail.op for step in steps if step.op is Op.SCAN}
    return [_PLANES] * bool(ops) + [_TERMS] * (Op.LOG in ops)


def scratch_length(unit: object, sizes: Expr) -> Expr | None:
    """A scan down the rows works in place, and just then a tree has the length of a tile."""
    if unit != _PLANES:
        return number(_TERMS_LANES) if unit == _TERMS else None
    across = member(sizes, "tileLength") - member(sizes, "treeLength")
    return across // SCAN_SCRATCH.denominator * SCAN_SCRATCH.numerator + _FURTHER_LANES


def is_reversed(routines: Iterable[Routine]) -> bool:
    ways = {step.detail.is_reversed for routine in routines for step in routine.steps if step.op in SCANNING}
    assert len(ways) <= 1, "a pass takes its tiles in one order"
    return True in ways


def scan_call(
    step: Step,
    target: Expr,
    sources: list[Expr],
    scratch: Callable[[str], Expr],
    tile: Expr,
    in_registers: bool,
) -> Call:
    scan, buffers = step.detail, list(map(scratch, scratch_of([step])))
    order = ("/*kReversed=*/true",) * scan.is_reversed
    if step.op is Op.SCAN_END:
        callee = Callee("opgen::rows::TakeEnds", "tile_scans", order)
    elif step.op is Op.SCAN_INT64:
        callee = Callee("opgen::rows::ScanInt64", "tile_scans", (operation(scan.op),))
    elif scan.op is Op.LOG:
        callee = Callee("opgen::rows::ScanLogarithms", "log_scans", order)
    elif in_registers and scan.op in (Op.MAX, Op.MIN) and not scan.is_reversed:
        callee = Callee("opgen::lines::Scan", "line_scans", (operation(scan.op),))
    else:
        callee = Callee("opgen::rows::Scan", "tile_scans", (operation(scan.op), *order))
    arguments = target, *sources, *buffers, *[number(scan.word)] * (step.op is Op.SCAN_INT64), tile
    # In reverse, it fills its source's padding.
    writes = aliases_of(target, *buffers, *sources * (step.op is Op.SCAN and scan.is_reversed))
    return Call(callee, arguments, aliases_of(*sources), writes, source=step.source)
