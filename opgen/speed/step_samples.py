"""The call to time, of an operator over lists of tensors or with a counted loop."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import torch

from opgen.dtypes import Dtype
from opgen.errors import UsageError
from opgen.schedule.model import Kernel
from opgen.speed.request import DEFAULT_SHAPE, MAIN, CallRequest
from opgen.speed.sample import Sample
from opgen.verify.cases import usual_setting
from opgen.verify.flat_specs import item_name, regrouped
from opgen.verify.reference import torch_dtype
from opgen.verify.step_cases import declared_shape

_USUAL_LENGTH = 64
_USUAL_ITEM = (64, 1024)
_MOST_ITEMS = 10_000


@dataclass(frozen=True)
class StepSample(Sample):
    """Each item of a list is among its tensors. A list's length is among `others`."""

    def arguments(self, tensors: Mapping[str, torch.Tensor], device: str = "npu") -> dict[str, Any]:
        return super().arguments(regrouped(self.spec.schema, tensors), device)

    def call(self, tensors: Mapping[str, torch.Tensor], device: str = "npu") -> dict[str, torch.Tensor]:
        flat: dict[str, torch.Tensor] = {}
        for name, value in super().call(regrouped(self.spec.schema, tensors), device).items():
            is_list = isinstance(value, list)
            flat |= {item_name(name, at): item for at, item in enumerate(value)} if is_list else {name: value}
        return flat

    def _shown(self, name: str) -> str:
        if (first := item_name(name, 0)) not in self.shapes:
            return super()._shown(name)
        return f"{name}: {self.others[name]} of {super()._shown(first).removeprefix(f'{first}: ')}"


def complete_steps(kernel: Kernel, request: CallRequest) -> Sample:
    spec = kernel.operator.spec
    lists = [argument.name for argument in spec.schema.arguments if argument.is_tensor_list]
    length = next((request.arguments[name] for name in lists if name in request.arguments), _USUAL_LENGTH)
    given = {n: torch_dtype(v) if isinstance(v, Dtype) else v for n, v in request.arguments.items()}
    others = usual_setting(kernel, request.dtype) | dict.fromkeys(lists, length) | given
    if not all(1 <= others[name] <= _MOST_ITEMS for name in lists):
        raise UsageError(f"for a list of tensors, --arg takes its length, from 1 to {_MOST_ITEMS}")
    tensors = lists + [a.name for a in spec.schema.arguments if a.is_tensor and a.name not in others]
    main = request.shapes.get(tensors[0], request.shapes.get(MAIN, _USUAL_ITEM if lists else DEFAULT_SHAPE))
    asked = {tensors[0]: main, **request.shapes} if request.shapes else {}
    layouts = {name or tensors[0]: layout for name, layout in request.layouts.items()}
    shapes, dtypes, ranges, strides, scope = {}, {}, {}, {}, dict(others)
    for name in sorted(tensors, key=lambda name: name not in asked):
        like = asked.get(name, main if not lists or name in lists or name in spec.shapes else ())
        shape = asked.get(name, declared_shape(spec, name, like, scope))
        own = spec.arg_dtypes.get(name, [request.dtype])
        dtype = request.dtypes.get(name) or (request.dtype if request.dtype in own else own[0])
        for item in [item_name(name, at) for at in range(others[name])] if name in lists else [name]:
            shapes[item], dtypes[item] = shape, torch_dtype(dtype)
            if bounds := request.ranges.get(name):
                ranges[item] = bounds
            if name in layouts:
                strides[item] = layouts[name].strides(name, shape)
    sample = replace(
        StepSample(spec, shapes, dtypes, others, ranges), strides=strides, backward=request.backward
    )
    sample.results()
    return sample
