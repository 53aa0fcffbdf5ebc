"""A formula's outline, by which the places that may compute it are found.

An outline ignores casts, shapes and numbers, and so only proposes. matching.py then decides.
"""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Callable

import torch
from torch._subclasses.fake_tensor import FakeTensorMode

from .formula import REFUSALS, Formula
from .recording import Opaque, Recorder, Writes
from .terms import LEAF, Term, Terms, VaryingFloat, reachable

Binding = dict[Term, Term]  # from an outline's cores to a graph's

_MOST_SETTINGS = 64
_SIDE = 8
# Without `shapes`: the rank of the first tensor, and that of the others.
_RANKS = ((2, 2), (2, 1), (1, 1), (3, 3), (4, 4), (3, 2), (3, 1), (1, 2))
_MODES = ("none", "tanh", "floor", "trunc", "mean", "sum")  # which a formula may pass on to PyTorch
_GIVEN = object()
# What a formula's plain arithmetic may have made of an argument. Each is its own inverse.
_FORMS: tuple[Callable[[float], float], ...] = (lambda x: x, lambda x: -x, lambda x: 1 / x, lambda x: 1 - x)


@dataclass(frozen=True)
class Overload:
    formula: Formula
    schema: torch.FunctionSchema
    call: Any = None  # under torch.ops, if it has been built


@dataclass(frozen=True)
class Pattern:
    overload: Overload
    results: tuple[Term, ...]
    tensors: Mapping[str, Term]
    plain: Mapping[str, Any]  # the values with which it was traced

    @functools.cached_property
    def size(self) -> int:
        return sum(term.viewed is term and term.op != LEAF for term in reachable(self.results))

    @functools.cached_property
    def deepest(self) -> Term:
        return max(self.results, key=lambda result: len(reachable([result]))).core

    def plain_choices(self, binding: Binding) -> dict[str, list[Any]]:
        """For each argument that is no tensor, the values that the matched steps suggest."""
        steps = [step for own, step in binding.items() if own.op != LEAF]
        whole = [n for step in steps for n in step.literals if type(n) is int]
        whole += [n for step in binding.values() for n in step.shape[:0:-1] if type(n) is int]
        choices = {}
        for argument in self.overload.schema.arguments:
            if argument.name not in self.plain:
                continue
            value = self.plain[argument.name]
            found = [argument.default_value] if argument.has_default_value() else []
            if value is None or isinstance(value, (bool, str)):
                found = [value]
            elif isinstance(value, float):
                found = [*_numbers_in_place_of(value, binding), *found]
            elif isinstance(value, torch.dtype):
                found = [step.dtype for step in steps]
            elif isinstance(value, list):
                ends = ([*step.shape[-rank:]] for rank in (1, 2, 3) for step in steps)
                lists = [
                    *ends,
                    *([n] for n in whole),
                    *([n for n in s.literals if type(n) is int] for s in steps),
                ]
                found += [each for each in lists if all(type(n) is int for n in each)]
            else:
                found = [*found, value, *whole]
            choices[argument.name] = [each for at, each in enumerate(found) if each not in found[:at]]
        return choices


def _numbers_in_place_of(probe: float, binding: Binding) -> Iterator[Any]:
    for own, step in binding.items():
        for ours, theirs in zip(own.literals, step.literals):
            if ours == probe and isinstance(theirs, VaryingFloat):
                yield theirs
            elif type(ours) is float and type(theirs) in (int, float):
                fits = (form for form in _FORMS if ours == form(probe) and (theirs or form is not _FORMS[2]))
                yield from (form(theirs) for form in fits)


def bindings(own: Term, term: Term, bound: Binding) -> Iterator[Binding]:
    """Each way to lay an outline over a term, with the operands of commutative steps in either order."""
    own, term = own.core, term.core
    if own in bound:
        if bound[own] is term:
            yield bound
    elif own.op == LEAF:
        yield {**bound, own: term}
    elif own.op == term.op and len(own.inputs) == len(term.inputs):
        for order in term.input_orders():
            yield from _all_bindings(own.inputs, order, {**bound, own: term})


def _all_bindings(own: Sequence[Term], terms: Sequence[Term], bound: Binding) -> Iterator[Binding]:
    if not own:
        yield bound
        return
    for first in bindings(own[0], terms[0], bound):
        yield from _all_bindings(own[1:], terms[1:], first)


