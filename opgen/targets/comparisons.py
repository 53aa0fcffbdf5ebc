"""Comparisons in Ascend C, which takes a scalar on the right only."""

from opgen.ir.instructions import Op

# Each with its mode, and the mode for swapped operands.
_MODES = {Op.EQUAL: ("EQ", "EQ"), Op.LESS: ("LT", "GT"), Op.LESS_EQUAL: ("LE", "GE")}


def operands_and_mode(op: Op, names: list[str], scalar_first: bool) -> tuple[str, str]:
    target, first, second = names
    operands = [target, second, first] if scalar_first else names
    return ", ".join(operands), f"AscendC::CMPMODE::{_MODES[op][scalar_first]}"
