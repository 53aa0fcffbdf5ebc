"""Runs an operator's formula graph on CPU tensors, for tests that try many formulas without a build.

It takes the dtypes, checks and paths from the graph, as the generated host code does. Floats are float64.
"""

import contextlib
import functools
import itertools
import math
from dataclasses import replace

import torch
import torch.nn.functional as F

from opgen.frontend.analyse import analyse
from opgen.ir.graph import FIRST_SLOT, Role
from opgen.ir.host_functions import HOST_FUNCTIONS
from opgen.ir.slots import PAD_MODES, Indexing, ShapeOp, Windowing
from opgen.project.compile import load_specs
from opgen.spec.source import Source, Span, Text
from opgen.verify.philox import random_bits
from opgen.verify.random_numbers import RANDOM_FUNCTIONS, SEED, drawing
from support.specs import spec
from support.window_meaning import windows


def checked_index(index, count):
    if ((index < 0) | (index >= count)).any():
        raise IndexError("index out of range")
    return index


def checked_value(value, is_wrong):
    if is_wrong.any():
        raise ValueError("a value is outside its domain")
    return value


def euclid(a, b):
    while a.any():
        a, b = torch.where(a == 0, a, b.fmod(a.masked_fill(a == 0, 1))), torch.where(a == 0, b, a)
    return b


PRIMITIVES = {
    "_checked_value": checked_value,
    "_euclid": euclid,
    "_checked_index": checked_index,
    "_statistics_targets_and_weights": lambda weight: weight,
    "_true_divide": torch.div,
    "_trunc_divide": functools.partial(torch.div, rounding_mode="trunc"),
    "_add_scaled": lambda a, b, alpha: a + b * alpha,
    "_multiply_add": lambda a, b, c: a + b * c,
    "_round_decimals": lambda x, scale, decimals: x.round(decimals=int(decimals)),
    "_logit_eps": torch.logit,
    "_gelu_tanh": functools.partial(F.gelu, approximate="tanh"),
}
REDUCTIONS = {
    "_sum": lambda x: x.sum(-1),
    "_prod": lambda x: x.prod(-1),
    **dict.fromkeys(["_amax", "_first_max", "_exp_shift"], lambda x: x.amax(-1)),
    "_amin": lambda x: x.amin(-1) if x.size(-1) else x.new_full(x.shape[:-1], math.inf),
    "_first_min": lambda x: x.amin(-1),
    "_argmax": lambda x, _: x.double().argmax(-1),
    "_argmin": lambda x, _: x.double().argmin(-1),
    "_mean_high": lambda x: x.mean(-1),
    "_mean_low": lambda x: x.mean(-1) * 0,
    "_squared_deviations": lambda x: (x - x.mean(-1, keepdim=True)).square().sum(-1),
    "_var": lambda x, freedom, _: REDUCTIONS["_squared_deviations"](x) / freedom.clamp(min=0),
    "_std": lambda *operands: REDUCTIONS["_var"](*operands).sqrt(),
    "_shifted_sum": lambda x: (x - x.amax(-1, keepdim=True)).sum(-1),
    "_exp_sum": lambda x: (x - x.amax(-1, keepdim=True)).exp().sum(-1),
}
SCANS = {
    **{f"_{name}": getattr(torch, name) for name in ("cumsum", "cumprod", "logcumsumexp")},
    "_cummax": lambda x, dim: x.cummax(dim).values,
    "_cummin": lambda x, dim: x.cummin(dim).values,
    "_cumargmax": lambda x, dim: x.cummax(dim).indices,
    "_cumargmin": lambda x, dim: x.cummin(dim).indices,
}
VIEWS = {
    ShapeOp.CROP: lambda tensor, sizes: cropped(tensor, sizes),
    ShapeOp.SPLIT_DIMS: torch.reshape,
    ShapeOp.EXPAND: torch.Tensor.expand,
    ShapeOp.SLICE: torch.ops.aten.slice,
    ShapeOp.NARROW: torch.narrow,
    ShapeOp.PERMUTE: torch.permute,
    ShapeOp.TRANSPOSE: torch.transpose,
    ShapeOp.UNFOLD: torch.Tensor.unfold,
    ShapeOp.DIAGONAL: torch.diagonal,
    ShapeOp.PAD: lambda tensor, amounts, mode, fill: F.pad(tensor, amounts, PAD_MODES[mode], fill),
    ShapeOp.FLIP: torch.flip,
    ShapeOp.ROLL: torch.roll,
    ShapeOp.UNSQUEEZE: torch.unsqueeze,
    ShapeOp.SQUEEZE: torch.squeeze,
    ShapeOp.UNFLATTEN: torch.unflatten,
    ShapeOp.FLATTEN: torch.flatten,
    ShapeOp.RESHAPE: torch.reshape,
}
ERRORS = (RuntimeError, TypeError, ValueError, ArithmeticError, IndexError, AssertionError)


