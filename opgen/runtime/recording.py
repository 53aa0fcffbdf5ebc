"""Running PyTorch code on fake tensors, and noting the term of each tensor that it makes."""

from __future__ import annotations

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor
from torch.utils._python_dispatch import TorchDispatchMode

from .bare_names import tensors_in
from .spellings import SPELLINGS
from .terms import CAST, FLOATS, INPUT, Term, Terms, literal, sizes

_RESHAPES = frozenset(
    "view _unsafe_view reshape _reshape_alias unsqueeze squeeze flatten unflatten view_as reshape_as "
    "clone contiguous alias lift_fresh".split()
)
_PRODUCTS = frozenset("mm bmm addmm baddbmm".split())
_MOST_FOR_VECTOR_CORES = 64  # of a product's smaller side. Larger ones are the cube cores' work.
# Their `dim` counts in the dimensions of their first tensor.
_WITH_DIM = frozenset(
    "sum mean amax amin var std prod max min argmax argmin any all logsumexp linalg_vector_norm _softmax "
    "_log_softmax cumsum cumprod cat gather index_select topk sort".split()
)
_OF_MEMORY = frozenset("device layout pin_memory memory_format non_blocking".split())
_UNREPEATABLE = (torch.Tag.nondeterministic_seeded, torch.Tag.data_dependent_output)


class Opaque(Exception):
    """No term says what the code gives."""


class Writes(Exception):
    """The code writes a tensor that something else may read."""


def _named_arguments(func: Any, args: Any, kwargs: Any) -> dict[str, Any]:
    given = dict(zip((each.name for each in func._schema.arguments), args), **kwargs)
    declared = (each for each in func._schema.arguments if each.name not in _OF_MEMORY)
    return {each.name: given.get(each.name, each.default_value) for each in declared}


def _from_start(dim: Any, rank: int) -> Any:
    if isinstance(dim, (list, tuple)):
        return sorted(_from_start(each, rank) for each in dim)
    return dim if dim is None else dim % max(rank, 1)


def _slice_start(start: Any, size: Any) -> Any:
    start, size = literal(start or 0), literal(size)
    is_known = isinstance(start, int) and isinstance(size, int)
    return max(start + size, 0) if is_known and start < 0 else start


def _refuse_opaque(func: Any, name: str, args: Any) -> None:
    if func.namespace != "aten" or "empty" in name or any(tag in func.tags for tag in _UNREPEATABLE):
        raise Opaque
    if torch.Tag.dynamic_output_shape in func.tags and (
        name != "index" or any(each.dtype in (torch.bool, torch.uint8) for each in tensors_in(args[1]))
    ):
        raise Opaque
    if name in _PRODUCTS:
        sides = sizes(args[-1].shape[-2:])
        if not any(isinstance(side, int) and side <= _MOST_FOR_VECTOR_CORES for side in sides):
            raise Opaque


def _updates_statistics(arguments: dict[str, Any]) -> bool:
    """The schemas of batch_norm and instance_norm do not tell."""
    is_training = arguments.get("training") or arguments.get("use_input_stats")
    return bool(is_training) and arguments.get("running_mean") is not None


