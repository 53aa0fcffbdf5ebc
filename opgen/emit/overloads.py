"""The schemas that a spec registers: its own, its variants', and its backward operator's."""

from dataclasses import dataclass, replace
from typing import Literal

from opgen.frontend.backward import unused_name
from opgen.frontend.variants import out_names
from opgen.ir.operator import Operator
from opgen.spec.model import Spec, Variant
from opgen.spec.schema import Argument, ArgumentType, Return, Schema


@dataclass(frozen=True)
class Overload:
    name: str  # with its overload name, if it has one
    schema: str
    variant: Literal["kPlain", "kInplace", "kOut", "kBackward"]
    takes_numbers: bool
    writes: bool
    # Of one that returns what it writes: the name and overload name that torch.compile traces in its place.
    functional: tuple[str, str] | None = None
    functional_schema: str = ""  # unless that one is registered anyway


def backward_name(operator: Operator) -> str:
    """No spec can have a name with a leading underscore."""
    return f"_{operator.spec.name}_backward"


def bits_name(spec: Spec) -> str:
    """Of the operator that draws a random operator's bits."""
    return f"_{spec.name}_bits"


def registered_name(operator: Operator) -> str:
    spec = operator.spec
    return f"_{spec.name}_given_bits" if spec.without_bits else spec.name


def _joined(name: str, overload: str) -> str:
    return ".".join(filter(None, [name, overload]))


def _with_numbers(operator: Operator) -> tuple[Argument, ...]:
    positions = operator.spec.scalar_variant_arguments
    return tuple(
        replace(argument, type=ArgumentType.SCALAR) if at in positions else argument
        for at, argument in enumerate(operator.arguments)
    )


def _forms(operator: Operator) -> list[tuple[str, tuple[Argument, ...]]]:
    """Each overload name with its arguments."""
    has_scalar = Variant.SCALAR in operator.spec.variants
    return [("", operator.arguments), *([("Scalar", _with_numbers(operator))] if has_scalar else [])]


def _returns_first_argument(schema: Schema) -> bool:
    aliases = [argument.alias for argument in schema.arguments if argument.alias]
    return bool(aliases) and aliases == [schema.arguments[0].alias] == [
        result.alias for result in schema.returns
    ]


def _functional(schema: Schema, name: str) -> Schema:
    """It writes nothing, and returns the new values after the other results."""
    count = sum(not result.alias for result in schema.returns) + sum(bool(a.alias) for a in schema.arguments)
    arguments = tuple(replace(argument, alias="") for argument in schema.arguments)
    return replace(schema, name=name, arguments=arguments, returns=(Return("", ""),) * count)


def overloads(operator: Operator) -> list[Overload]:
    spec, own_name = operator.spec, registered_name(operator)
    found = []

    def add(name: str, overload: str, schema: Schema, form: str, is_out: bool = False) -> None:
        full_name = _joined(name, overload)
        added = Overload(
            full_name,
            str(replace(schema, name=full_name)),
            "kOut" if is_out else "kInplace" if _returns_first_argument(schema) else "kPlain",
            takes_numbers=bool(form),
            writes=any(argument.alias for argument in schema.arguments),
        )
        if any(result.alias for result in spec.schema.returns):
            twin = f"_{name}_functional"
            twin_schema = str(_functional(schema, _joined(twin, form)))
            added = replace(added, functional=(twin, form), functional_schema=twin_schema)
        elif any(result.alias for result in schema.returns):
            added = replace(added, functional=(own_name, form))
        found.append(added)

    for form, arguments in _forms(operator):
        schema = replace(spec.schema, arguments=arguments)
        add(own_name, form, schema, form)
        if Variant.OUT in spec.variants:
            aliases = [chr(ord("a") + index) for index in range(len(schema.returns))]
            outs = [
                Argument(name, ArgumentType.TENSOR, keyword_only=True, alias=alias)
                for name, alias in zip(out_names(spec), aliases, strict=True)
            ]
            with_outs = replace(
                schema, arguments=(*arguments, *outs), returns=tuple(Return("", a) for a in aliases)
            )
            add(own_name, f"{form}_out".lstrip("_"), with_outs, form, is_out=True)
        if Variant.INPLACE in spec.variants:
            written = (replace(arguments[0], alias="a"), *arguments[1:])
            add(f"{own_name}_", form, replace(schema, arguments=written, returns=(Return("", "a"),)), form)
    return found


def backward_overloads(backward: Operator) -> list[Overload]:
    found = []
    mask = unused_name("output_mask", backward.arguments)
    # A pointwise gradient has the result's shape, unless it is summed to its argument's.
    summed = "" if backward.is_staged else f", bool {unused_name('summed', backward.arguments)}=False"
    for overload, arguments in _forms(backward):
        name = _joined(backward_name(backward), overload)
        schema = f"{name}({', '.join(map(str, arguments))}, bool[] {mask}{summed}) -> Tensor[]"
        found.append(Overload(name, schema, "kBackward", takes_numbers=bool(overload), writes=False))
    return found