def loaded(schema, dtypes=("float32",), **keys):
    """A spec that still lacks its formula."""
    problems = []
    specs = load_specs(
        [Source("op.yaml", spec(schema, "0", list(dtypes), backward="none", **keys))], problems
    )
    assert problems == []
    return specs[0]


def analysed(blank, compute):
    return analyse(replace(blank, compute=Text(compute, Span(Source("formula", compute), 0, len(compute)))))


def held(dtype):
    return torch.float64 if dtype.is_floating_point else dtype


def named(dtype):
    return getattr(torch, dtype.value)


def fits(number, dtype):
    try:
        torch.zeros(2, dtype=dtype).fill_(number)
    except RuntimeError:
        return False
    return True


STORES = {
    "SET": lambda _, new: new,
    "ADD": torch.add,
    "MUL": torch.mul,
    "MAX": torch.maximum,
    "MIN": torch.minimum,
}


def paired(first, second):
    return [*itertools.zip_longest(first[::-1], second[::-1], fillvalue=1)][::-1]


def picked(table, index, dim, indexing):
    if indexing is Indexing.ALONG:
        return table.gather(dim, index)
    table = torch.atleast_1d(table)
    if indexing is Indexing.WRAPPED_ROWS:
        index = torch.where(index < 0, index + table.size(dim), index)
    rows, dim = table.index_select(dim, index.flatten()), dim % table.dim()
    return rows.view((*table.shape[:dim], *index.shape, *table.shape[dim + 1 :]))


def cropped(tensor, sizes):
    torch.empty(sizes).scatter(0, torch.zeros(sizes, dtype=torch.long), tensor.float())
    return torch.atleast_1d(tensor)[tuple(map(slice, sizes or [1]))].reshape(sizes)


