"""A case's arguments, on the CPU and with the same strides on the device."""

import math
from typing import Any

import torch

from opgen.ir.operator import Operator
from opgen.verify.cases import Case, Form
from opgen.verify.reference import torch_dtype as torch_dtype
from opgen.verify.row_values import KINDS, with_row_kinds
from opgen.verify.sample import Operand, SameAs, Sample
from opgen.verify.sample import laid_out as laid_out
from opgen.verify.valid_integers import with_valid_integers
from opgen.verify.values import ValueSource
from opgen.verify.widening import is_float8
from opgen.verify.widening import whole_storage as whole_storage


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
    if case.flavour not in KINDS or is_float8(dtype):
        return source.draw(case.flavour, count, dtype, bounds, turn=2)
    tame = source.draw("tame", count, dtype, bounds).view(shape)
    if name != next((operator.arguments[at].name for at in operator.main_tensors), name):
        return tame
    return source.within(
        with_row_kinds(tame, case.flavour, case.axis, case.first_kind, source.generator), bounds
    )


def draw_sample(operator: Operator, case: Case, source: ValueSource) -> Sample:
    spec = operator.spec
    inputs = dict(case.others)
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
        inputs[argument.name] = Operand(values.reshape(form.shape), form.layout)
        if case.mode == "scalar" and position in spec.scalar_variant_arguments:
            numbers = source.draw(
                "kinks" if case.flavour == "special" else "tame", case.turn + 1, values.dtype, bounds
            )
            inputs[argument.name] = numbers[-1].item()
    if case.same:
        inputs[case.same[1]] = SameAs(case.same[0])
    sample = Sample({a.name: inputs.get(a.name) for a in operator.arguments}, case.mode, case.result_layout)
    sample = with_valid_integers(spec, sample, source)
    if planted := case.planted:
        operand = sample.inputs[planted.name]
        operand = operand.holding(operand.values)
        operand.values.view(-1)[planted.place] = planted.value
        return sample.but({planted.name: operand})
    return sample


def make_arguments(operator: Operator, case: Case, source: ValueSource) -> tuple[dict[str, Any], set[str]]:
    """Every argument by name, and the names of the tensors that stay on the CPU."""
    sample = draw_sample(operator, case, source)
    return sample.arguments(), sample.on_cpu
