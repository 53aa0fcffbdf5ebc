"""What a run of the reference does that its results do not show: lookups, divisions and undefined casts."""

import math
from typing import Any

import torch
from torch import Tensor

from opgen.runtime.bare_names import tensors_in
from opgen.verify.aten_mode import AtenMode
from opgen.verify.orders import SORTS, Orders

_DIVISIONS = frozenset("div floor_divide remainder fmod".split())
_CONVERTING = frozenset("_to_copy sum prod cumsum cumprod".split())
_SIZED = frozenset("full zeros ones empty rand randn".split())


class TooLarge(Exception):
    """A value would have more elements than there is room for."""


def shape_together(tensors: list[Tensor]) -> torch.Size:
    return torch.broadcast_tensors(torch.empty(()), *tensors)[0].shape


def expands_to(value: Tensor, shape: torch.Size) -> bool:
    pairs = zip(reversed(value.shape), reversed(shape), strict=False)
    return value.dim() <= len(shape) and all(size in (1, whole) for size, whole in pairs)


def _is_integer(dtype: torch.dtype) -> bool:
    return not (dtype.is_floating_point or dtype.is_complex or dtype is torch.bool)


def _lookups(name: str, args: tuple[Any, ...]) -> list[tuple[Tensor, int, int]]:
    """The indices, the rows of their table, and the elements that each picks."""
    match name, args:
        case "nll_loss_forward" | "nll_loss2d_forward", (scores, target, *_):
            return [(target, scores.size(min(scores.dim() - 1, 1)), 1)]
        case "multi_margin_loss" | "multilabel_margin_loss_forward", (scores, target, *_) if scores.dim():
            return [(target, scores.size(-1), 1)]
        case "index" | "index_put" | "_index_put_impl", (table, indices, *_):
            pairs = [(index, dim) for dim, index in enumerate(indices) if index is not None]
        case "embedding", (table, index, *_):
            pairs = [(index, 0)]
        case "take", (table, index):
            return [(index, table.numel(), 1)]
        case "bincount", (index, _, rows):
            return [(index, rows, 1)]
        case _, (table, int(dim), index, *_) if name.startswith(("index_", "gather", "scatter")):
            pairs = [(index, dim)]
        case _:
            return []
    sizes = [(index, table.size(dim)) for index, dim in pairs if -table.dim() <= dim < table.dim()]
    sizes = [(index, rows) for index, rows in sizes if _is_integer(index.dtype)]
    takes_rows = not name.startswith(("gather", "scatter"))
    width = table.numel() // max(math.prod(rows for _, rows in sizes), 1) if takes_rows else 1
    return [(index, rows, width) for index, rows in sizes]


def _in_order(sequence: Tensor) -> Tensor:
    """The running maximum. PyTorch leaves a search in an unsorted sequence open, and it is then in that."""
    if not sequence.is_floating_point():
        return sequence.cummax(-1).values
    peaks = sequence.masked_fill(sequence.isnan(), -math.inf).cummax(-1).values
    return peaks.masked_fill(sequence.isnan().cummin(-1).values, math.nan)  # which is below even -inf