class Call:
    def __init__(self, operator, arguments):
        self.operator, self.arguments = operator, arguments
        self.value, self.sizes = functools.cache(self.value), functools.cache(self.sizes)

    def dtype(self, rule):
        if rule.argument is not None:
            given = self.arguments[rule.argument]
            return given if isinstance(given, torch.dtype) else torch.as_tensor(given).dtype
        if rule.op == "fixed":
            return named(*rule.possible)
        dtypes = [self.dtype(item.dtype) for item in rule.items]
        if rule.op == "listed":
            return next((d for d in dtypes if d in map(named, rule.possible)), dtypes[-1])
        if rule.op != "promote":
            return torch.float32 if rule.op == "floating" and not dtypes[0].is_floating_point else dtypes[0]
        ranks = [self.rank(item.tensors) for item in rule.items]
        category = [(d.is_floating_point, d != torch.bool) for d in dtypes]
        best = max(zip(category, ranks, strict=True))
        rivals = [d for d, *key in zip(dtypes, category, ranks, strict=True) if tuple(key) == best]
        return functools.reduce(torch.promote_types, rivals)

    def rank(self, slots):
        tensors = [at for at in slots if at >= FIRST_SLOT or torch.is_tensor(self.arguments[at])]
        return bool(tensors) + any(map(self.sizes, tensors))

    def operands(self, slot):
        return [
            self.sizes(o)
            if isinstance(o, int)
            else o
            if isinstance(o, Indexing | Windowing)
            else self.value(o)
            for o in self.operator.slots[slot].operands
        ]

    def reduced_dims(self, slot):
        shape, dims, none_is_all = self.operands(slot)
        torch.empty(shape).sum(dims)
        return sorted(d % len(shape) for d in dims if shape) or list(range(len(shape) * bool(none_is_all)))

    def viewed(self, slot, tensor):
        derivation, (shape, *rest) = self.operator.slots[slot], self.operands(slot)
        if derivation.op is ShapeOp.DROP_REDUCED:
            return tensor.expand(shape).squeeze([] if rest[1] else self.reduced_dims(derivation.slot(1)))
        return VIEWS[derivation.op](tensor.expand(shape), *rest)

    def sizes(self, slot):
        if slot < FIRST_SLOT:
            given = self.arguments[slot]
            return tuple(given if isinstance(given, list | tuple) else getattr(given, "shape", ()))
        operands = self.operands(slot)
        match self.operator.slots.op(slot):
            case ShapeOp.LIST:
                return tuple(n for item in operands for n in (item if isinstance(item, tuple) else [item]))
            case ShapeOp.SUBLIST:
                return operands[0][operands[1] : operands[2]]
            case ShapeOp.LAST_DIMS:
                return tuple(range(-len(operands[0]), 0))
            case ShapeOp.REVERSED:
                return operands[0][::-1]
            case ShapeOp.INTERLEAVED:
                return sum(paired(*operands), ())
            case ShapeOp.PRODUCTS:
                torch.empty(operands[0], device="meta")
                return tuple(map(math.prod, paired(*operands)))
            case ShapeOp.UNIT_DIMS:
                own = (1,) * len(operands[1]) + operands[0]
                return tuple(dim for dim in range(-len(operands[1]), 0) if own[dim] == 1)
            case ShapeOp.TOTALS:
                torch.empty(operands[0] * operands[1], device="meta")
                return tuple(sum(operands[0][:count]) for count in range(len(operands[0]) + 1))
            case ShapeOp.SHAPE | ShapeOp.INDEX:
                return tuple(torch.empty(operands[0]).shape)
            case ShapeOp.POSITION:
                return self.sizes(self.operator.slots[self.operator.slots[slot].parent].parent)
            case ShapeOp.RANGE:
                return tuple(
                    torch.arange(*operands[:3], dtype=torch.long if operands[3] else torch.double).shape
                )
            case ShapeOp.BROADCAST:
                return tuple(torch.broadcast_shapes(*operands))
            case ShapeOp.CONCATENATION:
                return tuple(torch.cat([torch.empty(shape) for shape in operands[1:]], operands[0]).shape)
            case ShapeOp.REDUCED:
                return tuple(1 if d in self.reduced_dims(slot) else n for d, n in enumerate(operands[0]))
            case ShapeOp.RANKS:
                reduced = self.operator.slots[slot].parent
                dims, key = self.reduced_dims(reduced), torch.empty(self.operands(reduced)[0])
                if min(operands[1:]) < 0 or sum(operands[1:]) > math.prod(key.shape[d] for d in dims):
                    raise RuntimeError("k is out of range")
                return tuple(operands[2] if d in dims else n for d, n in enumerate(operands[0]))
            case ShapeOp.WINDOWS:
                sizes, _, dim, count, *_ = operands
                return (*sizes[:dim], count, *sizes[dim:][1:])
            case ShapeOp.LOOKUP:
                if operands[-1] is Indexing.FIRST_ROWS:
                    return operands[0]
                return tuple(
                    picked(torch.empty(operands[0]), torch.zeros(operands[1]).long(), *operands[2:]).shape
                )
        return tuple(self.viewed(slot, torch.empty(())).shape)

    def strided(self, slot, steps):
        if steps == 0 or slot < FIRST_SLOT:
            return self.arguments[slot] if steps is None else torch.empty(self.sizes(slot))
        return self.viewed(slot, self.strided(self.operator.slots[slot].parent, steps and steps - 1))

    def allows_view(self, slot, steps):
        base = self.strided(self.operator.slots[slot].parent, steps and steps - 1)
        return self.viewed(slot, base)._is_view() and self.viewed(slot, base).data_ptr() == base.data_ptr()

    def query(self, query, *numbers):
        at, dtypes = query.position, [self.dtype(rule) for rule in query.dtypes]
        answers = {
            "number": lambda: self.arguments[at],
            "present": lambda: self.arguments[at] is not None,
            "is_number": lambda: not torch.is_tensor(self.arguments[at]),
            "text_is": lambda: self.arguments[at] == query.operand,
            "dim": lambda: len(self.sizes(at)),
            "numel": lambda: math.prod(self.sizes(at)),
            "item": lambda: self.arguments[at][query.operand],
            "size": lambda: self.sizes(at)[query.operand],
            "size_at": lambda: self.sizes(at)[numbers[0]],
            "same_shape": lambda: self.sizes(at) == self.sizes(query.operand),
            "reduced_count": lambda: math.prod(self.operands(at)[0][d] for d in self.reduced_dims(at)),
            "overlap": lambda: torch._C._overlaps(self.arguments[at], self.arguments[query.operand]),
            "is_contiguous": lambda: self.arguments[at].is_contiguous(),
            "argument_allows_view": lambda: self.allows_view(at, None),
            "steps_allow_view": lambda: self.allows_view(at, query.operand),
            "is_floating": lambda: dtypes[0].is_floating_point,
            "same_dtype": lambda: dtypes[0] == dtypes[1],
            "fits": lambda: fits(numbers[0], dtypes[0]),
            "fits_widened": lambda: fits(
                numbers[0], torch.float32 if dtypes[0].is_floating_point else dtypes[0]
            ),
        }
        if query.what in answers:
            return answers[query.what]()
        if dtypes[0] == torch.bool:
            return query.what == "max"
        return getattr((torch.finfo if dtypes[0].is_floating_point else torch.iinfo)(dtypes[0]), query.what)

    def on_host(self, node):
        if node.detail in ("logical_or", "logical_and"):
            return (any if node.detail == "logical_or" else all)(map(self.value, node.operands))
        numbers = [self.value(operand) for operand in node.operands]
        try:
            return HOST_FUNCTIONS[node.detail].fold(*numbers)
        except (ArithmeticError, ValueError, TypeError):  # only a check of the graph's may raise
            return math.nan

    def converted(self, node, dtype):
        value = self.value(node)
        return (
            value if torch.is_tensor(value) else torch.tensor(value, dtype=held(torch.as_tensor(value).dtype))
        ).to(held(dtype))

    def primitive(self, node):
        name, dtype = node.detail.name, self.dtype(node.common)
        homes = (torch, F, torch.special)
        function = PRIMITIVES.get(name) or next(
            filter(None, (getattr(h, name.lstrip("_"), None) for h in homes))
        )
        takes_numbers = node.detail.defaults or name == "_logit_eps"
        operands = [self.converted(operand, dtype) for operand in node.operands]
        if takes_numbers:
            operands[1:] = [operand.item() for operand in operands[1:]]
        return function(*operands)

    def reduction(self, node):
        slot = node.detail.slot
        source, *rest = (self.converted(operand, self.dtype(node.common)) for operand in node.operands)
        dims, shape = self.reduced_dims(slot), self.sizes(slot)
        if node.is_scan:  # one that only has the gradient passes its value on
            scan = SCANS.get(node.detail.function.name)
            return scan(source, next(iter(dims), 0)) if scan else rest[0]
        rows = source.movedim(dims, list(range(-len(dims), 0)))
        rows = rows.reshape(*shape, math.prod(source.shape[d] for d in dims))
        if node.detail.function.picks:
            is_picked = torch.arange(rows.size(-1)) == rest[0].unsqueeze(-1)
            return torch.where(is_picked, rows, 0).sum(-1)
        return REDUCTIONS[node.detail.function.name](rows, *rest)

    def order(self, node):
        key, sign = map(self.value, node.operands[0].operands)
        _, first, count = self.operands(node.detail)
        dims = self.reduced_dims(self.operator.slots[node.detail].parent)
        order = key.argsort(dim=next(iter(dims), 0), descending=sign > 0, stable=True)
        return order.narrow(dims[0], first, count) if dims else order

    def counter(self, slot):
        shape = self.sizes(slot)
        if self.operator.slots.op(slot) is ShapeOp.POSITION:
            return torch.zeros(shape, dtype=torch.long)
        dim = self.operands(slot)[1]
        return torch.arange(shape[dim]).expand(*torch.empty(shape).movedim(dim, -1).shape).movedim(-1, dim)

    def updated(self, node):
        """Element by element, at the places that the same steps pick from a numbering of the tensor."""
        base, values, *index = map(self.value, node.operands)
        places = torch.arange(base.numel()).view(base.shape)
        for step in node.detail.steps:
            if self.operator.slots.op(step) is not ShapeOp.LOOKUP:
                places = self.viewed(step, places)
            elif (rule := self.operands(step)[2:])[1] is Indexing.FIRST_ROWS:
                places = places.clone()
                places[index[0] :] = -1
            elif rule[1] is Indexing.MASKED_ROWS:
                places = torch.cat([places, places.new_full((1, *places.shape[1:]), -1)])
                index[0] = index[0].masked_fill(index[0] == len(places) - 1, len(places))
                places = places[index[0].clamp(min=-1)]
            else:
                places = picked(places, *index, *rule)
        flat = base.flatten().clone()
        for place, value in zip(places.flatten(), values.expand(places.shape).flatten(), strict=True):
            if place >= 0:
                flat[place] = STORES[node.detail.mode.name](flat[place], value)
        return flat.view(base.shape)

    def on_device(self, node, dtype):
        match node.role:
            case Role.TENSOR if node.detail < FIRST_SLOT:
                return torch.as_tensor(self.arguments[node.detail])
            case Role.TENSOR:
                return self.counter(node.detail)
            case Role.PRIMITIVE:
                return self.primitive(node)
            case Role.REDUCE:
                return self.reduction(node)
            case Role.SORT:
                return self.order(node)
            case Role.WINDOWS:
                return windows(self, node)
            case Role.WHERE:
                condition, *sides = node.operands
                return torch.where(
                    self.converted(condition, torch.bool), *(self.converted(s, dtype) for s in sides)
                )
            case Role.VIEW:
                return self.viewed(node.detail, self.value(node.operands[0]))
            case Role.CAT:
                return torch.cat(
                    [self.value(piece) for piece in node.operands], self.operands(node.detail)[0]
                )
            case Role.LOOKUP:
                return picked(*map(self.value, node.operands), *self.operands(node.detail)[2:])
            case Role.UPDATE:
                return self.updated(node)
            case Role.BITCAST:
                return self.value(node.operands[0]).to(self.dtype(node.common)).view(dtype)
        value = self.converted(node.operands[-1], dtype)
        return value.to(dtype) if node.role in (Role.CAST, Role.FLOAT8) else value

    def value(self, node):
        if node.role is Role.CONSTANT:
            return node.detail
        if node.role is Role.QUERY:
            return self.query(node.detail, *map(self.value, node.operands))
        if node.role is Role.HOST:
            return self.on_host(node)
        dtype = self.dtype(node.dtype)
        shape = torch.broadcast_shapes(*map(self.sizes, node.tensors))
        return self.on_device(node, dtype).to(held(dtype), copy=True).expand(shape)


