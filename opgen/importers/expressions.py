"""The values that tracing finds, and the formula that spells them."""

import ast
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from itertools import count

from opgen.frontend.intrinsics import MODULES
from opgen.graphs import in_dependency_order

_CHOICE = "{1} if {0} else {2}"
_WRITE = "write "
_LONGEST_INLINE = 60


@dataclass(frozen=True, eq=False, repr=False)
class Expression:
    """Equal ones are one object."""

    template: str  # Python, with a numbered hole for each operand
    operands: tuple["Expression", ...]

    @property
    def is_write(self) -> bool:
        return self.template.startswith(_WRITE)

    def spelt(self, operands: Iterable[str]) -> str:
        text = self.template.removeprefix(_WRITE).format(*(f"({operand})" for operand in operands))
        return ast.unparse(ast.parse(text, mode="exec" if self.is_write else "eval"))

    def __str__(self) -> str:
        """For a condition, which reads no elements."""
        return str(self.operands[0]) if self.is_write else self.spelt(map(str, self.operands))


@cache
def expression(template: str, *operands: Expression) -> Expression:
    return Expression(template, operands)


_CLONE = expression("{0}.clone()")
WHOLE = expression("whole")  # in the spelling of a view, the tensor that it is taken of


def taken_of(view: Expression, whole: Expression) -> Expression:
    return (
        whole
        if view is WHOLE
        else expression(view.template, taken_of(view.operands[0], whole), *view.operands[1:])
    )


def written(whole: Expression, view: Expression, statement: str, *operands: Expression) -> Expression:
    """A tensor of its own after a statement, whose first hole is a view of it."""
    holes = [whole]

    def filled(template: str, first: str, others: Iterable[Expression]) -> str:
        start = len(holes)
        holes.extend(others)
        kept = template.replace("{{", "{{{{").replace("}}", "}}}}")
        return kept.format(first, *(f"{{{at}}}" for at in range(start, len(holes))))

    def spelt(part: Expression) -> str:
        return "{0}" if part is WHOLE else filled(part.template, spelt(part.operands[0]), part.operands[1:])

    return expression(_WRITE + filled(statement, spelt(view), operands), *holes)


def choice(
    condition: Expression, if_true: Expression, if_false: Expression, names: dict[Expression, str]
) -> Expression:
    """Where the two sides differ in one place, only that place is chosen. It keeps their names."""
    places: list[Expression] = []

    @cache
    def merged(a: Expression, b: Expression) -> Expression:
        if a is b:
            return a
        if a.template == b.template and not a.is_write:
            both = expression(a.template, *map(merged, a.operands, b.operands))
        else:
            places.append(both := expression(_CHOICE, condition, a, b))
        if name := next((names[side] for side in (b, a) if side in names and side.operands), None):
            names.setdefault(both, name)
        return both

    whole = merged(if_true, if_false)
    return whole if len(places) <= 1 else expression(_CHOICE, condition, if_true, if_false)


def _always_needed(value: Expression) -> list[Expression]:
    return in_dependency_order([value], lambda e: e.operands[:1] if e.template == _CHOICE else e.operands)


@dataclass
class FormulaWriter:
    """A value gets a line of its own if it had a name, is used twice, or is long."""

    names: Mapping[Expression, str]
    taken: set[str]
    texts: dict[Expression, str] = field(default_factory=dict)  # as each was last spelt
    _uses: Counter[Expression] = field(default_factory=Counter)

    def formula(self, result: Expression, known: Mapping[Expression, str]) -> str:
        """`known` has the values that have a name from the start."""
        self.taken |= {*MODULES, *known.values(), "abs", "len", "float", "int"}
        for value in in_dependency_order([result], lambda value: () if value in known else value.operands):
            self._uses.update(value.operands)
        lines: list[str] = []
        text = self._spell(result, dict(known), lines)
        text = text[1:-1] if isinstance(ast.parse(text, mode="eval").body, ast.Tuple) else text
        return "\n".join([*lines, f"return {text}"]) if lines or result.template.startswith("(") else text

    def _new_name(self, value: Expression) -> str:
        stem = self.names.get(value, "t")
        name = next(name for at in count() if (name := f"{stem}{at or ''}") not in self.taken)
        self.taken.add(name)
        return name

    def _operand(self, value: Expression, known: dict[Expression, str], lines: list[str]) -> str:
        if value not in known:
            text = self._spell(value, known, lines)
            deserves = value in self.names or (self._uses[value] > 1 and len(text) > 12)
            if not text.isidentifier() and (deserves or len(text) > _LONGEST_INLINE):
                lines.append(f"{(name := self._new_name(value))} = {text}")
                text = name
            known[value] = text
        return known[value]

    def _spell(self, value: Expression, known: dict[Expression, str], lines: list[str]) -> str:
        if value.template == _CHOICE:
            return self._spell_choice(value, known, lines)
        if value.is_write:
            return self._spell_write(value, known, lines)
        self.texts[value] = value.spelt([self._operand(operand, known, lines) for operand in value.operands])
        return self.texts[value]

    def _spell_write(self, value: Expression, known: dict[Expression, str], lines: list[str]) -> str:
        """It works on a copy if anything else reads the tensor as it was."""
        name, *others = (self._operand(operand, known, lines) for operand in value.operands)
        if self._uses[value.operands[0]] > 1 or not name.isidentifier():
            text = name if self._uses[value.operands[0]] == 1 else _CLONE.spelt([name])
            lines.append(f"{(name := self._new_name(value))} = {text}")
        self.texts[value] = value.spelt([name, *others])
        lines.append(self.texts[value])
        return name

    def _spell_choice(self, value: Expression, known: dict[Expression, str], lines: list[str]) -> str:
        """What only one side needs stays on that side, where an optional argument is known to be given."""
        condition, *sides = value.operands
        test, needed = self._spell(condition, known, lines), set(_always_needed(sides[1]))
        for shared in (each for each in _always_needed(sides[0]) if each in needed):
            self._operand(shared, known, lines)
        blocks: list[list[str]] = [[], []]
        texts = [known.get(s) or self._spell(s, dict(known), b) for s, b in zip(sides, blocks, strict=True)]
        if not any(blocks) and sum(map(len, texts)) <= _LONGEST_INLINE:
            return value.spelt([test, *texts])
        name = self._new_name(value)
        for heading, block, text in zip((f"if {test}:", "else:"), blocks, texts, strict=True):
            lines += [heading, *(f"    {line}" for line in (*block, f"{name} = {text}"))]
        return name
