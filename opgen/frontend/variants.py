"""Which schemas an operator and its variants can have."""

from opgen.spec.model import Spec, Variant
from opgen.spec.source import Problem


def check_variants(spec: Spec) -> list[Problem]:
    schema = spec.schema
    tensors = [argument for argument in schema.arguments if argument.is_tensor]
    writes = any(argument.alias for argument in tensors)
    problems = []
    if tensors and all(argument.optional for argument in tensors) and spec.shape is None:
        hint = "or give the spec a 'shape'"
        problems.append(
            Problem(schema.text.span, "the operator needs a tensor argument that is always given", hint)
        )
    elif not schema.returns and not writes:
        hint = "return a Tensor, or mark an argument as Tensor(a!)"
        problems.append(Problem(schema.text.span, "the operator returns nothing and writes nothing", hint))
    numbers = [schema.arguments[at] for at in spec.scalar_variant_arguments]
    for variant, span in spec.variants.items():
        reason = ""
        if writes and variant is not Variant.SCALAR:
            reason = "the operator writes an argument already"
        elif variant is Variant.OUT and {a.name for a in schema.arguments} & set(out_names(spec)):
            reason = f"an argument is named like its output, {out_names(spec)[0]}"
        elif variant is Variant.INPLACE and len(schema.returns) != 1:
            reason = "it needs exactly one result"
        elif variant is Variant.INPLACE and (
            not tensors or tensors[0] != schema.arguments[0] or tensors[0].optional
        ):
            reason = "the first argument must be a tensor that is always given"
        elif variant is Variant.SCALAR and all(a.optional or a in numbers for a in tensors):
            reason = "it would leave no tensor argument"
        elif variant is Variant.SCALAR and any(a.alias or a.name in spec.arg_dtypes for a in numbers):
            reason = "the last tensor is written, or has dtypes of its own"
        if reason:
            problems.append(
                Problem(span, f"there can be no '{variant.value}' variant: {reason}", "remove it")
            )
    return problems


def out_names(spec: Spec) -> list[str]:
    count = len(spec.schema.returns)
    return ["out"] if count == 1 else [f"out{index}" for index in range(count)]
