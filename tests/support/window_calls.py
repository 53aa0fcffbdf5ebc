"""An operator for each function of windows, with all its options as arguments, and seeded calls of it."""

import random
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import torch

from support.graph_meaning import ERRORS, in_python


class Draw:
    """A wild one may also give numbers and shapes that PyTorch refuses."""

    def __init__(self, chance, dims, longest, is_wild):
        self.chance, self.dims, self.longest, self.is_wild = chance, dims, longest, is_wild

    def number(self, low, high):
        is_off = self.is_wild and self.chance.random() < 0.06
        return self.chance.choice([low - 1, high + 2]) if is_off else self.chance.randint(low, high)

    def numbers(self, low, high):
        count = self.number(1, 1) if self.is_wild and self.chance.random() < 0.15 else self.dims
        return [self.number(low, high) for _ in range(count)]

    def flag(self):
        return self.chance.random() < 0.5

    def tensor(self, *shape):
        return torch.randn(shape, generator=torch.Generator().manual_seed(self.chance.randrange(2**30)))

    def planes(self, is_batched=False, channels=None):
        lead = [self.number(1, 2)] * (is_batched or self.flag()) + [channels or self.number(1, 3)]
        return self.tensor(*lead, *(self.number(1, self.longest) for _ in range(self.dims)))


