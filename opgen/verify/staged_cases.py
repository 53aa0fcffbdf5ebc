"""The calls that generators, row operators and reductions are tested with."""

import itertools
import math
import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, get_args

from opgen.chips import Soc
from opgen.dtypes import Category, Dtype
from opgen.runtime.named_dimensions import ANY
from opgen.schedule.model import Kernel
from opgen.schedule.row_memory import row_boundaries
from opgen.spec.model import Variant
from opgen.spec.schema import ArgumentType
from opgen.verify.cases import Case, Form, Layout, Mode, dtype_turns, lower_dtypes
from opgen.verify.geometry import ROW, Geometry, guessed_patterns, sections_of, size_names
from opgen.verify.reference import is_generator
from opgen.verify.sketch import Shape, Sketch
from opgen.verify.sketched_cases import LONGEST_ROW, case_of, with_shape
from opgen.verify.values import Flavour

# Either side of a block, of a repeat and of what one repeat of partial results covers, in 4 and in 2 bytes.
_SHORT_LENGTHS = (1, 2, 3, 7, 8, 9, 16, 17, 31, 33, 63, 64, 65)
_LENGTHS = (*_SHORT_LENGTHS, 127, 129, 255, 257, 511, 513, 1000, 2049, 4096, 4097)
_FEW_LENGTHS = (1, 7, 33, 65, 1000)
_ELEMENTS = 100_000  # of a case, unless its rows are too long for that
_KINDS = 10  # rows enough for one of each kind
_MOST_SETTINGS = 24
_DRAWS = 4
_LAYOUTS: Sequence[Layout] = [each for each in get_args(Layout) if each not in ("dense", "on the CPU")]
_WHOLE_NUMBERS = (0, 1, -1, 2, 3, 7, -5, 100, -100, 1000)
_REAL_NUMBERS = (0.1, 0.5, 0.05, -0.75, 1e-3, 2.5, -30.25, 1000.5)
_FAR_NUMBERS = (2**24 + 1, 2**31 - 3, -(2**32) - 2, 2**53 + 1, 1e6 + 0.5, math.inf, math.nan)

Cases = Iterator[Case | None]


