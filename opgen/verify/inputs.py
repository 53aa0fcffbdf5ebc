"""A case's arguments, on the CPU and with the same strides on the device."""

import math
from typing import Any

import torch

from opgen.formula.operator import Operator
from opgen.verify.cases import Case, Form
from opgen.verify.reference import torch_dtype as torch_dtype
from opgen.verify.row_values import KINDS, with_row_kinds
from opgen.verify.values import ValueSource


def laid_out(values: torch.Tensor, form: Form) -> torch.Tensor:
    """A tensor with these values, in a storage whose other elements are zero."""
    values, dims = values.reshape(form.shape), list(range(len(form.shape)))
    if not dims or (form.layout == "channels last" and len(dims) != 4):
        return values
    match form.layout:
        case "offset":
            view = values.new_zeros(values.numel() + 4)[3:-1].view(form.shape)
        case "reversed":
            view = values.new_zeros(form.shape[::-1]).permute(dims[::-1])
        case "channels last":
            view = torch.empty_like(values, memory_format=torch.channels_last)
        case "row slice":
            view = values.new_zeros(*form.shape[:-1], form.shape[-1] + 24)[..., 8:-16]
        case "every other":
            view = values.new_zeros(*form.shape[:-1], 2 * form.shape[-1])[..., ::2]
        case "expanded":
            return values[:1].expand(form.shape)
        case "constant rows":
            return values[..., :1].expand(form.shape)
        case _:
            return values
    return view.copy_(values)


def whole_storage(tensor: torch.Tensor) -> torch.Tensor:
    return tensor.as_strided((tensor.untyped_storage().nbytes() // tensor.element_size(),), (1,), 0)


def moved(tensor: torch.Tensor, device: str) -> torch.Tensor:
    """Unlike .to(), it keeps gaps, overlaps and the offset."""
    storage = whole_storage(tensor.detach()).to(device, copy=True)
    return storage.as_strided(tensor.shape, tensor.stride(), tensor.storage_offset())


def _staged_values(
    operator: Operator, case: Case, source: ValueSource, name: str, dtype: torch.dtype, index: int
) -> torch.Tensor:
    shape, bounds = case.form_of(index).shape, operator.spec.test.ranges.get(name)
    count = math.prod(shape)
    if name in case.table_rows and not dtype.is_floating_point and dtype is not torch.bool:
        return source.within(source.indices(case.flavour, count, dtype, case.table_rows[name]), bounds)
    if case.flavour not in KINDS:
        return source.draw(case.flavour, count, dtype, bounds, turn=2)
    tame = source.draw("tame", count, dtype, bounds).view(shape)
    if name != next((operator.arguments[at].name for at in operator.main_tensors), name):
        return tame
    return source.within(
        with_row_kinds(tame, case.flavour, case.axis, case.first_kind, source.generator), bounds
    )


def make_arguments(operator: Operator, case: Case, source: ValueSource) -> tuple[dict[str, Any], set[str]]:
    """Every argument by name, and the names of the tensors that stay on the CPU."""
    spec = operator.spec
    arguments: dict[str, Any] = {}
    on_cpu = set()
    tensors = [
        (at, a) for at, a in enumerate(operator.arguments) if a.is_tensor and a.name not in case.others
    ]
    shapes = [case.form_of(index).shape for index in range(len(tensors))]
    for index, (position, argument) in enumerate(tensors):
        dtype, form = case.dtype, case.form_of(index)
        if own := spec.arg_dtypes.get(argument.name):
            dtype = own[(case.turn + spec.dtypes.index(case.dtype)) % len(own)]
        elif case.other_dtype and position != operator.main_tensors[case.turn] and not argument.alias:
            dtype = case.other_dtype
        if argument.alias:
            shape = form.shape if operator.is_staged else tuple(torch.broadcast_shapes(*shapes))
            if form.shape != shape or form.layout in ("expanded", "constant rows", "on the CPU"):
                form = Form(shape)
        bounds = spec.test.ranges.get(argument.name)
        values = (
            _staged_values(operator, case, source, argument.name, torch_dtype(dtype), index)
            if operator.is_staged
            else source.draw(case.flavour, math.prod(form.shape), torch_dtype(dtype), bounds, index)
        )
        value = laid_out(values, form)
        if case.mode == "scalar" and position in spec.scalar_variant_arguments:
            numbers = source.draw(
                "kinks" if case.flavour == "special" else "tame", case.turn + 1, value.dtype, bounds
            )
            value = numbers[-1].item()
        arguments[argument.name] = value
        if form.layout == "on the CPU":
            on_cpu.add(argument.name)
    return {a.name: arguments.get(a.name, case.others.get(a.name)) for a in operator.arguments}, on_cpu