class Recorder(TorchDispatchMode):  # type: ignore[misc]
    def __init__(self, terms: Terms) -> None:
        super().__init__()
        self.terms = terms
        self._known: dict[int, tuple[Tensor, Term]] = {}  # the tensor keeps its id taken
        self._writable: set[int] = set()

    def stand_in(self, like: Tensor, term: Term, is_writable: bool = False) -> Tensor:
        """The graph's own fake tensors are left untouched."""
        value = like.detach()
        self._known[id(value)] = value, term
        if is_writable:
            self._writable.add(id(value))
        return value

    def term(self, value: Tensor) -> Term:
        if id(value) not in self._known:
            raise Opaque
        return self._known[id(value)][1]

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        """Below autograd, composite operators arrive whole, and so the same on every device."""
        with torch.enable_grad(), torch._C._AutoDispatchBelowAutograd(), self:
            yield

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        name = func.overloadpacket.__name__
        if func.namespace == "prim" or name.startswith("sym_"):
            return func(*args, **kwargs)
        if "_norm" in name and _updates_statistics(_named_arguments(func, args, kwargs)):
            raise Writes
        with self:
            if func._schema.is_mutable:
                return self._write(func, name, args, kwargs)
            result = SPELLINGS[name](*args, **kwargs) if name in SPELLINGS else NotImplemented
            if result is NotImplemented and name not in _RESHAPES:
                with contextlib.suppress(Writes):  # to a temporary of its own, so it is taken whole
                    result = func.decompose(*args, **kwargs)
        if result is not NotImplemented:
            return result
        _refuse_opaque(func, name, args)
        result = func(*args, **kwargs)
        for at, value in enumerate(outputs := tensors_in(result)):
            term = self._term_of(
                name, _named_arguments(func, args, kwargs), value, at if outputs[1:] else None
            )
            self._known[id(value)] = value, term
            if name == "clone" or not (func.is_view or name in _RESHAPES):
                self._writable.add(id(value))
        return result

    def _write(self, func: Any, name: str, args: Any, kwargs: Any) -> Tensor:
        """A pointwise write to a tensor without views only gives it another term."""
        target = args[0]
        if torch.Tag.pointwise not in func.tags or id(target) not in self._writable or "out" in kwargs:
            raise Writes
        value = getattr(torch.ops.aten, name.rstrip("_"))(*args, **kwargs).to(target.dtype)
        self._known[id(target)] = target, self.term(value)
        return target

    def _input(self, value: Tensor) -> Term:
        term = self.term(value)
        if torch.is_grad_enabled() or not term.requires_grad:
            return term
        return self.terms.make("detach", (term,), (), term.dtype, term.shape)

    def _term_of(self, name: str, arguments: dict[str, Any], result: Tensor, position: int | None) -> Term:
        tensors = tensors_in(arguments)
        inputs = tuple(map(self._input, tensors))

        def made(op: str, inputs: tuple[Term, ...], *literals: Any) -> Term:
            return self.terms.make(op, inputs, literals, result.dtype, sizes(result.shape))

        if name in _RESHAPES or name in ("expand", "permute", "slice", "detach"):
            self._writable.discard(id(tensors[0]))
        if name in _RESHAPES:
            return made("reshape", inputs[:1])
        if name in ("expand", "detach"):
            return made(name, inputs)
        if name == "permute":
            return made(name, inputs, *(dim % result.dim() for dim in arguments["dims"]))
        if name == "slice":
            dim = arguments["dim"] % result.dim()
            start = _slice_start(arguments["start"], tensors[0].size(dim))
            return made(name, inputs, dim, start, literal(arguments["step"]))
        if name == "_to_copy":
            if result.device != tensors[0].device:
                raise Opaque
            return made(CAST if {inputs[0].dtype, result.dtype} <= {*FLOATS} else "convert", inputs)
        if name in ("reciprocal", "div") and (root := self._under_root(name, arguments, inputs)):
            return root if name == "reciprocal" else made("mul", (inputs[0], root), INPUT, INPUT)
        if name in _WITH_DIM and "dim" in arguments:
            arguments["dim"] = _from_start(arguments["dim"], tensors[0].dim())
        if name in ("add", "sub"):
            del arguments["alpha"]
        if name in ("sum", "mean") and arguments["dtype"] == inputs[0].dtype:
            arguments["dtype"] = None
        return made(name, inputs, *_flattened(arguments), *([] if position is None else [position]))

    def _under_root(self, name: str, arguments: dict[str, Any], inputs: tuple[Term, ...]) -> Term | None:
        """Of a division by a square root, the rsqrt that it multiplies by."""
        root = inputs[-1]
        if root.op != "sqrt" or arguments.get("rounding_mode") or len(inputs) != (2 if name == "div" else 1):
            return None
        return self.terms.make("rsqrt", root.inputs, root.literals, root.dtype, root.shape)


def _flattened(arguments: dict[str, Any]) -> Iterator[Any]:
    """A list begins with its length, as text."""
    for value in arguments.values():
        if is_list := isinstance(value, (list, tuple)):
            yield str(len(value))
        for item in value if is_list else [value]:
            yield INPUT if isinstance(item, Tensor) else literal(item)
