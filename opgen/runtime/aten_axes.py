"""Along which dimensions each of ATen's operators can work in pieces. One that is not listed has none.

Dimensions count from the end, so they keep their numbers when a batch is put in front.
"""

from __future__ import annotations

import functools
import re
from collections.abc import Sequence
from typing import Any, Union

import torch
from torch.utils._pytree import tree_map

from .aten_programs import Step, Value, values_in

# How a value of a call on a piece stands to that of the whole call: it is the same (None), a piece of it
# along a dimension, or its share of a SUM or a MEAN.
Placement = Union[None, int, str]
SUM, MEAN = "sum", "mean"

RESHAPES = frozenset("alias clone squeeze unsqueeze view _unsafe_view".split())
_PERMUTATIONS = ("permute", "t", "transpose")
# Their results are constant along any dimension that no operand has.
_UNIFORM = frozenset("expand full new_full new_ones new_zeros ones scalar_tensor zeros".split())
# Some releases do not tag these.
_POINTWISE = frozenset(
    """_prelu_kernel _to_copy celu detach elu floor_divide full_like gelu hardshrink hardsigmoid hardswish
    hardtanh heaviside leaky_relu log_sigmoid_forward masked_fill mish ones_like rsub silu softplus softshrink
    threshold where zeros_like __and__ __or__ __xor__ __lshift__ __rshift__""".split()
)
# Pointwise, and then reduced as their `reduction` says.
_LOSSES = frozenset(
    """binary_cross_entropy binary_cross_entropy_with_logits huber_loss mse_loss smooth_l1_loss
    soft_margin_loss""".split()
)
_REDUCTIONS = {1: MEAN, 2: SUM}
# These work along the dimensions that their arguments name, or else along all. Their operands share the rest.
_ALONG = frozenset(
    """_log_softmax _softmax all amax amin aminmax any argmax argmin cat count_nonzero cummax cummin cumprod
    cumsum diagonal flip gather glu index_add index_copy index_fill index_select kthvalue linalg_vector_norm
    logcumsumexp logsumexp max mean median min nansum prod roll scatter scatter_add scatter_reduce select
    select_scatter slice slice_scatter sort split split_with_sizes stack std std_mean sum topk unbind unfold
    var var_mean""".split()
)
_DIM_ARGUMENTS = ("dim", "dims", "dim0", "dim1", "dim2", "dimension")
_WINDOWS = re.compile(r".*(?:pool|pad|upsample_\w+?)([123])d(?:_with_indices)?")
# The placements of a product's factors, and whether its result is then a sum.
_PRODUCTS: dict[tuple[Placement, ...], bool] = {
    (-2, None): False,
    (None, -1): False,
    (-3, -3): False,
    (-1, -2): True,
}


def name_of(step: Step) -> str:
    name: str = step.op.overloadpacket.__name__
    return {"bmm": "mm"}.get(name, name) if step.op is not torch.ops.aten.view.dtype else "view_dtype"


def _named(step: Step) -> dict[str, Any]:
    declared = step.op._schema.arguments
    given = dict(zip((argument.name for argument in declared), step.args), **step.kwargs)
    return {argument.name: given.get(argument.name, argument.default_value) for argument in declared}


def _is_pointwise(step: Step) -> bool:
    return name_of(step) in _POINTWISE | _LOSSES or torch.Tag.pointwise in step.op.tags


def _permutation(step: Step) -> list[int]:
    named, rank = _named(step), len(step.outputs[0].shape)
    order = [dim % rank - rank for dim in named.get("dims", range(rank))]
    if "dims" not in named and rank > 1:
        first, second = named.get("dim0", 0), named.get("dim1", 1)
        order[first], order[second] = order[second], order[first]
    while order and order[0] == -len(order):
        order.pop(0)
    return order


def _dims_along(step: Step) -> list[int]:
    named, rank = _named(step), len((step.outputs if name_of(step) == "stack" else step.operands)[0].shape)
    given = [named[key] for key in _DIM_ARGUMENTS if named.get(key) is not None]
    dims = [dim for each in given for dim in (each if isinstance(each, (list, tuple)) else [each])]
    return [range(-rank, 0)[dim] for dim in dims or range(rank)] if rank else []


def _trailing_dims(step: Step) -> int | None:
    """How many of its first operand's last dimensions it works along, if it treats those before alike."""
    name, named = name_of(step), _named(step)
    if window := _WINDOWS.fullmatch(name):
        return int(window[1])
    if name == "native_layer_norm":
        return len(named["normalized_shape"])
    if name == "constant_pad_nd":
        return len(named["pad"]) // 2
    if name == "convolution":
        return len(named["input"].shape) - 1
    return 2 if name in ("tril", "triu") else None


