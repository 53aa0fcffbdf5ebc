"""Whether a formula computes what a model does, but for the rounding that the formula leaves out.

An operator keeps 16-bit intermediates in float32. So a model's casts to float32 change nothing, and neither
does its cast back to the dtype that the formula has at that step. Any other cast must be on both sides.
"""

from __future__ import annotations

import struct
from typing import Any

import torch

from .terms import CAST, FLOATS, Term, VaryingFloat


def _widens(term: Term) -> bool:
    return term.op == CAST and term.dtype is torch.float32


def _unwidened(term: Term) -> Term:
    return term.inputs[0] if _widens(term) else term


def _in_float32(number: float) -> bytes:
    return struct.pack("f", number) if abs(number) < 3e38 else struct.pack("d", number)


class Comparison:
    """Of the results of one call. Both sides are terms over the same arguments."""

    def __init__(self) -> None:
        self.fixed: list[VaryingFloat] = []  # the model's numbers that must keep their values
        self._known: dict[tuple[Term, Term], bool] = {}
        self._unrounded: set[Term] = set()  # what the model rounds and the formula does not
        self._read: set[Term] = set()

    def gives(self, formula: Term, model: Term) -> bool:
        """The operator's result has the model's dtype, so both end with the same rounding."""
        if model.op == CAST and not _widens(model):
            if formula.op == CAST and formula.dtype is model.dtype:
                formula = formula.inputs[0]
            return self._covers(formula, model.inputs[0])
        return self._covers(formula, model)

    @property
    def loses_a_rounding_error(self) -> bool:
        """A model that reads a value both rounded and not is after the difference."""
        return not self._read.isdisjoint(self._unrounded)

    def _covers(self, formula: Term, model: Term) -> bool:
        pair = _unwidened(formula), _unwidened(model)
        if pair not in self._known:
            self._known[pair] = pair[0] is pair[1] or self._has_same_step(*pair)
        return self._known[pair]

    def _has_same_step(self, formula: Term, model: Term) -> bool:
        if formula.shape != model.shape:
            return False
        if CAST in (formula.op, model.op):
            if formula.dtype is not model.dtype:
                return False
            if formula.op != CAST:
                self._unrounded.add(_unwidened(model.inputs[0]))
            return self._covers(*(each.inputs[0] if each.op == CAST else each for each in (formula, model)))
        if formula.op != model.op or not formula.literals + formula.inputs:
            return False
        self._read.update(map(_unwidened, model.inputs))
        return (
            (len(formula.inputs), len(formula.literals)) == (len(model.inputs), len(model.literals))
            and all(self._is_same_literal(*pair, model) for pair in zip(formula.literals, model.literals))
            and any(
                _converts_alike(formula, model, order) and all(map(self._covers, formula.inputs, order))
                for order in model.input_orders()
            )
        )

    def _is_same_literal(self, formula: Any, model: Any, step: Term) -> bool:
        if isinstance(model, VaryingFloat) and isinstance(formula, (int, float)):
            self.fixed.append(model)
            model = model.value.node.hint
        if step.dtype in FLOATS and all(isinstance(each, (int, float)) for each in (formula, model)):
            is_exact = isinstance(formula, int) and isinstance(model, int)
            return bool(formula == model if is_exact else _in_float32(formula) == _in_float32(model))
        return type(formula) is type(model) and bool(formula == model)


def _converts_alike(formula: Term, model: Term, order: tuple[Term, ...]) -> bool:
    """Promotion rounds an integer, a 0-dim tensor or a compared number to the dtype of the step."""
    dtypes = [[each.dtype for each in inputs] for inputs in (formula.inputs, order)]
    if formula.dtype is model.dtype and (model.dtype is torch.float32 or dtypes[0] == dtypes[1]):
        return True
    if formula.dtype not in FLOATS or model.dtype not in FLOATS:
        return False
    return all(
        step.dtype is torch.float32 or all(dtype in (step.dtype, torch.bool) for dtype in inputs)
        for step, inputs in zip((formula, model), dtypes)
    )
