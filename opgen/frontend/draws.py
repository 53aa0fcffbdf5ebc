"""Random operators. Each draws tensors of bits, and calls a deterministic operator that also takes those.

So kernels, views and gradients treat the bits as any other argument.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from opgen.dtypes import HALVES, Dtype
from opgen.errors import FormulaFault
from opgen.frontend.context import Context
from opgen.frontend.objects import peek
from opgen.ir import graph
from opgen.ir.dtype_rules import DtypeRule, Typed, of_argument
from opgen.ir.graph import Node, Role
from opgen.ir.operator import Operator
from opgen.spec.schema import Argument, ArgumentType

MAX_DRAWS = 16


def _dtypes_of_bits(like: DtypeRule) -> set[Dtype]:
    return {Dtype.INT16 if dtype in HALVES else Dtype.INT32 for dtype in like.possible}


def _random_bits(context: Context, like: object) -> Node:
    if len(context.draws) == MAX_DRAWS:
        message = f"the formula draws random numbers more than the limit of {MAX_DRAWS} times"
        raise FormulaFault(message, "draw one tensor, and take its parts")
    typed, position = peek(like).typed, context.first_bits + len(context.draws)
    context.draws.append(typed)
    dtype = of_argument(position, _dtypes_of_bits(typed.dtype))
    return graph.shaped(Role.TENSOR, position, [], Typed(dtype, typed.tensors))


def builtins(context: Context) -> dict[str, Callable[..., object]]:
    return {"_random_bits": partial(_random_bits, context)}


def with_bits_as_arguments(operator: Operator) -> Operator:
    """A path that draws fewer tensors than another is given None for the rest."""
    spec, stem = operator.spec, "bits"
    if not (count := max(len(branch.draws) for branch in operator.branches)):
        return operator
    while any(argument.name.startswith(stem) for argument in operator.arguments):
        stem += "_"
    dtypes = {}
    for at in range(count):
        likes = (branch.draws[at].dtype for branch in operator.branches if branch.draws[at:])
        dtypes[f"{stem}{at}"] = tuple(sorted(set().union(*map(_dtypes_of_bits, likes)), key=lambda d: d.size))
    arguments = (
        *(replace(argument, default=None, keyword_only=False) for argument in operator.arguments),
        *(Argument(name, ArgumentType.TENSOR, optional=True) for name in dtypes),
    )
    schema = replace(spec.schema, arguments=arguments)
    given = replace(spec, schema=schema, arg_dtypes={**spec.arg_dtypes, **dtypes}, without_bits=spec)
    return replace(operator, spec=given, arguments=arguments)
