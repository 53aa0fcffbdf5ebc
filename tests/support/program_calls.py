"""Calls of a random program: uneven inputs, and what Python makes of its text with them."""

import math
import random
import textwrap
from dataclasses import dataclass
from functools import cache

import torch

from support.random_programs import NAMES, sizes_of

RAISED = (RuntimeError, IndexError, ValueError)
_MOST_ELEMENTS = 60_000
# Beside the largest element of a tensor, in float32.
_TOLERANCE = 2e-5
_NUDGE = 1e-6


@dataclass(frozen=True)
class Operand:
    storage: torch.Tensor
    sizes: tuple[int, ...]
    strides: tuple[int, ...]
    offset: int

    def made(self, convert):
        """A storage of its own, and the view of that."""
        storage = convert(self.storage.clone())
        return storage, storage.as_strided(self.sizes, self.strides, self.offset)

    def __str__(self):
        return f"{self.storage.dtype}{list(self.sizes)} by {list(self.strides)}"


@dataclass(frozen=True)
class Call:
    operands: dict[str, Operand]
    wanted: tuple[str, ...]  # the arguments whose gradients are asked for
    seed: int  # of the incoming gradients
    is_plain: bool

    def __str__(self):
        operands = ", ".join(f"{name}: {operand}" for name, operand in self.operands.items())
        return f"{operands}; gradients of {self.wanted}"


def _layout(rng, sizes, may_repeat):
    """Permuted, with gaps, steps and repeats."""
    order = list(range(len(sizes)))[::-1]
    if rng.random() < 0.5:
        rng.shuffle(order)
    strides, span = [0] * len(sizes), rng.choice([1, 1, 1, 1, 2, 3])
    for dim in order:
        if not (may_repeat and rng.random() < 0.06):
            strides[dim] = span
            span = span * max(sizes[dim], 1) + rng.choice([0, 0, 0, 1, 3])
    return tuple(strides), rng.choice([0, 0, 1, 5]), span


def _operand(rng, sizes, is_plain, fill, may_repeat=True):
    dense = torch.empty(sizes, device="meta").stride(), 0, math.prod(sizes)
    strides, offset, span = dense if is_plain else _layout(rng, sizes, may_repeat)
    generator = torch.Generator().manual_seed(rng.getrandbits(32))
    return Operand(fill(offset + span, generator), tuple(sizes), strides, offset)


def _floats(dtype):
    return lambda count, generator: torch.randn(count, generator=generator).to(dtype)


def _indices(rows, counts_from_end, dtype):
    bounds = (-rows if counts_from_end else 0, max(rows, 1))
    return lambda count, generator: torch.randint(*bounds, (count,), generator=generator, dtype=dtype)


@cache
def _compiled(line):
    return compile(line, "<formula>", "exec")


def _draw(rng, program, shape, dtype, is_plain):
    """With whether every line runs. None if a value would be too large."""
    may_repeat = "x" not in program.written
    operands = {"x": _operand(rng, shape, is_plain, _floats(dtype), may_repeat)}
    values, runs = {"x": torch.zeros(shape)}, True
    for line in program.lines:
        for argument in (a for a in program.arguments_of(line) if a.name not in operands):
            like = values.get(argument.like, torch.zeros(1))
            fill = _floats(dtype)
            if argument.index_shape is not None:
                rows, width = len(torch.atleast_1d(like)), rng.choice([torch.int64, torch.int32])
                fill = _indices(rows, argument.counts_from_end, width)
            sizes, may_repeat = sizes_of(argument, like, rng), argument.name not in program.written
            operands[argument.name] = _operand(rng, sizes, is_plain, fill, may_repeat)
            values[argument.name] = torch.zeros(sizes, dtype=None if argument.name in program.floats else int)
        try:
            exec(_compiled(line), NAMES, values)
        except (*RAISED, NameError):
            runs = False
        if any(value.numel() > _MOST_ELEMENTS for value in values.values() if torch.is_tensor(value)):
            return None, False
    floats = [] if program.written else program.floats
    wanted = [name for name in floats if is_plain or name in program.backward or rng.random() < 0.8]
    ordered = {argument.name: operands[argument.name] for argument in program.arguments}
    return Call(ordered, tuple(wanted or floats), rng.getrandbits(32), is_plain), runs


def _function(text, parameters):
    scope = dict(NAMES)
    exec(_compiled(f"def formula({', '.join(parameters)}):\n{textwrap.indent(text, '    ')}"), scope)
    return scope["formula"]


def observe(program, call, function, convert, formulas=None):
    """The results, the whole storage of each written argument, and the gradients, by name."""
    made = {name: operand.made(convert) for name, operand in call.operands.items()}
    arguments = {name: view.requires_grad_(name in call.wanted) for name, (_, view) in made.items()}
    returned = function(*arguments.values())
    results = returned if isinstance(returned, tuple) else () if returned is None else (returned,)
    found = {f"result {at}": result for at, result in enumerate(results)}
    found |= {f"written {name}": made[name][0] for name in program.written}
    if call.wanted:
        found |= _gradients(call, arguments, results, convert, formulas or {})
    return {name: value.detach().cpu() for name, value in found.items()}


