"""The meaning of an instruction graph in numpy, for tests that sweep many inputs without a build."""

from collections import Counter

import numpy as np

from opgen.graphs import in_dependency_order
from opgen.ir.instructions import Kind, Leeway, Op, Rounding

DTYPES = {Kind.FLOAT: np.float32, Kind.INT: np.int32, Kind.MASK: np.bool_}
ROUNDINGS = {
    Rounding.NEAREST: np.rint,
    Rounding.FLOOR: np.floor,
    Rounding.CEIL: np.ceil,
    Rounding.TRUNC: np.trunc,
}
INEXACT = (Op.DIV, Op.SQRT, Op.EXP, Op.LOG)


def _maximum(a, b):
    both_zero = (a == 0) & (b == 0)
    return np.where(both_zero, a + b, np.maximum(a, b))  # +0 wins


def _minimum(a, b):
    both_zero = (a == 0) & (b == 0)
    return np.where(both_zero, -(-a - b), np.minimum(a, b))  # -0 wins


def _to_int(x, rounding):
    rounded = np.nan_to_num(ROUNDINGS[rounding](x.astype(np.float64)), nan=0)
    return np.clip(rounded, -(2**31), 2**31 - 1)


MEANINGS = {
    Op.ADD: np.add,
    Op.SUB: np.subtract,
    Op.MUL: np.multiply,
    Op.DIV: np.divide,
    Op.MUL_ADD: lambda a, b, c: a.astype(np.float64) * b + c,
    Op.MAX: _maximum,
    Op.MIN: _minimum,
    Op.ABS: np.abs,
    Op.SQRT: np.sqrt,
    Op.EXP: lambda x: np.exp(x.astype(np.float64)),
    Op.LOG: lambda x: np.log(x.astype(np.float64)),
    Op.ROUND: lambda x, rounding: ROUNDINGS[rounding](x) + np.float32(0),
    Op.EQUAL: np.equal,
    Op.LESS: np.less,
    Op.LESS_EQUAL: np.less_equal,
    Op.AND: np.bitwise_and,
    Op.OR: np.bitwise_or,
    Op.NOT: np.invert,
    Op.SHIFT_LEFT: lambda n, amount: (n.view(np.uint32) << np.uint32(amount)).view(np.int32),
    Op.SHIFT_RIGHT: lambda n, amount: n >> amount,
    Op.SHIFT_RIGHT_UNSIGNED: lambda n, amount: (n.view(np.uint32) >> np.uint32(amount)).view(np.int32),
    Op.TO_INT: _to_int,
    Op.TO_FLOAT: lambda n: n,
    Op.BITCAST: lambda x: x.view(np.int32 if x.dtype == np.float32 else np.float32),
    Op.SELECT: np.where,
    Op.CHOOSE: np.where,
    Op.ANY: lambda x: np.any(x > 0),
}


def _perturbed(result, rng):
    """Moves each finite, non-zero lane by at most 1 ulp."""
    step = rng.integers(-1, 2, result.shape, dtype=np.int32)
    moved = (result.view(np.int32) + step).view(np.float32)
    return np.where(np.isfinite(result) & np.isfinite(moved) & (result != 0), moved, result)


def products_for_sums(order):
    """The float products that only one sum reads, which a compound instruction may leave unrounded."""
    readers = Counter(operand for value in order for operand in value.operands)
    sums = (value for value in order if value.op in (Op.ADD, Op.SUB) and value.kind is Kind.FLOAT)
    terms = (total.operands for total in sums if not any(term.uniform for term in total.operands))
    products = ([term for term in pair if term.op is Op.MUL and readers[term] == 1] for pair in terms)
    return {pair[-1] for pair in products if pair}


def evaluate(root, leaves, perturb_seed=None, fused=False):
    """The lanes of `root`. `leaves` maps the source of each load and parameter to its array or number."""
    rng = None if perturb_seed is None else np.random.default_rng(perturb_seed)
    order = in_dependency_order([root], lambda value: value.operands)
    last_reader = {operand: value for value in order for operand in value.operands}
    unrounded = products_for_sums(order) if fused else ()
    lanes = {}
    with np.errstate(all="ignore"):
        for value in order:
            if value.op is Op.CONSTANT:
                result = value.detail
            elif value.op in (Op.LOAD, Op.PARAMETER):
                result = leaves[value.detail]
            elif value in unrounded:
                result = np.multiply(*(lanes[operand] for operand in value.operands), dtype=np.float64)
            else:
                details = [] if isinstance(value.detail, Leeway | None) else [value.detail]
                result = MEANINGS[value.op](*(lanes[operand] for operand in value.operands), *details)
            dtype = np.float64 if value in unrounded else DTYPES[value.kind]
            result = np.atleast_1d(np.asarray(result).astype(dtype, copy=False))
            if rng is not None and value.op in INEXACT and not value.uniform:
                # The vendor's table of boundary values gives Exp(0) as exactly 1.
                is_documented = value.op is Op.EXP and lanes[value.operands[0]] == 0
                result = np.where(is_documented, result, _perturbed(result, rng))
            lanes[value] = result
            for operand in set(value.operands):
                if last_reader[operand] is value:
                    del lanes[operand]
    return lanes[root]


def instruction_count(*roots):
    """About how many vector instructions a tile takes when every path is taken."""
    order = in_dependency_order(roots, lambda value: value.operands)
    return sum(not value.uniform and value.op not in (Op.LOAD, Op.BITCAST) for value in order)
