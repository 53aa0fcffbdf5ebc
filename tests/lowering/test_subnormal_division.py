"""The 950's division gives NaN for a zero beside the largest subnormal, which no result may show."""

import inspect

import numpy as np
import pytest
from support.evaluate import MEANINGS, evaluate, instruction_count
from support.float_accuracy import program

from opgen.ir.instructions import Kind, Op
from opgen.ir.values import exp, load
from opgen.mathlib.floats import FAST_FLOAT_FUNCTIONS, FLOAT_FUNCTIONS, SHORT_FLOAT_FUNCTIONS
from opgen.passes.lowering.subnormals import keep_subnormals

LARGEST = np.float32(2.0**-126 - 2.0**-149)
SIZES = np.array(
    [0, 2.0**-149, *(LARGEST * np.array([1 / np.pi, 0.5, 1, 2])), 1, 2, 3e38, np.inf], np.float32
)
NUMBERS = np.concatenate([SIZES, -SIZES])
PAIRS = {"x": np.repeat(NUMBERS, len(NUMBERS)), "y": np.tile(NUMBERS, len(NUMBERS))}
X, Y = (load(name, Kind.FLOAT) for name in PAIRS)


def faulty_division(a, b):
    is_missed = ((a == 0) & (abs(b) == LARGEST)) | ((b == 0) & (abs(a) == LARGEST))
    return np.where(is_missed, np.float32("nan"), a / b)


def assert_unharmed(plain, planned, monkeypatch):
    expected = evaluate(plain, PAIRS)
    with monkeypatch.context() as patch:
        patch.setitem(MEANINGS, Op.DIV, faulty_division)
        np.testing.assert_array_equal(evaluate(planned, PAIRS), expected)


@pytest.mark.parametrize(
    "function",
    [
        lambda x, y: x / y,
        lambda x, y: x / (y + 1),
        lambda x, y: (x - 1) / y,
        lambda x, y: 0.0 / y,
        *(FLOAT_FUNCTIONS[name] for name in ("floor_divide", "trunc_divide", "remainder", "atan2")),
    ],
)
def test_free_operands_are_scaled(function, monkeypatch):
    (planned,) = keep_subnormals(program(function(X, Y))).planes
    assert_unharmed(function(X, Y), planned, monkeypatch)


def test_functions_of_one_argument_need_no_scaling(monkeypatch):
    tables = (FLOAT_FUNCTIONS, FAST_FLOAT_FUNCTIONS, SHORT_FLOAT_FUNCTIONS)
    unary = [f for table in tables for f in table.values() if len(inspect.signature(f).parameters) == 1]
    assert len(unary) > 30
    for function in unary:
        assert_unharmed(function(X), function(X), monkeypatch)


def test_a_normal_operand_needs_none():
    for quotient in (1 / Y, X / (exp(Y) + 1), X / (Y * Y + 0.5)):
        assert instruction_count(*keep_subnormals(program(quotient)).planes) == instruction_count(quotient)