def run(operator, *arguments):
    """The tensors that it makes, and then the new values of those that it writes."""
    call = Call(operator, arguments)
    branch = next(
        b for b in operator.branches if all(bool(call.value(node)) == holds for node, holds in b.conditions)
    )
    if branch.refusal:
        raise RuntimeError(branch.refusal)
    for requirement in branch.requirements:
        if call.dtype(requirement.dtype) not in map(named, requirement.allowed):
            raise RuntimeError(requirement.message)
    for check in branch.checks:
        if not call.value(check.condition):
            raise RuntimeError(check.message)
    for slot in branch.slots:
        call.sizes(slot)
    for at, like in enumerate(branch.draws):
        width = torch.int16 if call.dtype(like.dtype) in (torch.float16, torch.bfloat16) else torch.int32
        shape = torch.broadcast_shapes(*map(call.sizes, like.tensors))
        call.arguments = (*call.arguments, random_bits(SEED, 4 * at, shape, width))
    results = [call.value(result).to(call.dtype(result.dtype)) for result in branch.results]
    written = [given for given, argument in zip(arguments, operator.arguments, strict=True) if argument.alias]
    if any(given.shape != new.shape for given, new in zip(written[::-1], results[::-1], strict=False)):
        raise RuntimeError("a written tensor cannot change its shape")
    return results