def combinations(choices: Mapping[str, Sequence[Any]], most: int) -> Iterator[dict[str, Any]]:
    """Those that stay nearest to the first choices come first."""
    positions = itertools.islice(
        itertools.product(*(range(len(each)) for each in choices.values())), 64 * most
    )
    for chosen in sorted(positions, key=sum)[:most]:
        yield {name: choices[name][at] for name, at in zip(choices, chosen)}


def _settings(argument: Any, position: int, formula: Formula) -> list[Any]:
    """Those that may give the formula another outline. A default such as alpha=1 takes a step away."""
    kind = str(argument.real_type)
    default = [argument.default_value] if argument.has_default_value() else []
    if "Tensor" in kind:
        values: list[Any] = [_GIVEN]
    elif "List" in kind:
        values = [*default, [-1], [_SIDE]]
    elif "bool" in kind:
        values = [False, True]
    elif "str" in kind:
        values = [*default, *formula.strings, *_MODES]
    elif "float" in kind or "number" in kind:
        values = [0.3183 + position / 97, *default]  # by which it is known again among the literals
    elif "ScalarType" in kind:
        values = [torch.float32]
    elif "Device" in kind:
        values = []
    else:
        values = [*default, 2, -1, _SIDE]
    values += [None] * kind.startswith("Optional")
    return [each for at, each in enumerate(values) if each not in values[:at]]


def _shapes(
    formula: Formula, plain: Mapping[str, Any], names: list[str], unit: int
) -> Iterator[dict[str, Any]]:
    with contextlib.suppress(*REFUSALS):
        for declared in formula.sample_shapes(unit, **plain):
            for first, others in _RANKS[: 1 if declared.keys() >= set(names) else None]:
                ranks = {name: first if name == names[0] else others for name in names}
                yield {name: declared.get(name, (4 * unit,) * ranks[name]) for name in names}


def _traced(overload: Overload, setting: Mapping[str, Any], unit: int) -> Pattern | None:
    formula, terms = overload.formula, Terms()
    assert formula.compute
    plain = {name: value for name, value in setting.items() if value is not _GIVEN}
    for shapes in _shapes(formula, plain, [name for name in setting if name not in plain], unit):
        recorder, tensors = Recorder(terms), {}
        for name, shape in shapes.items():
            value = torch.empty(shape, dtype=formula.dtypes[name][0])
            tensors[name] = recorder.stand_in(value, terms.leaf(value, requires_grad=False))
        leaves = {name: recorder.term(value) for name, value in tensors.items()}
        with contextlib.suppress(Opaque, Writes, *REFUSALS), recorder.recording():
            results = tuple(map(recorder.term, formula.compute(**plain, **tensors)))
            reads_all = {term for term in reachable(results) if term.op == LEAF} == {*leaves.values()}
            does_work = all(result.viewed.op != LEAF for result in results)
            return Pattern(overload, results, leaves, plain) if reads_all and does_work else None
    return None


def _outline(pattern: Pattern) -> str:
    names = {leaf: name for name, leaf in pattern.tensors.items()}
    cores = list(dict.fromkeys(term.core for term in reachable(pattern.results)))
    steps = [(names.get(core, core.op), [cores.index(each.core) for each in core.inputs]) for core in cores]
    decided = [value for value in pattern.plain.values() if value is None or isinstance(value, (bool, str))]
    floats = {each for term in cores for each in term.literals if type(each) is float}
    shown = [
        type(n) is float and any(n and form(n) in floats for form in _FORMS) for n in pattern.plain.values()
    ]
    return repr((steps, decided, shown))


def patterns_of(overload: Overload) -> list[Pattern]:
    """None for an operator that writes, has no formula, or reads no tensor."""
    arguments, formula = overload.schema.arguments, overload.formula
    if formula.function is None or overload.schema.is_mutable:
        return []
    choices = {argument.name: _settings(argument, at, formula) for at, argument in enumerate(arguments)}
    # A size that the formula spells out, as x[..., :64] does, needs tensors that are larger.
    units = {
        2,
        max([2, *(n for n in formula.function.__code__.co_consts if type(n) is int and 4 < n < 2**16)]),
    }
    found: dict[str, Pattern] = {}
    with FakeTensorMode():
        for setting in combinations(choices, _MOST_SETTINGS):
            for unit in sorted(units) if _GIVEN in setting.values() else ():
                if pattern := _traced(overload, setting, unit):
                    found.setdefault(_outline(pattern), pattern)
    return list(found.values())