def _elements_to_come(name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> float:
    """Of a result that can be much larger than the operands."""
    if name in _SIZED:
        return float(math.prod(args[0]))
    if name in ("mm", "bmm", "addmm"):  # a kernel computes every product, though it stores none
        return float(args[-2].numel() * args[-1].size(-1))
    if name in ("new_full", "new_zeros", "new_ones", "new_empty"):
        return float(math.prod(args[1]))
    if name == "repeat":
        return float(args[0].numel() * math.prod(args[1]))
    if name == "constant_pad_nd" or (name.startswith("replication_pad") and len(args) == 2):
        return float(args[0].numel() + max(args[1], default=0))
    if name == "diag_embed" and args[0].dim():
        side = args[0].size(-1) + abs(args[1] if args[1:] else 0)
        return float(math.prod(args[0].shape[:-1]) * side**2)
    if name == "im2col":
        return float((args[0].numel() + math.prod(args[3])) * math.prod(args[1]))
    if name in ("linspace", "logspace"):
        return float(args[2])
    if name == "arange":
        start, end, step = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
        step = (
            math.trunc(step) or step if kwargs.get("dtype") is torch.int64 and math.isfinite(step) else step
        )
        return (end - start) / step if step and math.isfinite(end - start) else 0
    if torch.Tag.pointwise in op.tags and len(tensors := tensors_in(args)) > 1:
        return float(shape_together(tensors).numel())
    return max((index.numel() * width for index, _, width in _lookups(name, args)), default=0)


def _lcm(op: Any, a: Tensor, b: Tensor) -> Any:
    """The lowest integer may have a divisor of -1, over which the processor traps."""
    dtype = torch.result_type(a, b)
    traps = (torch.gcd(a, b) == -1) & (a.to(dtype) == torch.iinfo(dtype).min) & (dtype.itemsize >= 4)
    wrapped = (a * b).abs()
    result = op(a, torch.where(traps, 0, b)) if traps.any() else op(a, b)
    return result.copy_(torch.where(traps, wrapped, result))


class Watch(AtenMode):
    """A float outside an integer's range, which PyTorch leaves open, saturates or becomes `undefined_as`."""

    def __init__(
        self, room: float = math.inf, gives_shapes_only: bool = False, undefined_as: int | None = None
    ) -> None:
        super().__init__()
        self.room = room  # the most elements of any value
        self.gives_shapes_only = gives_shapes_only  # so a divisor of zero is one, and any repeats will do
        self.undefined_as = undefined_as
        self.met_undefined = False
        self.orders = Orders()
        self.lookups: list[tuple[Tensor, int]] = []  # indices, and their table's rows
        self.repeats: list[tuple[int, int]] = []  # how many there are, and what they must add up to
        self.zero_divisors: list[Tensor] = []  # the lanes of each division of integers

    def claim(self, elements: float) -> None:
        if elements > self.room:
            raise TooLarge

    def _as_integers(self, value: Tensor, dtype: torch.dtype) -> Tensor:
        if not value.is_floating_point() or not _is_integer(dtype):
            return value
        limits, whole = torch.iinfo(dtype), value.double().trunc()
        outside = ~((whole >= limits.min) & (whole < float(limits.max + 1)))
        if not outside.any():
            return value
        self.met_undefined = True
        inside = whole.masked_fill(outside, 0).to(dtype)
        if self.undefined_as is not None:
            return inside.masked_fill(outside, self.undefined_as)
        return inside.masked_fill(outside & (whole > 0), limits.max).masked_fill(
            outside & (whole < 0), limits.min
        )

    def _with_bits_settled(self, value: Tensor) -> Tensor:
        """Which NaN a step gives is open too, and a view as another dtype shows it."""
        is_nan = value.float().isnan()
        if not is_nan.any():
            return value
        self.met_undefined = True
        if self.undefined_as is None:
            return value
        filler = torch.full((value.element_size(),), self.undefined_as, dtype=torch.uint8).view(value.dtype)
        return torch.where(is_nan, filler[0], value)

    def _divide_integers(self, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """The processor traps on the lowest integer over -1, which wraps to itself."""
        dtype = torch.result_type(*args[:2])
        dividend, divisor = (torch.as_tensor(value).to(dtype) for value in args[:2])
        self.zero_divisors.append(divisor == 0)
        as_one = (divisor == -1) & (dividend == torch.iinfo(dtype).min) & dtype.is_signed
        as_one = as_one | (divisor == 0) if self.gives_shapes_only else as_one
        if not as_one.any():
            return op(*args, **kwargs)
        first = args[0] if op._schema.is_mutable else dividend
        return op.overloadpacket(first, torch.where(as_one, 1, divisor), **kwargs)

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        self.lookups += [(index, rows) for index, rows, _ in _lookups(name, args)]
        if self.room < math.inf:
            self.claim(_elements_to_come(name, op, args, kwargs))
        if kwargs.get("dtype") and name in _CONVERTING:
            args = (self._as_integers(args[0], kwargs["dtype"]), *args[1:])
        elif name == "copy":
            args = (args[0], self._as_integers(args[1], args[0].dtype), *args[2:])
        elif op is torch.ops.aten.view.dtype and args[0].is_floating_point() and args[0].dtype is not args[1]:
            args = (self._with_bits_settled(args[0]), args[1])
        elif name == "searchsorted" and args[0].dim():
            self.claim(args[0].size(-1) * torch.as_tensor(args[1]).numel())  # a kernel compares every pair
            args = (_in_order(args[0]), *args[1:])
        elif name == "bucketize" and args[1].dim() == 1:
            self.claim(args[1].numel() * torch.as_tensor(args[0]).numel())
            args = (args[0], _in_order(args[1]))
        elif name == "bincount":
            bins, weights, length = args[0], args[1] if args[1:] else None, args[2] if args[2:] else 0
            if bins.numel() and bins.max() >= length:
                raise IndexError("index out of range for minlength")  # where PyTorch gives a longer result
            if weights is not None and not bins.numel():
                return op(*args).to(weights.dtype)  # PyTorch forgets the weights, unlike its Meta function
        elif name == "index_add" and args[2].numel() and (0,) in [each[1:2] for each in _lookups(name, args)]:
            raise IndexError("index out of range for no rows")  # which PyTorch overlooks
        elif name == "repeat_interleave" and (total := kwargs.get("output_size")) is not None:
            if total > 0 and not args[0].numel():
                raise IndexError("index out of range for no repeats")  # where PyTorch ignores output_size
            self.claim(total * max(args[0].numel(), 1))
            self.repeats.append((args[0].numel(), total))
            if self.gives_shapes_only and total >= 0:
                return args[0].new_zeros(total)
            # Where such repeats add up, PyTorch writes past its result before it notices.
            if total >= 0 and ((args[0] < 0) | (args[0] > total)).any():
                raise RuntimeError("repeats can not be negative, or above output_size")
        elif name == "multi_margin_loss" and not args[0].numel():  # PyTorch leaves its result unwritten
            return op(*args).fill_(0 if args[5:] == (2,) else math.nan)
        elif name == "lcm" and _is_integer(torch.result_type(*args)):
            return _lcm(op, *args)
        if name in SORTS:
            return self.orders.call(name, op, args, kwargs)
        is_whole = name in _DIVISIONS and (name != "div" or kwargs.get("rounding_mode"))
        if is_whole and _is_integer(torch.result_type(*args[:2])):
            return self._divide_integers(op, args, kwargs)
        result = op(*args, **kwargs)
        if isinstance(result, Tensor):
            self.claim(result.numel())
        return result