def _sliding(draw):
    kernel = draw.numbers(1, max(3, draw.longest // 4))
    padding = [draw.number(0, max(size, 0) // 2) for size in kernel]
    stride = draw.numbers(1, 3) if draw.chance.random() < 0.8 else []
    return {"x": draw.planes(), "kernel": kernel, "stride": stride, "padding": padding}


def _max(draw, most_dilation=2):
    return _sliding(draw) | {"dilation": draw.numbers(1, most_dilation), "ceil": draw.flag()}


def _mean(draw):
    divisor = {"divisor": draw.chance.choice([None, draw.number(1, 5)])} if draw.dims > 1 else {}
    return _sliding(draw) | {"ceil": draw.flag(), "with_pad": draw.flag()} | divisor


def _adaptive(draw):
    return {"x": draw.planes(), "size": draw.numbers(1, draw.chance.choice([2, draw.longest]))}


def _conv(draw):
    channels = draw.chance.randint(2, 3)
    outputs = channels * draw.chance.choice([1, 1, 2]) + (draw.number(0, 0) != 0)
    kernel = [draw.number(1, max(3, draw.longest // 4)) for _ in range(draw.dims)]
    return {
        "x": draw.planes(channels=channels),
        "weight": draw.tensor(outputs, 1, *kernel),
        "bias": draw.tensor(outputs) if draw.flag() else None,
        "stride": draw.numbers(1, 3),
        "padding": draw.numbers(0, 3),
        "dilation": draw.numbers(1, 2),
    }


def _resized(draw):
    mode = draw.chance.choice(
        ["nearest", "nearest-exact", *[("linear", "bilinear", "trilinear")[draw.dims - 1]] * 2]
    )
    by_size = draw.flag()
    return {
        "x": draw.planes(is_batched=True),
        "size": draw.numbers(1, 2 * draw.longest) if by_size else None,
        "factor": None if by_size else draw.chance.choice([0.5, 0.6, 1.0, 1.1, 1.7, 2.0, 2.1, 3.0]),
        "mode": mode,
        "corners": draw.flag() if mode.endswith("linear") or draw.number(0, 0) else None,
    }


def _sampled(draw):
    x = draw.planes(is_batched=True, channels=draw.chance.choice([1, 3, 17]))
    points = [draw.number(1, 4) for _ in range(draw.dims)]
    grid = draw.tensor(len(x), *points, draw.dims + (draw.number(0, 0) != 0))
    if draw.is_wild:
        grid[grid > 1.6], grid[grid < -1.6] = draw.chance.choice([torch.nan, torch.inf]), -1
    mode = draw.chance.choice(["bilinear", "bilinear", "nearest"])
    padding = draw.chance.choice(["zeros", "border", "reflection"])
    return {"x": x, "grid": grid, "mode": mode, "padding": padding, "corners": draw.flag()}


@dataclass(frozen=True)
class Family:
    dims: int
    parameters: str
    text: str
    draw: Callable
    results: str = "Tensor"
    has_exact_taps: bool = True  # so rounding cannot change which elements an infinity or a NaN reaches

    def schema(self, name):
        return f"{name}(Tensor x, {self.parameters}) -> {self.results}"

    @property
    def keys(self):
        """Those functions take their dimensions from the rank, so each rank would be a path."""
        has_batch = self.draw in (_resized, _sampled)
        return {"shapes": {"x": ["N", "C", "D", "H", "W"][: 2 + self.dims]}} if has_batch else {}


def _families(n):
    sliding, pair = "int[] kernel, int[] stride, int[] padding", "(Tensor, Tensor)"
    maximum = (
        f"{sliding}, int[] dilation, bool ceil",
        f"F.max_pool{n}d(x, kernel, stride, padding, dilation, ceil",
    )
    divisor = (", int? divisor", ", divisor") if n > 1 else ("", "")
    yield f"max{n}", Family(n, maximum[0], f"{maximum[1]})", _max)
    # With dilation a window may lie wholly in the padding, where PyTorch's index is outside the plane.
    yield f"argmax{n}", Family(n, maximum[0], f"{maximum[1]}, True)", partial(_max, most_dilation=1), pair)
    text = f"F.avg_pool{n}d(x, kernel, stride, padding, ceil, with_pad{divisor[1]})"
    yield f"mean{n}", Family(n, f"{sliding}, bool ceil, bool with_pad{divisor[0]}", text, _mean)
    yield f"adaptive_mean{n}", Family(n, "int[] size", f"F.adaptive_avg_pool{n}d(x, size)", _adaptive)
    yield f"adaptive_max{n}", Family(n, "int[] size", f"F.adaptive_max_pool{n}d(x, size)", _adaptive)
    yield (
        f"adaptive_argmax{n}",
        Family(n, "int[] size", f"F.adaptive_max_pool{n}d(x, size, True)", _adaptive, pair),
    )
    options, text = (
        "int[]? size, float? factor, str mode, bool? corners",
        "F.interpolate(x, size, factor, mode, corners)",
    )
    yield f"resized{n}", Family(n, options, text, _resized, has_exact_taps=False)
    if n < 3:
        options = "Tensor weight, Tensor? bias, int[] stride, int[] padding, int[] dilation"
        text = f"F.conv{n}d(x, weight, bias, stride, padding, dilation, x.size({-n - 1}))"
        yield f"conv{n}", Family(n, options, text, _conv)
    if n > 1:
        options, text = (
            "Tensor grid, str mode, str padding, bool corners",
            "F.grid_sample(x, grid, mode, padding, corners)",
        )
        yield f"sampled{n}", Family(n, options, text, _sampled, has_exact_taps=False)


FAMILIES = {name: family for dims in (1, 2, 3) for name, family in _families(dims)}


def drawn_call(name, chance, longest, is_wild=False):
    return FAMILIES[name].draw(Draw(chance, FAMILIES[name].dims, longest, is_wild))


def _outcome(function, arguments, device, dtype, seed):
    """The results, and the gradients for a seeded one of the first. None if it raises."""
    given = {
        name: value.to(device, dtype, copy=True).requires_grad_(seed is not None)
        if torch.is_tensor(value)
        else value
        for name, value in arguments.items()
    }
    try:
        results = function(**given)
    except ERRORS:
        return None
    results = list(results) if isinstance(results, tuple | list) else [results]
    if seed is not None and results[0].numel():  # for no outputs, PyTorch may raise
        grad = torch.randn(results[0].shape, generator=torch.Generator().manual_seed(seed)).bfloat16()
        tensors = list(filter(torch.is_tensor, given.values()))
        results += torch.autograd.grad(results[0], tensors, grad.to(device, dtype), materialize_grads=True)
    return [result.detach().cpu() for result in results]


def fault_in(operator, name, arguments, dtype, with_gradients):
    """How a built operator differs from PyTorch in float32 on the same numbers, or ""."""
    arguments = {
        key: value.to(dtype) if torch.is_tensor(value) else value for key, value in arguments.items()
    }
    seed = 0 if with_gradients else None
    expected = _outcome(partial(in_python, FAMILIES[name].text), arguments, "cpu", torch.float32, seed)
    found = _outcome(operator, arguments, "npu", dtype, seed)
    if expected is None or found is None:
        return "" if expected is found else f"only {'PyTorch' if found else 'the operator'} raises"
    # PyTorch's positions may be an ulp off ours, which is more of a pixel in a longer image.
    longest = 0 if FAMILIES[name].has_exact_taps else max(arguments["x"].shape[2:])
    for at, (ours, theirs) in enumerate(zip(found, expected, strict=True)):
        largest = float(theirs.nan_to_num(0, 0, 0).abs().max()) if theirs.numel() else 0
        atol = (4e-6 + 3e-7 * longest) * max(largest, 1) * theirs.is_floating_point()
        rtol = torch.finfo(dtype).eps * theirs.is_floating_point()
        try:
            torch.testing.assert_close(ours.to(theirs.dtype), theirs, rtol=rtol, atol=atol, equal_nan=True)
        except AssertionError as error:
            return f"result {at}: {error}"
    return ""


def described(arguments):
    return {key: list(value.shape) if torch.is_tensor(value) else value for key, value in arguments.items()}


def with_ties_and_specials(arguments, chance):
    x = arguments["x"].round()
    x[x > 1], x[x < -1] = chance.choice([torch.nan, torch.inf]), -torch.inf
    return arguments | {"x": x}


def faults_of_random_calls(operator, name, turns, with_gradients):
    chance, family, faults = random.Random(0), FAMILIES[name], []
    for turn in range(turns):
        longest = (7, {1: 3000, 2: 90, 3: 20}[family.dims])[turn % 4 == 3]
        arguments = drawn_call(name, chance, longest, is_wild=turn % 4 == 1 and family.has_exact_taps)
        has_specials = turn % 4 == 2 and family.has_exact_taps
        arguments = with_ties_and_specials(arguments, chance) if has_specials else arguments
        dtype = (torch.float32, torch.float16, torch.bfloat16)[turn % 3]
        # PyTorch's gradient of a filter has no one answer for the padding beside an infinity, and
        # that of the nearest element overlooks a factor that leaves the size or doubles it.
        is_open = has_specials and "conv" in name
        is_open |= arguments.get("mode") == "nearest" and arguments.get("factor") in (1.1, 2.1)
        if fault := fault_in(operator, name, arguments, dtype, with_gradients and not is_open):
            faults.append(f"{name} {dtype} {described(arguments)}: {fault}")
    return faults
