"""The basic instructions, and what each gives for constants."""

import math
import operator
import struct
from collections.abc import Callable
from enum import Enum
from typing import Any, NamedTuple


class QuickEnum(Enum):
    """Enum hashes a member's name in Python, which the planner would do a million times."""

    __hash__ = object.__hash__


class Kind(QuickEnum):
    """What a lane holds."""

    FLOAT = "float32"
    INT = "int32"
    MASK = "mask"


class Op(QuickEnum):
    # Leaves
    LOAD = "load"  # a tile of a tensor argument
    CONSTANT = "constant"
    PARAMETER = "parameter"  # a number that the host works out at each call

    # Floats and ints. Ints wrap; MAX and MIN pass NaN on.
    ADD = "add"
    SUB = "sub"
    MUL = "mul"
    MAX = "max"
    MIN = "min"
    EQUAL = "equal"

    # Floats. DIV, SQRT, EXP and LOG may be 1 ulp off on a chip.
    DIV = "div"
    ABS = "abs"
    SQRT = "sqrt"
    EXP = "exp"
    LOG = "log"
    ROUND = "round"  # to a whole number; a zero result may lose its sign
    LESS = "less"
    LESS_EQUAL = "less_equal"

    # Ints and masks
    AND = "and"
    OR = "or"
    NOT = "not"

    # Ints, by a constant amount
    SHIFT_LEFT = "shift_left"
    SHIFT_RIGHT = "shift_right"
    SHIFT_RIGHT_UNSIGNED = "shift_right_unsigned"

    TO_INT = "to_int"  # saturates, and NaN gives 0
    TO_FLOAT = "to_float"  # ties to even
    BITCAST = "bitcast"  # costs nothing
    SELECT = "select"

    # Control. Work that only one side of a CHOOSE needs is skipped when the other is taken.
    CHOOSE = "choose"  # by a condition that holds for the whole tile
    ANY = "any"  # whether any lane of the tile is above zero

    # Between a row kernel's full values and its reduced ones, which have one lane for each reduction
    REDUCE = "reduce"  # by ADD, MUL, MAX or MIN
    BROADCAST = "broadcast"
    REDUCED_LANES = "reduced_lanes"  # how many lanes of this tile a reduction takes, as a float
    REDUCE_INT64_PRODUCT = "reduce_int64_product"  # one word of a 64-bit product, lane by lane
    PICK = "pick"  # the lane at a reduced index, or 0 if this tile does not have it
    FIND = "find"  # the position of a line's first lane that is NaN or has a reduced value

    # Along the dimension that a row kernel reduces, within one tile. The detail is a Scan.
    SCAN = "scan"
    SCAN_INT64 = "scan_int64"  # one word of it, lane by lane
    SCAN_END = "scan_end"  # the lane at which a scan ends, as a reduced value

    # Routines in the generated headers
    NARROW = "narrow"  # round or wrap to a dtype that is known only at the call
    INTEGER_POWER = "integer_power"  # one word of a 64-bit power, lane by lane
    INTEGER_GCD = "integer_gcd"  # ... and of a greatest common divisor

    # Only once planned: it stops the kernel. In an ATVOSS graph, its operands are a result and the bad lanes.
    TRAP = "trap"

    # Only in register loops
    MUL_ADD = "mul_add"  # a * b + c, rounded once
    TO_FLOAT8 = "to_float8"  # the code of the Dtype in the detail, in the low byte
    FROM_FLOAT8 = "from_float8"

    # Only in a planned routine. Each overwrites its first operand.
    AXPY = "axpy"  # a + b * scalar
    FUSED_MUL_ADD = "fused_mul_add"  # a * b + c


COMPARISONS = frozenset([Op.EQUAL, Op.LESS, Op.LESS_EQUAL])
REDUCING = frozenset([Op.REDUCE, Op.REDUCED_LANES, Op.REDUCE_INT64_PRODUCT, Op.PICK, Op.FIND, Op.SCAN_END])
ON_SCALAR_UNIT = frozenset([Op.INTEGER_POWER, Op.INTEGER_GCD])
SCANNING = frozenset([Op.SCAN, Op.SCAN_INT64])


class Scan(NamedTuple):
    op: Op  # ADD, MUL, MAX or MIN, or LOG for log(exp(a) + exp(b))
    is_reversed: bool = False
    word: int = 0

    @property
    def name(self) -> str:
        return f"{self.op.value}{', reversed' * self.is_reversed}{', high' * self.word}"


class Leeway(Enum):
    """The detail of a DIV, EXP or LOG that need not keep subnormals the costly way."""

    FLUSH = "flush"  # they may count as zero
    RECIPROCAL = "reciprocal"  # the divisor is at least 1, and a product with its reciprocal will do


class Rounding(Enum):
    NEAREST = "RINT"
    FLOOR = "FLOOR"
    CEIL = "CEIL"
    TRUNC = "TRUNC"
    ODD = "ODD"  # of a cast to float16 only. It keeps what a second rounding needs to know.


def to_float32(number: float) -> float:
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def to_int32(number: int) -> int:
    return (number + 2**31) % 2**32 - 2**31


def float_bits(number: float) -> int:
    return int(struct.unpack("i", struct.pack("f", number))[0])


def bits_float(bits: int) -> float:
    return float(struct.unpack("f", struct.pack("i", bits))[0])


# Folding is an economy only: the host works out whatever is missing here, or raises here.
FOLDS: dict[Op, Callable[..., Any]] = {
    Op.ADD: operator.add,
    Op.SUB: operator.sub,
    Op.MUL: operator.mul,
    Op.DIV: operator.truediv,
    Op.ABS: abs,
    Op.SQRT: math.sqrt,
    Op.EXP: math.exp,
    Op.LOG: math.log,
    Op.EQUAL: operator.eq,
    Op.LESS: operator.lt,
    Op.LESS_EQUAL: operator.le,
    Op.AND: operator.and_,
    Op.OR: operator.or_,
    Op.NOT: lambda a: (not a) if isinstance(a, bool) else ~a,
    Op.SHIFT_LEFT: operator.lshift,
    Op.SHIFT_RIGHT: operator.rshift,
    Op.SHIFT_RIGHT_UNSIGNED: lambda a, amount: a % 2**32 >> amount,
    Op.TO_FLOAT: float,
    Op.BITCAST: lambda a: float_bits(a) if isinstance(a, float) else bits_float(a),
}