def signature(step: Step) -> str:
    """Equal for two steps that do the same, but for their sizes and any leading dimensions."""
    name, named = name_of(step), _named(step)
    kept: Any = [len(value.shape) for value in step.operands]
    if name in _PERMUTATIONS:
        name, named, kept = "permute", {}, _permutation(step)
    elif _is_pointwise(step):  # a tensor without dimensions counts for less in promotion
        kept = [torch.empty([0] * bool(v.shape), dtype=v.dtype, device="meta") for v in step.operands]
        kept = functools.reduce(torch.promote_types, (torch.result_type(kept[0], other) for other in kept))
    elif name in _ALONG:
        named, kept = {key: named[key] for key in named if key not in _DIM_ARGUMENTS}, _dims_along(step)
    elif name in _UNIFORM:
        named, kept = {key: named[key] for key in named if key != "size"}, None
    elif name in ("embedding", "index", "searchsorted"):
        kept = kept[0] if name != "searchsorted" else kept[0] == 1
    elif name == "mm" or _trailing_dims(step) is not None:
        kept = None
    arguments = tree_map(lambda value: value.dtype if isinstance(value, Value) else value, [*named.values()])
    return repr((name, arguments, kept, [value.dtype for value in step.outputs]))


def is_uniform(step: Step) -> bool:
    return name_of(step) in _UNIFORM


def is_broadcast_along(shape: Sequence[int], dim: int) -> bool:
    return len(shape) < -dim or shape[dim] == 1


def _is_broadcast(step: Step, placements: Sequence[Placement]) -> bool:
    """Whether the operands are in pieces along one dimension, or else broadcast along it."""
    dim, *others = {placement for placement in placements if isinstance(placement, int)}
    whole = (value for value, placement in zip(step.operands, placements) if placement is None)
    return not others and all(is_broadcast_along(value.shape, dim) for value in whole)


def _is_parallel_along(step: Step, placements: Sequence[Placement]) -> bool:
    name, dims, first = name_of(step), _dims_along(step), placements[0]
    if name in ("gather", "index_select") and first is None:  # each index is looked up by itself
        return name == "index_select" or placements[1] in dims
    if not isinstance(first, int) or (first in dims and name != "stack"):
        return False
    expected: list[Placement] = [first] * len(placements)
    if name.startswith("index_"):
        expected[1] = None
    if name == "select_scatter":
        expected[1] = first + (first < dims[0])
    # The index of a gather or a scatter may be shorter than the tensor, and its pieces then start elsewhere.
    sizes = {value.shape[dim] for value, dim in zip(step.operands, placements) if isinstance(dim, int)}
    return list(placements) == expected and len(sizes) == 1


def _is_parallel_lookup(step: Step, placements: Sequence[Placement]) -> bool:
    table, indices = step.args
    if isinstance(dim := placements[0], int):
        at = dim + len(table.shape)
        return (at >= len(indices) or indices[at] is None) and not any(placements[1:])
    ranks = {len(index.shape) for index in values_in(indices)}
    return (indices[0] is not None or ranks == {1}) and _is_broadcast(
        Step(step.op, indices, {}), placements[1:]
    )


def is_parallel(step: Step, placements: Sequence[Placement]) -> bool:
    """Whether it gives a piece of its result from these pieces of its operands."""
    name, first, rest = name_of(step), placements[0], placements[1:]
    if name in _PERMUTATIONS:
        return True
    if _is_pointwise(step):
        return _is_broadcast(step, placements)
    if name in _ALONG:
        return _is_parallel_along(step, placements)
    if name == "index":
        return _is_parallel_lookup(step, placements)
    if name == "embedding":
        return (first is None or (first, *rest) == (-1, None)) and not _named(step)["scale_grad_by_freq"]
    if name == "searchsorted":
        is_shared = first is None and len(step.operands[0].shape) == 1
        return len(rest) == 1 and (is_shared or first == rest[0] != -1 or (first, *rest) == (None, -1))
    if name == "mm":
        return _PRODUCTS.get(tuple(placements)) is False
    if name == "nll_loss_forward":
        return (first, rest[0]) == (-2, -1) and not any(rest[1:])
    count = _trailing_dims(step)
    return count is not None and isinstance(first, int) and first < -count and not any(rest)


def share_of(step: Step, placements: Sequence[Placement]) -> str | None:
    """SUM or MEAN, if its first result is a share of that."""
    name, named = name_of(step), _named(step)
    if shares := [placement for placement in placements if isinstance(placement, str)]:
        share, is_float = shares[0], step.outputs[0].dtype.is_floating_point
        is_dividend = isinstance(step.args[0], Value) and placements[0] == share
        is_linear = {
            "_to_copy": is_float and step.operands[0].dtype.is_floating_point,
            "add": list(placements) == [share, share],
            "div": is_dividend and not any(placements[1:]) and not named.get("rounding_mode"),
            "mul": is_float and len(shares) == 1 and {*placements} <= {share, None},
            "neg": True,
            "sub": list(placements) == [share, share],
        }
        return share if is_linear.get(name) else None
    if step.outputs[0].dtype is torch.bool:
        return None
    if name in (SUM, MEAN):
        return name if placements[0] in _dims_along(step) else None
    if name in _LOSSES and _is_broadcast(step, placements):
        return _REDUCTIONS.get(named["reduction"])
    if name == "nll_loss_forward":  # its mean is over the targets that count
        return SUM if is_parallel(step, placements) and _REDUCTIONS.get(named["reduction"]) == SUM else None
    return SUM if name == "mm" and _PRODUCTS.get(tuple(placements)) else None