def in_python(text, **names):
    """What Python and torch make of the text, whose last line is its result."""
    *lines, last = text.strip().split("\n")
    scope = {"torch": torch, "F": F, "nn": torch.nn, "math": math, **names}
    with drawing() if any(name in text for name in RANDOM_FUNCTIONS) else contextlib.nullcontext():
        exec("\n".join(lines), scope)
        result = eval(last.removeprefix("return "), scope)
    return list(result) if isinstance(result, tuple) else [result]


def _told(outcome):
    if isinstance(outcome, Exception):
        return repr(outcome)
    return ", ".join(f"{t.dtype} {t.tolist()}" if torch.is_tensor(t) else repr(t) for t in outcome)


def difference(found, expected, has_halves=False):
    """Each is a function that gives tensors or raises. Gives "" if they agree."""
    outcomes = []
    for function in (found, expected):
        try:
            outcomes.append(function())
        except ERRORS as error:
            outcomes.append(error)
    if any(isinstance(outcome, Exception) for outcome in outcomes):
        return (
            ""
            if all(isinstance(o, Exception) for o in outcomes)
            else f"{_told(outcomes[0])}, not {_told(outcomes[1])}"
        )
    for ours, theirs in zip(*outcomes, strict=True):
        # PyTorch rounds each step of a 16-bit function, which the graph does not.
        is_rounded = has_halves or ours.dtype in (torch.float16, torch.bfloat16)
        tolerance = (0.05 if is_rounded else 1e-5) * ours.is_floating_point()
        try:
            torch.testing.assert_close(ours, theirs, rtol=tolerance, atol=tolerance, equal_nan=True)
        except (AssertionError, TypeError):
            return f"{_told([ours])}, not {_told([theirs])}"
    return ""
