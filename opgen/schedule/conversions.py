"""Between the dtype that a tensor is stored in and the 32-bit lanes that a routine computes on."""

from collections.abc import Callable, Sequence

from opgen.dtypes import FLOATS, HALVES, Dtype
from opgen.ir.expressions import Callee, Expr, Scalar, aliases_of, number, viewed
from opgen.ir.instructions import Op, Rounding
from opgen.ir.kernel import Block, Call, Compute
from opgen.ir.program import Form
from opgen.ir.routine import Move

_AS_STORED = {Form.FLOAT: Dtype.FLOAT32, Form.INT32: Dtype.INT32}


def needs_no_cast(form: Form, dtype: Dtype) -> bool:
    return _AS_STORED.get(form) is dtype


def passes_through_halves(dtype: Dtype) -> bool:
    """The chip converts 8-bit types to and from float16 only."""
    return dtype.size == 1


def can_load(form: Form, dtype: Dtype) -> bool:
    return form is Form.FLOAT or dtype not in FLOATS


def can_store(form: Form, dtype: Dtype) -> bool:
    if form is Form.TRUTH:
        return dtype in (Dtype.BOOL, Dtype.INT8)  # see saturating_stores.py
    return (form is Form.FLOAT) == (dtype in FLOATS) and (form is Form.INT64 or dtype is not Dtype.INT64)


def _cast(target: Expr, source: Expr, count: Expr, rounds: bool = False) -> Compute:
    return Compute(Move.CAST, target, (source,), count, Rounding.NEAREST if rounds else None)


def _word(target: Expr, source: Expr, word: int, count: Expr) -> Call:
    arguments = target, viewed(source, Scalar.INT32), number(word), count
    return Call(Callee("opgen::TakeWords", "words"), arguments, aliases_of(source), aliases_of(target))


def _to_floats(dtype: Dtype, stored: Expr, floats: Expr, halves: Callable[[], Expr], count: Expr) -> Block:
    if passes_through_halves(dtype):
        return _cast(halves(), stored, count), _cast(floats, halves(), count)
    return (_cast(floats, stored, count, rounds=dtype in (Dtype.INT32, Dtype.INT64)),)


def _to_ints(dtype: Dtype, stored: Expr, ints: Expr, halves: Callable[[], Expr], count: Expr) -> Block:
    if dtype is Dtype.INT64:
        return (_word(ints, stored, 0, count),)
    if dtype is Dtype.INT32:
        return (Compute(Move.COPY, ints, (stored,), count),)
    between = halves() if passes_through_halves(dtype) else viewed(ints, Scalar.FLOAT)
    return _cast(between, stored, count), _cast(ints, between, count, rounds=True)


def loaded(
    form: Form, dtype: Dtype, stored: Expr, words: Sequence[Expr], halves: Callable[[], Expr], count: Expr
) -> Block:
    if form is Form.FLOAT:
        return _to_floats(dtype, stored, words[0], halves, count)
    block = _to_ints(dtype, stored, words[0], halves, count)
    if form is not Form.INT64:
        return block
    low, high = words
    is_whole = dtype is Dtype.INT64
    return *block, _word(high, stored, 1, count) if is_whole else Compute(
        Op.SHIFT_RIGHT, high, (low,), count, 31
    )


def stored_as(
    form: Form, dtype: Dtype, stored: Expr, lanes: Expr, halves: Callable[[], Expr], count: Expr
) -> Block:
    """To any dtype but int64. The lanes are spent."""
    if dtype in HALVES:
        return (_cast(stored, lanes, count, rounds=True),)
    if dtype.size == 4:
        return (Compute(Move.COPY, stored, (lanes,), count),)
    if form is Form.TRUTH:
        to_odd = Compute(Move.CAST, halves(), (lanes,), count, Rounding.ODD)
        return to_odd, _cast(stored, halves(), count, rounds=True)
    # Cast would saturate, and PyTorch wraps. An int8 is stored as the uint8 with the same bits.
    unused, floats = 32 - 8 * dtype.size, viewed(lanes, Scalar.FLOAT)
    shift = Op.SHIFT_RIGHT if dtype is Dtype.INT16 else Op.SHIFT_RIGHT_UNSIGNED
    wrapped = (Compute(op, lanes, (lanes,), count, unused) for op in (Op.SHIFT_LEFT, shift))
    if dtype is Dtype.INT16:
        return *wrapped, _cast(stored, lanes, count)
    as_floats = _cast(floats, lanes, count, rounds=True)
    return (
        *wrapped,
        as_floats,
        *stored_as(Form.TRUTH, dtype, viewed(stored, Scalar.UINT8), floats, halves, count),
    )
