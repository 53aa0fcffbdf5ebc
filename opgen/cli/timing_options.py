"""The options with which `opgen explain` and `opgen tune` describe a call."""

from typing import TYPE_CHECKING, Annotated

import typer

from opgen.errors import UsageError

if TYPE_CHECKING:
    from opgen.ir.operator import Operator

Shapes = Annotated[
    list[str] | None,
    typer.Option(
        "--shape",
        metavar="[TENSOR=]SHAPE",
        help="Such as 4096x1024 (the default) or 16M. With no name it is the first tensor's, or a "
        "generator's result's, and the other tensors follow it.",
    ),
]
Dtypes = Annotated[
    list[str] | None,
    typer.Option("--dtype", metavar="[TENSOR=]DTYPE", help="By default float32, if the spec lists it."),
]
Arguments = Annotated[
    list[str] | None,
    typer.Option(
        "--arg", metavar="NAME=VALUE", help="Any other argument, or None to leave an optional tensor out."
    ),
]
Ranges = Annotated[
    list[str] | None,
    typer.Option(
        "--range",
        metavar="TENSOR=LOW:HIGH",
        help="A tensor's values. By default they are everyday ones that give finite results.",
    ),
]
Layouts = Annotated[
    list[str] | None,
    typer.Option(
        "--layout",
        metavar="[TENSOR=]HOW",
        help="A tensor that is not contiguous: transposed, permuted:0,2,1,3 (the order in memory), "
        "sliced:4096x3072 (the shape that it is cut from) or strides:2048,2.",
    ),
]


def require_backward(operator: "Operator") -> None:
    if not (operator.composite.has_gradient if operator.composite else operator.backward):
        raise UsageError(f"{operator.name} has no gradient, so there is no backward to time")