@dataclass
class _Builder:
    geometry: Geometry
    soc: Soc
    dtype: Dtype
    thorough: bool

    def __post_init__(self) -> None:
        self.operator, self.spec = self.geometry.kernel.operator, self.geometry.spec
        self.base = self.geometry.base_in(self.dtype)
        self.turns = itertools.count()
        self.boundaries = [n for n in row_boundaries(self.geometry.kernel, self.dtype) if n < LONGEST_ROW]
        self.past_boundaries = max([4096, *self.boundaries]) + 1
        self.usual = self.rows((2, 5), 37, name=next(iter(self.geometry.row_sizes), "")) or self.base

    def case(self, sketch: Sketch | None, flavour: Flavour = "telling", **more: Any) -> Case | None:
        return case_of(self.geometry, sketch, self.dtype, flavour, **more)

    def rows(
        self, lead: Shape | None, length: int, base: Sketch | None = None, name: str = ""
    ) -> Sketch | None:
        """Without a lead, as many rows as is cheap. The sizes that set a row's length take turns."""
        names = self.geometry.row_sizes
        lead = (min(max(_ELEMENTS // max(length, 1), 2), _KINDS),) if lead is None else lead
        sketch = self.geometry.led_by(base or self.base, lead)
        if not names:
            return sketch
        return self.geometry.resized(sketch, name or names[next(self.turns) % len(names)], length)

    def _lengths(self) -> Cases:
        near = [length + step for length in self.boundaries for step in ((0, 1) if self.thorough else (1,))]
        for length in sorted({*(_LENGTHS if self.thorough else _FEW_LENGTHS), *near}):
            yield self.case(self.rows(None, length))
        has_values = bool(self.operator.main_tensors)
        for length in (3, 70, self.past_boundaries) if has_values else ():
            yield self.case(self.rows((8,) if length < 30_000 else (4,), length), "non-finite")
        yield self.case(self.rows((2,), LONGEST_ROW))
        if self.thorough and has_values:
            for first_kind in (2, 4, 6):
                yield self.case(self.rows((2,), 2 * self.past_boundaries + 5), first_kind=first_kind)
            yield self.case(self.rows((2,), LONGEST_ROW), first_kind=2)
            yield self.case(self.rows((2,), LONGEST_ROW), "non-finite")

    def _row_counts(self) -> Cases:
        cores = self.soc.vector_cores
        counts: list[tuple[Shape, int]] = [((2500,), 3), ((cores + 1,), 300)]
        if self.thorough:
            counts += [
                ((1,), 100),
                ((20_001,), 1),
                ((30_000,), 2),
                ((7, 11, 13), 33),
                ((1100,), 64),
                ((260,), 257),
            ]
        for lead, length in counts:
            yield self.case(self.rows(lead, length))
        for name in self.geometry.sizes if self.thorough else ():
            for size in (1, 2, 33, 300, 5000) if len(self.geometry.sizes) > 1 else ():
                yield self.case(self.rows((2,), size, name=name))
        for shape in self.spec.test.shapes:
            yield self.case(with_shape(self.geometry, self.base, shape), room=math.prod(shape))

    def _without_dimensions(self) -> Sketch:
        lists = {
            a.name: () for a in self.spec.schema.arguments if a.is_list and a not in self.geometry.dimensions
        }
        return self.base.led_by(()).shaped(dict.fromkeys(self.geometry.tensors, ()) | lists)

    def _degenerate(self) -> Cases:
        yield self.case(self._without_dimensions(), "tame")
        for lead in ((), (0,), (2, 0, 3)) if self.thorough else ((0,),):
            yield self.case(self.usual.led_by(lead))
        for name in self.geometry.sizes:
            yield self.case(self.base.but({name: 0}))
            if self.thorough:
                yield self.case(self.geometry.led_by(self.base, (0,)).but({name: 0}))
                yield self.case(self.base.but({name: -1}))
                yield self.case(self.base.but({name: self.base.values[name] + 1}))

    def _values(self) -> Cases:
        if not self.geometry.tensors:
            return
        flavours: Sequence[Flavour] = ("special", "wild")
        for flavour, length in itertools.product(flavours, (1, 2, 3, 20) if self.thorough else (3,)):
            yield self.case(self.rows((600,), length), flavour)
        yield self.case(self.rows(None, 300), "kinks")
        for turn in range(1, dtype_turns(self.spec)):
            yield self.case(self.usual, turn=turn)
        shapes, main = self.usual.resolved(self.spec)[0], self.operator.main_tensors
        for other_dtype, turn in itertools.product(lower_dtypes(self.dtype), range(len(main))):
            # A 0-dim tensor would not keep the promoted dtype a listed one.
            if len(main) > 1 and shapes[self.operator.arguments[main[turn]].name]:
                yield self.case(self.usual, "tame", other_dtype=other_dtype, turn=turn)

    def _settings(self) -> list[dict[str, Any]]:
        """Each argument varied alone, and then the ways in which they can branch together."""
        variations = self.geometry.variations(self.dtype)
        alone = [{name: value} for name, values in variations.items() for value in values]
        deciding = [
            [{}, *({name: v} for v in values if v is None or isinstance(v, bool | str))]
            for name, values in variations.items()
        ]
        together = itertools.islice(itertools.product(*deciding), _MOST_SETTINGS if self.thorough else 0)
        merged = [{name: v for part in parts for name, v in part.items()} for parts in together]
        return [*alone, *(setting for setting in merged if len(setting) > 1)]

    def _other_arguments(self) -> Cases:
        for setting in self._settings():
            yield self.case(self.usual.but(setting))
            if self.thorough and len(setting) == 1:
                yield self.case(self.usual.but(setting), "non-finite")
                yield self.case(self.rows((2,), self.past_boundaries, self.base.but(setting)))

    def _numbers(self) -> Cases:
        """A generator's values come from its numbers, so these vary together."""
        kinds = (ArgumentType.SCALAR, ArgumentType.FLOAT)
        arguments = [
            a for a in self.spec.schema.arguments if a.type in kinds and a.name not in self.spec.test.ranges
        ]
        if not is_generator(self.spec) or not arguments:
            return
        is_float, chance = self.dtype.category is Category.FLOAT, random.Random(0)
        dtypes = [a.name for a in self.spec.schema.arguments if a.type is ArgumentType.DTYPE and a.optional]
        pool = (*_WHOLE_NUMBERS, *(_REAL_NUMBERS if is_float else _REAL_NUMBERS[-3:-2]))
        for turn in range(60 if self.thorough else 12):
            unsaid = dict.fromkeys(dtypes) if turn % 3 == 0 else {}
            # Half of arange's steps lead away from the end. Every fourth case keeps such a refusal.
            for _ in range(1 if turn % 4 == 0 else _DRAWS):
                sketch = self.usual.but({a.name: chance.choice(pool) for a in arguments} | unsaid)
                if self.geometry.probe(sketch, _ELEMENTS):
                    break
            yield self.case(sketch)
        bounds = [a.name for a in arguments if not a.default or a.default.value is None]
        for far in _FAR_NUMBERS if is_float or self.dtype is Dtype.INT64 else _FAR_NUMBERS[:1]:
            numbers = {name: far + 70 * at for at, name in enumerate(bounds)}
            yield self.case(self.usual.but(numbers))

    def _laid_out(self, sketch: Sketch | None, layout: Layout, which: slice, **more: Any) -> Case | None:
        if not (case := self.case(sketch, **more)) or not case.forms:
            return None
        forms = list(case.forms)
        forms[which] = [Form(form.shape, layout) for form in forms[which]]
        return replace(case, forms=tuple(forms))

    def _layouts(self) -> Cases:
        for layout in _LAYOUTS if self.thorough else ("reversed", "row slice", "every other"):
            sketch = self.rows((2, 3, 5) if layout == "channels last" else (3, 7), 45)
            yield self._laid_out(sketch, layout, slice(None))
            if self.thorough and len(self.geometry.tensors) > 1:
                yield self._laid_out(sketch, layout, slice(1, None))
        for layout in ("reversed", "row slice", "every other", "constant rows") if self.thorough else ():
            yield self._laid_out(self.rows((2,), self.past_boundaries), layout, slice(None))
            yield self._laid_out(self.rows((700,), 24), layout, slice(None))

    def _permutations(self) -> Cases:
        """No two sizes are equal, and the input, the results and their gradients all lie differently."""
        modes: Sequence[Mode] = ("call", "gradient") if self._has_gradients else ("call",)
        for sketch, mode in itertools.product(self.geometry.in_every_rank() if self.thorough else (), modes):
            yield self.case(sketch, "tame", mode=mode)
            result_layout = "reversed" if mode == "gradient" else "dense"
            yield self._laid_out(
                sketch, "rotated", slice(1), flavour="tame", mode=mode, result_layout=result_layout
            )

    def _reshaped(self, sketch: Sketch) -> Iterator[Sketch]:
        """One tensor at a time, with other dimensions or with ones. The reference says which fit."""
        declared = self.spec.patterns
        ones = [
            tuple(str(size if at == kept else 1) for at, size in enumerate(sketch.lead)) for kept in (0, -1)
        ]
        for name in self.geometry.tensors if len(self.geometry.tensors) > 1 else ():
            pattern = sketch.patterns[name]
            options = [] if name in declared else guessed_patterns(self.spec)[:5]
            if ANY in pattern:
                at = pattern.index(ANY)
                options += [(*pattern[:at], *lead, *pattern[at + 1 :]) for lead in (*ones, (ANY, "2"), ())]
            yield from (
                sketch.shaped({name: option}) for option in dict.fromkeys(options) if option != pattern
            )
        for argument in self.spec.schema.arguments:
            if sketch.patterns.get(argument.name) == (ROW,) and argument.is_list:
                yield from (sketch.shaped({argument.name: sizes}) for sizes in (("3", ROW), ("2", ROW, "5")))

    def _sections(self) -> Cases:
        """A list that is cut into sections has a path for each length."""
        for argument, name in itertools.product(self.spec.schema.arguments, size_names(self.spec)):
            first, *others = sections_of(name)
            if argument.is_list and self.base.patterns.get(argument.name) == first:
                yield from (self.case(self.usual.shaped({argument.name: sizes})) for sizes in others)

    def _broadcasts(self) -> Cases:
        for sketch in self._reshaped(self.usual):
            yield self.case(sketch) if self.thorough or self.geometry.probe(sketch) else None
        if not self.thorough:
            return
        for large in filter(None, (self.rows((2, 2), self.past_boundaries), self.rows((40, 30), 9))):
            for sketch in self._reshaped(large):
                yield self.case(sketch) if self.geometry.probe(sketch, self.past_boundaries) else None
        for name, pattern in self.spec.patterns.items():
            for last in ("1", "11") if pattern and pattern[-1] != ANY else ():
                yield self.case(self.usual.shaped({name: (*pattern[:-1], last)}))
            yield self.case(self.usual.shaped({name: ()}))

    def _along(self, shape: Shape, dims: Sequence[Any]) -> Iterator[Sketch]:
        """For each argument that names dimensions. The flags, of which keepdim is one, take turns."""
        shaped = self.rows(shape[:-1], shape[-1]) if shape else self._without_dimensions()
        if shape and 0 in shape:
            shaped = self.base.led_by(shape[:-1]).but(dict.fromkeys(self.geometry.row_sizes[:1], shape[-1]))
        if shaped is None:
            return
        flags = [a.name for a in self.spec.schema.arguments if a.type is ArgumentType.BOOL]
        for argument, dim in itertools.product(self.geometry.dimensions, dims):
            if dim is None and not argument.optional:
                dim = ()
            if argument.is_list or not isinstance(dim, tuple) or len(dim) == 1:
                value = dim if argument.is_list or dim is None else dim[0]
                turn = next(self.turns)
                yield shaped.but(
                    {argument.name: value} | {f: bool(turn >> at & 1) for at, f in enumerate(flags)}
                )

    def _dimensions(self) -> Cases:
        sets = [dims for count in range(5) for dims in itertools.combinations(range(4), count)]
        for sketch in self._along(
            (3, 5, 4, 19), [*sets, None, (-4,), (-1, 1)] if self.thorough else [(1,), (0, 2), None]
        ):
            flipped = {name: not value for name, value in sketch.values.items() if isinstance(value, bool)}
            yield self.case(sketch, "tame")
            if self.thorough:
                yield self._laid_out(sketch.but(flipped), "reversed", slice(None), flavour="negative")
        large: list[tuple[Shape, int]] = [((3000, 10), 0), ((3, 300, 70), 1)]
        if self.thorough:
            large += [
                ((40_001, 3), 0),
                ((10, 9000), 0),
                ((700, 130), 0),
                ((300, 10, 2), 1),
                ((2, 9000, 5), 1),
            ]
        for shape, axis in large:
            for sketch in self._along(shape, [(axis,)]):
                yield self.case(sketch, axis=axis)
                if self.thorough and math.prod(shape) < _ELEMENTS // 2:
                    yield self.case(sketch, "non-finite", axis=axis)
        for sketch in self._along((1, LONGEST_ROW if self.thorough else 50_001), [None]):
            for first_kind in range(8) if self.thorough else (0, 3):
                yield self.case(sketch, first_kind=first_kind)
        if not self.thorough:
            return
        for sketch in self._along((60, 5, 301), [(0, 2), (1, 2), (0, 1), None]):
            yield self.case(sketch, "large mean")
            yield self._laid_out(sketch, "row slice", slice(None), flavour="kinks")
        for shape in ((), (1, 1), (0, 3), (3, 0), (2, 0, 3)):
            yield from (self.case(sketch, "tame") for sketch in self._along(shape, [(0,), (-1,), (1,), None]))
        yield from map(self.case, self._along((2, 3), [(2,), (-3,), (0, -2)]))

    def _variants(self) -> Cases:
        for variant in self.spec.variants:
            mode: Mode = variant.value
            yield self.case(self.usual, mode=mode)
            for sketch in (
                (self.usual, self.rows((2,), self.past_boundaries)) if self.thorough else (self.usual,)
            ):
                if variant is Variant.OUT:
                    yield self.case(sketch, mode=mode, result_layout="row slice")
                    yield self.case(sketch, mode=mode, result_layout="reversed")
                elif variant is Variant.INPLACE:
                    yield self._laid_out(sketch, "row slice", slice(1), mode=mode)
                    yield self._laid_out(sketch, "reversed", slice(1), mode=mode)

    @property
    def _has_gradients(self) -> bool:
        return bool(
            self.operator.backward and (self.dtype.category is Category.FLOAT or self.spec.arg_dtypes)
        )

    def _gradients(self) -> Cases:
        if not self._has_gradients:
            return
        sketches = [self.usual, self.rows((700,), 9), self.rows((3,), self.past_boundaries)]
        sketches += self._along((3, 5, 4, 7), [(1,), (0, 2), None])
        if self.thorough:
            sketches += [self.rows(None, length) for length in (1, 65, 1000)]
            sketches += [
                self.rows((2,), 2 * self.past_boundaries + 5),
                self.rows((5000,), 3),
                self.rows((100,), 300),
            ]
            sketches += [self.usual.led_by((0,)), self.usual.led_by(()), self._without_dimensions()]
            sketches += [self.base.but({name: 0}) for name in self.geometry.sizes]
            sketches += [self.usual.but(setting) for setting in self._settings()]
            sketches += [*self._reshaped(self.usual), *self._along((3, 4, 2, 5), [(0,), (2, 3), (0, 3)])]
            yield self.case(self.base, "large mean", mode="gradient")
            yield self.case(self.usual, "tame", mode="gradient", result_layout="expanded")
            yield self.case(self.usual, "tame", mode="gradient", result_layout="constant rows")
            yield self._laid_out(
                self.usual, "reversed", slice(None), flavour="tame", mode="gradient", result_layout="reversed"
            )
        yield self.case(self.base, "kinks", mode="gradient")
        for sketch in sketches:
            if sketch and self.geometry.probe(sketch, LONGEST_ROW):
                yield self.case(sketch, "sparse", mode="gradient")

    def cases(self) -> Iterator[Case]:
        groups = (
            self._lengths,
            self._row_counts,
            self._degenerate,
            self._values,
            self._other_arguments,
            self._numbers,
            self._layouts,
            self._permutations,
            self._broadcasts,
            self._sections,
            self._dimensions,
            self._variants,
            self._gradients,
        )
        return (case for group in groups for case in group() if case)


def staged_cases(kernel: Kernel, soc: Soc) -> list[Case]:
    geometry, spec = Geometry(kernel), kernel.operator.spec
    can_ask = not is_generator(spec) or any(a.type is ArgumentType.DTYPE for a in spec.schema.arguments)
    dtypes = spec.dtypes if can_ask else spec.dtypes[:1]
    return [case for dtype in dtypes for case in _Builder(geometry, soc, dtype, dtype is dtypes[0]).cases()]
