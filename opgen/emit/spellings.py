"""How the host's C++ spells each function of numbers, each query and each instruction on one lane."""

from opgen.ir.host_functions import REAL_FUNCTIONS, REAL_FUNCTIONS_OF_TWO
from opgen.ir.instructions import Op, Rounding

_NUMBER_OPERATORS = {"add": "+", "sub": "-", "mul": "*", "div": "/"}
_COMPARISONS = {"eq": "==", "ne": "!=", "lt": "<", "le": "<=", "gt": ">", "ge": ">="}
HOST_FUNCTIONS = {
    **{name: f"({{0}} {symbol} {{1}})" for name, symbol in _NUMBER_OPERATORS.items()},
    **{name: f"opgen::Number(std::{name}({{0}}.Real()))" for name in REAL_FUNCTIONS},
    **{
        f"math.{name}": f"opgen::Number(std::{name}({{0}}.Real(), {{1}}.Real()))"
        for name in REAL_FUNCTIONS_OF_TWO
    },
    **{
        f"bitwise_{name}": f"opgen::Number({{0}}.Integer() {symbol} {{1}}.Integer())"
        for name, symbol in {"and": "&", "or": "|", "xor": "^"}.items()
    },
    **{name: f"opgen::Rounded({{0}}, std::{name})" for name in ("trunc", "floor", "ceil")},
    "round": "opgen::Rounded({0}, std::nearbyint)",
    "select": "({0} ? {1} : {2})",
    "neg": "(-{0})",
    "abs": "opgen::Absolute({0})",
    "floor_divide": "opgen::FloorDivide({0}, {1})",
    "remainder": "opgen::Remainder({0}, {1})",
    "maximum": "opgen::Maximum({0}, {1})",
    "minimum": "opgen::Minimum({0}, {1})",
    "whole_power": "opgen::WholePower({0}, {1})",
    "pow": "opgen::Number(std::pow({0}.Real(), {1}.Real()))",
    "rsqrt": "opgen::Number(1 / std::sqrt({0}.Real()))",
    "float": "opgen::Number({0}.Real())",
    "int": "opgen::Number({0}.Integer())",
    "bitwise_not": "opgen::Number(~{0}.Integer())",
    "bitwise_left_shift": "opgen::ShiftedLeft({0}, {1})",
    "bitwise_right_shift": "opgen::ShiftedRight({0}, {1})",
}
# These give a C++ bool; the logical ones take it too.
HOST_PREDICATES = {
    **{name: f"({{0}} {symbol} {{1}})" for name, symbol in _COMPARISONS.items()},
    "isfinite": "std::isfinite({0}.Real())",
    "is_defined": "opgen::IsDefined({0}, {1}, {2})",
}
HOST_LOGIC = {
    "bool": "{0}",
    "logical_not": "!{0}",
    "logical_and": "({0} && {1})",
    "logical_or": "({0} || {1})",
}

QUERIES = {
    "number": "call.NumberOf({argument})",
    "dim": "opgen::Number(call.Dim({argument}))",
    "numel": "opgen::Number(call.Numel({argument}))",
    "size": "opgen::Number(call.Size({argument}, {operand}))",
    "item": "opgen::Number(call.FloatItem({argument}, {operand}))",
    "size_at": "opgen::Number(call.Size({argument}, {0}.Low()))",
    "reduced_count": "opgen::Number(call.ReducedCount({argument}))",
    "narrowing": "opgen::Number(opgen::Narrowing({dtypes}))",
    "min": "opgen::Lowest({dtypes})",
    "max": "opgen::Highest({dtypes})",
    "eps": "opgen::Epsilon({dtypes})",
    "tiny": "opgen::SmallestNormal({dtypes})",
}
QUERY_PREDICATES = {
    "present": "call.Has({argument})",
    "is_number": "call.IsNumber({argument})",
    "text_is": "call.TextIs({argument}, {operand})",
    "same_shape": "call.SameShape({argument}, {operand})",
    "overlap": "call.Overlap({argument}, {operand})",
    "asks_for": "call.AsksForGradient({operand})",
    "is_contiguous": "call.IsContiguous({argument})",
    "argument_allows_view": "call.StridesAllow({argument}, opgen::kFromArgument)",
    "steps_allow_view": "call.StridesAllow({argument}, /*steps=*/{operand})",
    "fits": "opgen::Fits({0}, {dtypes})",
    "fits_widened": "opgen::Fits({0}, opgen::Widened({dtypes}))",
    "is_floating": "opgen::IsFloating({dtypes})",
    "promotion_rounds": "opgen::PromotionRounds({dtypes})",
    "narrows": "opgen::Narrows(opgen::Narrowing({dtypes}))",
    "same_dtype": "({equal_dtypes})",
    # Of one launch of a stage
    "loads": "problem.Loads({operand})",
    "stores": "problem.Stores({operand})",
    "has_int64_iota": "problem.HasInt64Iota()",
    "counts_along_lines": "problem.CountsAlongLines({operand})",
}

# Each float operation is a statement of its own, so that no compiler fuses two and rounds otherwise.
LANE_FLOATS = {Op.ADD: "{0} + {1}", Op.SUB: "{0} - {1}", Op.MUL: "{0} * {1}", Op.DIV: "{0} / {1}"}
LANE_MASKS = {Op.AND: "{0} && {1}", Op.OR: "{0} || {1}", Op.NOT: "!{0}"}
LANE = {
    **{
        op: f"opgen::lane::{op.name.title()}({{0}}, {{1}})"
        for op in (Op.ADD, Op.SUB, Op.MUL, Op.MAX, Op.MIN, Op.NARROW)
    },
    **{op: f"std::{op.value}({{0}})" for op in (Op.ABS, Op.SQRT, Op.EXP, Op.LOG)},
    Op.EQUAL: "{0} == {1}",
    Op.LESS: "{0} < {1}",
    Op.LESS_EQUAL: "{0} <= {1}",
    Op.AND: "{0} & {1}",
    Op.OR: "{0} | {1}",
    Op.NOT: "~{0}",
    Op.SHIFT_LEFT: "opgen::lane::ShiftLeft({0}, {detail})",
    Op.SHIFT_RIGHT: "{0} >> {detail}",
    Op.SHIFT_RIGHT_UNSIGNED: "opgen::lane::ShiftRightUnsigned({0}, {detail})",
    Op.ROUND: "{detail}({0})",
    Op.TO_INT: "opgen::lane::Saturated({detail}({0}))",
    Op.TO_FLOAT: "static_cast<float>({0})",
    Op.BITCAST: "opgen::lane::Bitcast<{type}>({0})",
    Op.CHOOSE: "{0} ? {1} : {2}",
    Op.INTEGER_POWER: "opgen::lane::IntegerPower({0}, {1}, {2}, {3}, {detail})",
    Op.INTEGER_GCD: "opgen::lane::IntegerGcd({0}, {1}, {2}, {3}, {detail})",
}
ROUNDINGS = {
    Rounding.NEAREST: "std::nearbyint",
    Rounding.FLOOR: "std::floor",
    Rounding.CEIL: "std::ceil",
    Rounding.TRUNC: "std::trunc",
}