def _gradients(call, arguments, results, convert, formulas):
    rng, fill = random.Random(call.seed), _floats(call.operands["x"].storage.dtype)
    given = [result for result in results if call.is_plain or rng.random() < 0.75] or results[:1]
    pairs = [(r, _operand(rng, r.shape, call.is_plain, fill).made(convert)[1].to(r.dtype)) for r in given]
    inputs, found = [arguments[name] for name in call.wanted], [None] * len(call.wanted)
    if live := [pair for pair in pairs if pair[0].requires_grad]:
        outputs, grads = zip(*live, strict=True)
        found = torch.autograd.grad(outputs, inputs, grads, allow_unused=True)
    gradients = {
        name: torch.zeros(tensor.shape, dtype=tensor.dtype) if gradient is None else gradient
        for name, tensor, gradient in zip(call.wanted, inputs, found, strict=True)
    }
    for name, text in formulas.items():
        names = {**arguments, "result": pairs[0][0], "grad": pairs[0][1]}
        value = _function(text, names)(*names.values()) + torch.zeros_like(arguments[name])
        gradients[name] = value.sum_to_size(arguments[name].shape).to(arguments[name].dtype)
    return {f"gradient of {name}": gradient for name, gradient in gradients.items()}


def _distance(a, b):
    """Infinite if they are not infinite or NaN alike."""
    a, b = a.double(), b.double()
    gaps = torch.where((a == b) | (a.isnan() & b.isnan()), 0, (a - b).abs().nan_to_num(math.inf, math.inf))
    return gaps.max().item() if gaps.numel() else 0.0


@dataclass(frozen=True)
class Expected:
    value: torch.Tensor  # in float64
    dtype: torch.dtype
    tolerance: float

    def fault(self, found):
        if (found.shape, found.dtype) != (self.value.shape, self.dtype):
            return f"is {found.dtype}{list(found.shape)}, not {self.dtype}{list(self.value.shape)}"
        distance = _distance(found, self.value)
        return f"is off by {distance:.3g}, beyond {self.tolerance:.3g}" if distance > self.tolerance else ""


def _largest(value):
    return max(value.nan_to_num(0, 0, 0).abs().max().item() if value.numel() else 0, 0.1)


def _expect(program, call):
    """None if an element lies so near a kink or a tie that rounding could choose the side."""
    function = _function(program.text, call.operands)

    def run(change):
        def convert(storage):
            return change(storage) if storage.is_floating_point() else storage

        return observe(program, call, function, convert, program.backward)

    def nudged(step):
        def change(storage):
            noise = torch.randn(len(storage), generator=torch.Generator().manual_seed(len(storage)))
            return storage.double() * (1 + step * noise.double())

        return run(change)

    own, exact = run(lambda storage: storage), run(torch.Tensor.double)
    single = own if call.operands["x"].storage.dtype is torch.float32 else run(torch.Tensor.float)
    for near in (nudged(_NUDGE), nudged(-_NUDGE)):
        if any(_distance(near[name], value) > 1e-3 * _largest(value) for name, value in exact.items()):
            return None
    expected = {}
    for name, value in exact.items():
        # A 16-bit result rounds once more. PyTorch's own error shows where a sum cancels.
        rounding = torch.finfo(own[name].dtype).eps
        tolerance = max(_TOLERANCE, rounding) * _largest(value) + 8 * _distance(single[name], value)
        if tolerance > max(1e-2, 2 * rounding) * _largest(value):
            return None
        expected[name] = Expected(value, own[name].dtype, tolerance)
    return expected


def _other_shape(rng, shape, sizes):
    changed = rng.randrange(len(shape))
    return tuple(
        rng.choice(sizes) if at == changed else rng.choice([size, size, rng.randint(1, 7)])
        for at, size in enumerate(shape)
    )


def calls_of(program, seed):
    """Pairs of a call and what is expected of it. Where PyTorch raises, that is None."""
    rng = random.Random(seed)
    # A cast rounds where it stands, which the float64 reference would not.
    halves = (
        [torch.float32] if ".to(" in program.text + str(program.backward) else [torch.float16, torch.bfloat16]
    )
    kinds = [
        (lambda: program.shape, torch.float32, True),
        (lambda: program.shape, torch.float32, False),
        (lambda: program.shape, rng.choice(halves), False),
        (lambda: _other_shape(rng, program.shape, [1, 1, 1, 2, 0]), torch.float32, False),
        (
            lambda: _other_shape(rng, program.shape, [12, 36, 67, 72, 300, 1200, 12_000]),
            torch.float32,
            rng.random() < 0.5,
        ),
    ]
    has_raised = False
    for shape, dtype, is_plain in kinds:
        for _ in range(12):
            call, runs = _draw(rng, program, shape(), dtype, is_plain)
            if call is None or (has_raised and not runs):
                continue
            try:
                expected = _expect(program, call)
            except RAISED:
                if not has_raised:
                    yield call, None
                has_raised = True
                continue
            if expected is not None:
                yield call, expected
                break
