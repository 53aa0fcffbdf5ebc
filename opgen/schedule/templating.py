"""One class for many dtypes: its type parameters, its `if constexpr` arms and its tiling keys."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import cached_property, partial, reduce

from opgen.ir.expressions import (
    BYTES,
    STORED_AS,
    Binary,
    ElementType,
    Expr,
    IsType,
    Scalar,
    SizeOf,
    TypeParameter,
    number,
    test,
)
from opgen.ir.kernel import Block
from opgen.schedule.model import Typing
from opgen.schedule.names import pascal
from opgen.schedule.scopes import factored

Binding = dict[TypeParameter, Scalar]


def _joined(op: str, tests: Sequence[Expr]) -> Expr:
    return reduce(partial(test, op), tests)


def _length(condition: Expr) -> int:
    is_joined = isinstance(condition, Binary) and condition.op != "=="
    return sum(map(_length, condition.operands)) if is_joined else 1


class Template:
    """Operands whose dtypes always agree share a parameter, and one that has a single dtype needs none."""

    def __init__(self, stems: Sequence[str], typings: Sequence[Typing]) -> None:
        self.typings = typings
        columns = [tuple(STORED_AS[typing[at]] for typing in typings) for at in range(len(stems))]
        varying: dict[tuple[Scalar, ...], str] = {}
        for stem, column in zip(stems, columns, strict=True):
            if len(set(column)) > 1:
                varying.setdefault(column, stem)
        parameters = {
            column: TypeParameter(f"{pascal(stem)}Type" if len(varying) > 1 else "T")
            for column, stem in varying.items()
        }
        self.parameters = tuple(parameters.values())
        self.elements: list[ElementType] = [parameters.get(column, column[0]) for column in columns]

    def binding(self, typing: Typing) -> Binding:
        pairs = zip(self.elements, typing, strict=True)
        return {element: STORED_AS[dtype] for element, dtype in pairs if isinstance(element, TypeParameter)}

    @cached_property
    def variants(self) -> dict[str, Binding]:
        return dict(zip(typing_names(self.typings), map(self.binding, self.typings), strict=True))

    def label(self, typing: Typing) -> str:
        return list(self.variants)[self.typings.index(typing)]

    def _test(self, own: Sequence[Binding], others: Sequence[Binding]) -> Expr:
        """As short as it can be."""
        for parameter in self.parameters:
            types = list(dict.fromkeys(binding[parameter] for binding in own))
            rivals = {binding[parameter] for binding in others}
            sizes = {BYTES[each] for each in types}
            if types[1:] and len(sizes) == 1 and sizes.isdisjoint(BYTES[each] for each in rivals):
                return test("==", SizeOf(parameter), number(*sizes))
            if rivals.isdisjoint(types):
                return _joined("||", [IsType(parameter, each) for each in types])
        return _joined("||", [_joined("&&", [IsType(*pair) for pair in binding.items()]) for binding in own])

    def for_each(self, block_for: Callable[[Typing], Block]) -> Block:
        """One block that serves all the typings."""
        alike: dict[Block, list[Binding]] = defaultdict(list)
        for typing in {tuple(self.binding(t).values()): t for t in self.typings}.values():
            alike[block_for(typing)].append(self.binding(typing))
        arms: list[tuple[Expr | None, Block]] = []
        while len(alike) > 1:
            tests = {
                block: self._test(own, [b for rest in alike.values() if rest is not own for b in rest])
                for block, own in alike.items()
            }
            first = min(tests, key=lambda block: (not block, _length(tests[block])))
            arms.append((tests[first], first))
            del alike[first]
        return factored([*arms, (None, next(iter(alike)))])


def typing_names(typings: Sequence[Typing]) -> list[str]:
    """By the dtypes of as few operands as tell them apart."""
    columns = list(dict.fromkeys(zip(*typings, strict=True)))
    columns = [column for column in columns if len(set(column)) > 1] or columns[:1]
    for count in range(1, len(columns) + 1):
        names = ["".join(pascal(dtype.value) for dtype in row) for row in zip(*columns[:count], strict=True)]
        if max(Counter(names).values()) == 1:
            break
    return names
