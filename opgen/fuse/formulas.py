"""A region as a spec. The example's sizes become named dimensions, so that it serves other inputs too."""

import operator
import re
from collections.abc import Mapping, Sequence
from typing import Any

import torch
from torch import fx

from opgen.fuse.naming import unused, variable_name
from opgen.fuse.regions import Kind, Region, is_weight
from opgen.importers.expressions import Expression, FormulaWriter, expression
from opgen.importers.spelling import OPERATORS, callee, template, without_defaults
from opgen.project.scaffold import NewOperator
from opgen.runtime.graph_terms import name_of, value_of

_DIMENSIONS = ("H", "D", "W", "K", "M", "N")
_TAKE_SIZES = ("getitem", "narrow", "split", "layer_norm", "rms_norm")
_LARGEST_TESTED = 2**20  # elements of an example that `opgen test` repeats
_LARGEST_EPS = 1e-2
_WITHOUT_WRITING = {getattr(operator, f"i{each.__name__}".rstrip("_"), each): each for each in OPERATORS}


def _dtype_name(value: torch.Tensor) -> str:
    return str(value.dtype).removeprefix("torch.")


def _holds_eps(node: fx.Node) -> bool:
    is_under_root = any(name_of(user) in ("sqrt", "rsqrt", "pow") for user in node.users)
    return "norm" in name_of(node) or (name_of(node) in ("add", "iadd") and is_under_root)


def _reshaping(before: Sequence[int], after: Sequence[int]) -> str | None:
    """A view without the sizes that it keeps. It counts from the end, so that any rank will do."""
    old, new, last = list(before), list(after), -1
    while old and new and old[-1] == new[-1]:
        old, new, last = old[:-1], new[:-1], last - 1
    while old and new and old[0] == new[0]:
        old, new = old[1:], new[1:]
    match len(old), len(new):
        case 0, 1:
            return f".unsqueeze({last})"
        case 1, 0:
            return f".squeeze({last})"
        case _, 1:
            return f".flatten({last - len(old) + 1}{f', {last}' * (last != -1)})"
        case 1, _:
            return f".unflatten({last}, {(-1, *new[1:])})"
    return None


def _unpacked(formula: str, lengths: Mapping[str, int]) -> str:
    """With `a, b = f(x)` in place of a tuple's name and a line for each item."""
    for name, length in lengths.items():
        item = rf"(?m)^(\w+) = {name}\[(\d+)\]\n"
        names = {int(at): variable for variable, at in re.findall(item, formula)}
        rest = re.sub(item, "", formula)
        if len(re.findall(rf"\b{name}\b", rest)) == 1:
            formula = re.sub(rf"\b{name}\b", ", ".join(names.get(at, "_") for at in range(length)), rest)
    return formula


