"""Whether an operator, called on a piece of its tensors, gives a piece of its results.

The formula is recorded for the piece and for the whole. The two must make the same ATen calls, and each of
those must be parallel along the dimension in which the shapes differ. So a formula that counts or numbers
along a dimension, as `x / len(x)` and `arange(len(x))` do, is not parallel in it.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Collection, Iterator
from fractions import Fraction

from .aten_axes import (
    RESHAPES,
    SUM,
    Placement,
    is_broadcast_along,
    is_parallel,
    is_uniform,
    name_of,
    share_of,
    signature,
)
from .aten_programs import Meta, Program, Value
from .calls import Call, Shape, forward_program, is_accepted, written_gradients
from .formula import REFUSALS

_Pair = tuple[Value, Value]  # in the call on the piece, and in the whole one
_MOST_TRIALS = 64


class _NotParallel(ValueError):
    pass


def _require(holds: object) -> None:
    if not holds:
        raise _NotParallel


def _split_dim(piece: Shape, whole: Shape, share: Fraction) -> int | None:
    sizes = itertools.zip_longest(reversed(piece), reversed(whole), fillvalue=1)
    unequal = {-1 - at: (part, size) for at, (part, size) in enumerate(sizes) if part != size}
    _require(len(unequal) <= 1 and all(part == share * size for part, size in unequal.values()))
    return next(iter(unequal), None)


def _source(value: Value, skips_expand: bool = False) -> Value:
    """The value that this one is a reshape of."""
    while step := value.step:
        name = name_of(step)
        is_idle = name in ("slice", *["expand"] * skips_expand) and step.args[0].shape == value.shape
        if name not in RESHAPES and not is_idle:
            break
        value = step.args[0]
    return value


def _sources(pair: _Pair) -> _Pair:
    """A batched product expands its factors, often to the shapes that they have."""
    piece, whole = (_source(value, skips_expand=True) for value in pair)
    expands = any(value.step and name_of(value.step) == "expand" for value in (piece, whole))
    return (_source(pair[0]), _source(pair[1])) if expands else (piece, whole)


class _Comparison:
    def __init__(self, piece: Program, whole: Program, share: Fraction) -> None:
        self.share = share
        inputs = [(value, whole.inputs[name]) for name, value in piece.inputs.items()]
        self.found: dict[_Pair, Placement] = {pair: self._by_shapes(pair) for pair in inputs}
        _require(len(piece.outputs) == len(whole.outputs))
        self.outputs = [self._placement(pair) for pair in zip(piece.outputs, whole.outputs)]

    def _by_shapes(self, pair: _Pair) -> int | None:
        return _split_dim(pair[0].shape, pair[1].shape, self.share)

    def _placement(self, root: _Pair) -> Placement:
        pending = [root]
        while pending:
            if (pair := pending.pop()) in self.found:
                continue
            sources = _sources(pair)
            operands = [sources] if sources != pair else self._operands(pair)
            if missing := [operand for operand in operands if operand not in self.found]:
                pending += [pair, *missing]
            elif sources != pair:
                self.found[pair] = self._reshaped(pair, sources)
            else:
                self.found[pair] = self._computed(pair, [self.found[operand] for operand in operands])
        return self.found[root]

    def _operands(self, pair: _Pair) -> list[_Pair]:
        piece, whole = pair
        if piece.constant is not None and whole.constant is not None:
            _require(piece.dtype is whole.dtype and piece.constant.tolist() == whole.constant.tolist())
            return []
        _require(piece.step and whole.step and signature(piece.step) == signature(whole.step))
        assert piece.step and whole.step
        _require(piece.step.outputs.index(piece) == whole.step.outputs.index(whole))
        return list(zip(piece.step.operands, whole.step.operands))

    def _reshaped(self, pair: _Pair, sources: _Pair) -> Placement:
        """The pieces stay in one dimension if as many elements lie outside it as before."""
        before, after = self.found[sources], self._by_shapes(pair)
        if not isinstance(before, int):
            _require(after is None)
            return before
        _require(after and math.prod(sources[1].shape[:before]) == math.prod(pair[1].shape[:after]))
        return after

    def _computed(self, pair: _Pair, operands: list[Placement]) -> Placement:
        step, dim = pair[1].step, self._by_shapes(pair)
        has_shares = any(isinstance(operand, str) for operand in operands)
        if step is None or (is_uniform(step) and not has_shares):
            return dim
        if dim is not None:
            _require(any(operands) and not has_shares and is_parallel(step, operands))
            return dim
        if not any(operands):
            return None
        share = share_of(step, operands)
        _require(share and pair[1] is step.outputs[0])
        return share


def _check_written_gradients(piece: Call, whole: Call, share: Fraction) -> None:
    """Each must be a piece of a tensor's gradient, or a share of that of a tensor which is not in pieces."""
    results = (forward_program(call).outputs[0] for call in (piece, whole))
    own, others = (
        written_gradients(call, Meta(r.shape, r.dtype)) for call, r in zip((piece, whole), results)
    )
    for name, program in others.items():
        shape = whole.tensors[name].shape
        dim = _split_dim(piece.tensors[name].shape, shape, share)
        for value, found in zip(program.outputs, _Comparison(own[name], program, share).outputs):
            if dim is not None:
                _require(found == dim or (found is None and is_broadcast_along(value.shape, dim)))
            elif found != SUM:
                _require(isinstance(found, int) and is_broadcast_along(shape, found))


def placements(piece: Call, whole: Call, share: Fraction) -> list[Placement] | None:
    """Of the outputs, if each has one. `share` is how much of each tensor that is split the piece has."""
    if not (0 < share < 1 and is_accepted(piece) and is_accepted(whole)):
        return None
    try:
        _require(all(math.prod(meta.shape) for meta in whole.tensors.values()))
        found = _Comparison(forward_program(piece), forward_program(whole), share).outputs
        if whole.formula.gradients:
            _require(isinstance(found[0], int))
            _check_written_gradients(piece, whole, share)
        for name, own in zip(reversed(whole.written), reversed(found)):
            _require(own == _split_dim(piece.tensors[name].shape, whole.tensors[name].shape, share))
    except REFUSALS:
        return None
    return found


def matching_dims(
    call: Call, sizes: Collection[int], required: Collection[str] = ()
) -> Iterator[dict[str, int]]:
    """Ways to pick, in some of the tensors, a dimension of one of these sizes."""
    options = [
        [*(at for at in range(-len(shape), 0) if shape[at] in sizes), *[None] * (name not in required)]
        for name, (shape, _) in call.tensors.items()
    ]
    for dims in itertools.islice(itertools.product(*options), _MOST_TRIALS):
        if any(dims):
            yield {name: dim for name, dim in zip(call.tensors, dims) if dim is not None}


def resized(shape: Shape, dim: int, size: int) -> Shape:
    return (*shape[:dim], size, *shape[dim:][1:])
