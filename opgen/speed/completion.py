"""Filling in what a request leaves out, so that one shape is enough for most operators."""

import itertools
import math
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

from opgen.dtypes import Dtype
from opgen.errors import UsageError
from opgen.runtime.named_dimensions import ANY, ShapeMismatch, names_in, solve, split_shape
from opgen.schedule.model import Kernel
from opgen.spec.schema import ArgumentType
from opgen.speed.request import DEFAULT_SHAPE, MAIN, CallRequest, Shape, shape_text
from opgen.speed.sample import Sample
from opgen.verify.geometry import ROW, Geometry, NoValidCall, usual_values
from opgen.verify.reference import torch_dtype
from opgen.verify.sketch import Sketch

_COUNTING = (ArgumentType.INT, ArgumentType.SYMINT, ArgumentType.SCALAR)
_MOST_TRIES = 4000
_SIZES_FOR_ARGUMENTS = (128, 64, 32, 16)
_SIZES_FOR_DIMENSIONS = tuple(1 << power for power in range(15, -1, -1))


class Completer:
    """For one operator."""

    def __init__(self, kernel: Kernel) -> None:
        kernel = kernel.as_called
        self.kernel, self.spec = kernel, kernel.operator.spec
        self.tensors = [argument.name for argument in self.spec.schema.arguments if argument.is_tensor]
        self.geometry = None
        if self.tensors and (kernel.operator.is_staged or self.spec.shapes):
            with suppress(NoValidCall):  # then the user's shapes may still be right
                self.geometry = Geometry(kernel)
        self.sizes = self.geometry.sizes if self.geometry else [ROW]

    def complete(self, request: CallRequest) -> Sample:
        """Raises if the operator refuses the call."""
        sample = self._with_tensors(request) if self.tensors else self._generator(request)
        sample = replace(sample, strides=self._strides(request, sample), backward=request.backward)
        sample.results()
        return sample

    def _strides(self, request: CallRequest, sample: Sample) -> dict[str, Shape]:
        if request.layouts and not self.tensors:
            raise UsageError(f"{self.spec.name} takes no tensor, so --layout has nothing to describe")
        layouts = {name or self._main(): layout for name, layout in request.layouts.items()}
        if absent := sorted(layouts.keys() - sample.shapes.keys()):
            raise UsageError(f"'{absent[0]}' is left out, so it cannot have a layout")
        return {name: layout.strides(name, sample.shapes[name]) for name, layout in layouts.items()}

    def _base(self, request: CallRequest) -> Sketch:
        if self.geometry:
            sketch = self.geometry.base_in(request.dtype)
        else:
            values = usual_values(self.kernel, request.dtype) | {ROW: 1}
            lists = {a.name: (ANY, ROW) for a in self.spec.schema.arguments if a.is_list or a.is_tensor}
            sketch = Sketch((), values, lists)
        defaults = {
            argument.name: argument.default.value
            for argument in self.spec.schema.arguments
            if argument.default and not argument.is_tensor and argument.type is not ArgumentType.DTYPE
            if argument.name not in self.sizes
        }
        given = {n: torch_dtype(v) if isinstance(v, Dtype) else v for n, v in request.arguments.items()}
        return sketch.but(defaults | given)

    def _sample(self, request: CallRequest, sketch: Sketch, given: Mapping[str, Shape]) -> Sample:
        shapes, others = sketch.resolved(self.spec)
        shapes = {name: given.get(name, shape) for name, shape in shapes.items()}
        dtypes = {}
        for name in shapes:
            own = self.spec.arg_dtypes.get(name, [request.dtype])
            dtypes[name] = torch_dtype(
                request.dtypes.get(name) or (request.dtype if request.dtype in own else own[0])
            )
        tables = {index: table for index, table in self._tables().items() if {index, table} <= shapes.keys()}
        return Sample(self.spec, shapes, dtypes, others, request.ranges, tables)

    def _tables(self) -> dict[str, str]:
        if not self.geometry:
            return {}
        base, indices = self.geometry.base, self.geometry.indices
        rows = self.geometry.probe(base).table_rows
        shapes = base.resolved(self.spec)[0]
        tables = [name for name, shape in shapes.items() if shape[:1] == (rows,) and name not in indices]
        return dict.fromkeys(indices, tables[0]) if tables else {}

    def _fitted(self, sketch: Sketch, shapes: Mapping[str, Shape], fixed: set[str]) -> Sketch:
        """Takes what is not fixed yet from these tensors' shapes, and adds it to `fixed`."""
        for name, shape in shapes.items():
            scope = {**sketch.values, **sketch.resolved(self.spec)[1]}
            try:
                parts = split_shape(sketch.patterns[name], shape, scope)
            except ShapeMismatch:  # it may broadcast, and if not, the operator will say so
                continue
            for item, sizes in parts:
                free = [] if item == ANY else [n for n in names_in(item) if n not in fixed]
                if item == ANY and ANY not in fixed and (sizes or name == self._main()):
                    sketch = sketch.led_by(sizes)
                    fixed.add(ANY)
                elif item in sketch.patterns and free:
                    sketch = sketch.but({item: sizes})
                elif free := [each for each in free if each in self.sizes]:
                    sketch = sketch.but({free[0]: solve(item, free[0], sizes[0], {**scope, **sketch.values})})
                fixed.update(free)
        return sketch

    def _main(self) -> str:
        operator = self.kernel.operator
        return next((operator.arguments[at].name for at in operator.main_tensors), self.tensors[0])

    def _with_tensors(self, request: CallRequest) -> Sample:
        main = self._main()
        if main in request.shapes and MAIN in request.shapes:
            raise UsageError(f"'{main}' has two shapes: one without a name is for that tensor too")
        given = {name or main: shape for name, shape in request.shapes.items()}
        given = dict(sorted(given.items(), key=lambda item: item[0] != main))
        wanted = given | {main: given.get(main, DEFAULT_SHAPE)}

        def attempt(presets: Mapping[str, int]) -> tuple[Sample, set[str]]:
            fixed = {*request.arguments, *presets}
            sketch = self._fitted(self._base(request).but(presets), wanted, fixed)
            if ANY not in fixed:  # as for a table's indices
                sketch = sketch.led_by(wanted[main][:-1])
            if not self.geometry and wanted[main] == ():
                return self._sample(request, sketch, dict.fromkeys(self.tensors, ()) | given), fixed
            return self._sample(request, sketch, given), fixed

        def is_modest(sample: Sample) -> bool:
            return sample.is_valid() and sample.most_elements() <= max(map(math.prod, wanted.values()))

        # A size that no shape settles, such as a head's, grows for as long as no tensor outgrows those given.
        arguments = [argument.name for argument in self.spec.schema.arguments]
        settled = attempt({})[1]
        dimensions = [name for name in reversed(self.sizes) if name not in (*arguments, *settled)]
        ladders: list[tuple[str, Shape]] = [(name, (1,)) for name in dimensions]
        ladders += [(n, _SIZES_FOR_ARGUMENTS) for n in self.sizes if n in {*arguments} - {*request.arguments}]
        ladders += [(name, _SIZES_FOR_DIMENSIONS) for name in dimensions]
        presets: dict[str, int] = {}
        for name, sizes in ladders:
            tries = (presets | {name: size} for size in sizes)
            presets = next((each for each in tries if is_modest(attempt(each)[0])), presets)
        return attempt(presets)[0]

    def _generator(self, request: CallRequest) -> Sample:
        """Searches for the arguments that give a result of the shape, or else of as many elements."""
        shape = request.shapes.get(MAIN, DEFAULT_SHAPE)
        base = self._base(request).but({ROW: shape[-1] if shape else 1}).led_by(shape[:-1])
        usual = base.resolved(self.spec)[1]
        # With no shape given, the arguments that are given may have said it all.
        keeps_defaults = bool(request.arguments and not request.shapes)
        choices: dict[str, list[Any]] = {}
        for argument in self.spec.schema.arguments:
            is_free = argument.name not in request.arguments and not (argument.default and keeps_defaults)
            if is_free and argument.type in _COUNTING:
                sizes = [shape, shape[:-1], shape[:-2]] if argument.is_list else [math.prod(shape), *shape]
                choices[argument.name] = list(dict.fromkeys([usual[argument.name], *sizes]))
        rows = itertools.islice(itertools.product(*choices.values()), _MOST_TRIES)
        tries = [dict(zip(choices, row, strict=True)) for row in rows]
        tries.sort(key=lambda values: [values[name] != usual[name] for name in reversed(choices)])
        tries.sort(key=lambda values: sum(values[name] != usual[name] for name in choices))
        samples = [self._sample(request, base.but(values), {}) for values in tries]
        made = [(s, tuple(next(iter(s.results().values())).shape)) for s in samples if s.is_valid()]
        matching = [sample for sample, result in made if result == shape]
        matching += [sample for sample, result in made if math.prod(result) == math.prod(shape)]
        if made and request.shapes and not matching:
            raise UsageError(
                f"found no arguments for which {self.spec.name} gives {shape_text(shape)}. "
                f"Leave out --shape, and give them with --arg NAME=VALUE: {self.spec.schema}"
            )
        return [*matching, *samples][0]