class Speller:
    """Raises Untraceable for a call that no formula can spell.

    Without `keeps_casts` it leaves out the casts among floats, which a formula's rounding mostly covers.
    """

    def __init__(
        self, region: Region, kinds: Mapping[fx.Node, Kind], names: Mapping[fx.Node, str], keeps_casts: bool
    ) -> None:
        self.region, self.kinds, self.names, self.keeps_casts = region, kinds, names, keeps_casts
        self.tensors = {names[node]: value_of(node) for node in names}
        self.values: dict[fx.Node, Expression] = {node: expression(names[node]) for node in names}
        self.numbers: dict[str, float] = {}
        widths = dict.fromkeys(each.size(-1) for each in self.tensors.values() if each.dim())
        free = (name for name in _DIMENSIONS if name not in self.tensors)
        self.dimensions = dict(zip((width for width in widths if width > 1), free, strict=False))
        lengths = {n for node in region.nodes for n in self._sizes_in(node) if n not in self.dimensions}
        self.halved = {2 * n for n in lengths if 2 * n in self.dimensions}
        self._has_names = False
        self._has_sizes = False  # it spells out a size, which only the example's widths are sure to fit
        for node in region.nodes:
            self.values[node] = self._spelt(node)

    def _sizes_in(self, node: fx.Node) -> list[int]:
        """The positive numbers that it takes for a length along the last dimension."""
        name, source = name_of(node), value_of(node.all_input_nodes[0])
        if name == "chunk" and len(value_of(node)) == 2 and value_of(node)[0].size(-1) < source.size(-1):
            return [value_of(node)[0].size(-1)]
        if name not in _TAKE_SIZES or not isinstance(source, torch.Tensor):
            return []
        result = value_of(node)[0] if name == "split" else value_of(node)
        if "norm" not in name and result.shape[:-1] != source.shape[:-1]:
            return []
        found: list[Any] = []
        fx.node.map_aggregate(node.args[1 + (name == "narrow") :][: 1 + (name == "narrow")], found.append)
        return [each for each in found if type(each) is int and each > 1]

    @property
    def _names_its_widths(self) -> bool:
        return not self._has_sizes or self._has_names

    def _size(self, size: int) -> str | None:
        if size in self.dimensions:
            return f"{'2 * ' * (size in self.halved)}{self.dimensions[size]}"
        return self.dimensions[2 * size] if 2 * size in self.halved else None

    def _cast(self, node: fx.Node, source: Expression) -> Expression:
        dtype = value_of(node).dtype
        if dtype is torch.float32:
            return expression("{0}.float()", source)
        like = next((name for name, value in self.tensors.items() if value.dtype is dtype), None)
        return expression(
            f"{{0}}.to({f'{like}.dtype' if like and dtype.is_floating_point else dtype})", source
        )

    def _spelt(self, node: fx.Node) -> Expression:
        kind, first, name = self.kinds[node], node.all_input_nodes[0], name_of(node)
        if kind is Kind.IDLE or (kind is Kind.CAST and not self.keeps_casts):
            return self.values[first]
        if kind is Kind.CAST or name in ("to", "type", "type_as"):
            return self._cast(node, self.values[first])
        if name in ("view", "reshape"):
            before, after = value_of(first).shape, value_of(node).shape
            self._has_sizes |= sum(size > 1 for size in after) > sum(size > 1 for size in before)
            if method := _reshaping(before, after):
                return expression("{0}" + method, self.values[first])
        return self._call(node)

    def _call(self, node: fx.Node) -> Expression:
        meanings: dict[int, Expression] = {}
        sizes, keep_alive = self._sizes_in(node) * (name_of(node) != "chunk"), []

        def stand_in(value: Any, is_size: bool = False) -> Any:
            if isinstance(value, fx.Node):
                meaning = self.values[value]
            elif type(value) is float and 0 < value <= _LARGEST_EPS and _holds_eps(node):
                meaning = expression(self._number("eps", value))
            elif is_size and value in sizes and (text := self._size(value)):
                meaning, self._has_names = expression(text), True
            else:
                self._has_sizes |= is_size and value in sizes
                return value
            keep_alive.append(proxy := fx.Proxy(node))
            meanings[id(proxy)] = meaning
            return proxy

        target = _WITHOUT_WRITING.get(node.target, node.target)
        named = {key: value for key, value in node.kwargs.items() if key != "inplace"}
        args = [
            fx.node.map_aggregate(
                each, lambda value, at=at: stand_in(value, at == 1 or name_of(node) == "narrow")
            )
            for at, each in enumerate(node.args)
        ]
        kwargs = fx.node.map_aggregate(without_defaults(target, named), stand_in)
        operands: list[fx.Proxy] = []
        text = template(callee(target, args, kwargs), args, kwargs, operands)
        return expression(text, *(meanings[id(each)] for each in operands))

    def _number(self, stem: str, value: float) -> str:
        if (name := next((name for name, known in self.numbers.items() if known == value), None)) is None:
            self.numbers[name := f"{stem}{len(self.numbers) + 1 if self.numbers else ''}"] = value
        return name

    def _shapes(self) -> dict[str, tuple[str, ...]]:
        shapes = {}
        for node, name in self.names.items():
            sizes = [str(size) for size in value_of(node).shape]
            if sizes:
                named = self._size(int(sizes[-1])) if self._names_its_widths else None
                lead = [] if is_weight(node) and not sizes[1:] else ["..."]
                sizes = [*lead, (named or sizes[-1]).replace(" ", "")]
            shapes[name] = tuple(sizes)
        return shapes

    def _dtypes(self) -> tuple[str, dict[str, str]]:
        """Any float stands for the three."""
        kinds = {
            name: "float32, float16, bfloat16"
            if value.dtype.itemsize in (2, 4) and value.is_floating_point()
            else _dtype_name(value)
            for name, value in self.tensors.items()
        }
        main = next((kind for kind in kinds.values() if "," in kind), next(iter(kinds.values())))
        return main, {name: kind for name, kind in kinds.items() if kind != main}

    def operator(self, name: str, doc: str = "") -> NewOperator:
        results = [self.values[node] for node in self.region.outputs]
        variables: dict[Expression, str] = {}
        lengths: dict[str, int] = {}
        for node in self.region.nodes:
            word = variable_name(node)
            if isinstance(value_of(node), tuple | list):
                lengths[word := f"parts_{len(lengths)}"] = len(value_of(node))
            elif isinstance(value_of(node.all_input_nodes[0]), tuple | list):
                word = unused(word or "part", [*variables.values(), *self.tensors])
            if word and word not in (*variables.values(), *self.tensors) and self.values[node].operands:
                variables.setdefault(self.values[node], word)
        holes = ", ".join(f"{{{at}}}" for at in range(len(results)))
        result = expression(f"({holes})", *results) if results[1:] else results[0]
        writer = FormulaWriter(variables, {*self.tensors, *self.numbers, *self.dimensions.values()})
        arguments = [f"Tensor {each}" for each in self.tensors]
        arguments += [f"float {each}={value!r}" for each, value in self.numbers.items()]
        returns = f"({', '.join(['Tensor'] * len(results))})" if results[1:] else "Tensor"
        example, (dtypes, own_dtypes) = next(iter(self.tensors.values())), self._dtypes()
        is_testable = example.dim() > 0 and 0 < example.numel() <= _LARGEST_TESTED
        return NewOperator(
            name,
            compute=_unpacked(writer.formula(result, {}), lengths),
            schema=f"{name}({', '.join(arguments)}) -> {returns}",
            dtypes=dtypes,
            own_dtypes=own_dtypes,
            shapes=self._shapes(),
            test_shapes=(tuple(example.shape),) if is_testable else (),
            doc=doc,
        )
