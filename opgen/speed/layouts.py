"""How a tensor of a timed call lies in memory, if it is not contiguous."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from opgen.errors import UsageError

FORMS = "transposed, permuted:0,2,1,3, sliced:4096x3072 or strides:2048,2"


def _dense(shape: Sequence[int], order: Sequence[int]) -> tuple[int, ...]:
    """`order` lists the dimensions from the outermost in memory."""
    strides = {dim: math.prod(shape[inner] for inner in order[at + 1 :]) for at, dim in enumerate(order)}
    return tuple(strides[dim] for dim in range(len(shape)))


@dataclass(frozen=True)
class Layout:
    kind: str
    numbers: tuple[int, ...] = ()

    def strides(self, name: str, shape: Sequence[int]) -> tuple[int, ...]:
        dims, numbers = list(range(len(shape))), self.numbers

        def require(holds: bool, need: str) -> None:
            if not holds:
                raise UsageError(
                    f"--layout {self.kind} needs {need}, and '{name}' has the shape {list(shape)}"
                )

        if self.kind == "transposed":
            require(len(shape) >= 2, "two dimensions")
            return _dense(shape, [*dims[:-2], dims[-1], dims[-2]])
        require(len(numbers) == len(shape), "a number for each dimension")
        if self.kind == "permuted":
            require(sorted(numbers) == dims, "each dimension once")
            return _dense(shape, numbers)
        if self.kind == "sliced":
            require(all(map(int.__ge__, numbers, shape)), "a shape that holds the tensor")
            return _dense(numbers, dims)
        return numbers


def elements_spanned(shape: Sequence[int], strides: Sequence[int]) -> int:
    return 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
