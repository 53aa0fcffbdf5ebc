"""Reading the `custom` key: a compute body that the user writes, and what opgen must give it."""

from opgen.dtypes import SPELLINGS, Dtype
from opgen.errors import did_you_mean
from opgen.spec.document import Field
from opgen.spec.model import Custom, Scratch
from opgen.spec.own_code import SPEC_FOLDER, beside, is_among_specs, with_includes
from opgen.spec.schema import Argument, Schema
from opgen.spec.source import Source, SpecError, Text

_MOST_NAMES = 32
_PROMOTED = "promoted"


def read_custom(
    field: Field, schema: Schema, compute: Text | None, own_dtypes: list[str]
) -> tuple[Custom, Text]:
    """With the formula. Where the spec has none, one that gives only the results' dtypes and shapes."""
    fields = field.fields(["body", "outputs", "scratch", "scalars"]) if field.is_mapping else {"body": field}
    if "body" not in fields:
        field.refuse("'custom' needs a 'body'", f"add a line like  body: {schema.name}.h")
    if compute and "outputs" in fields:
        fields["outputs"].refuse("'compute' gives the outputs already", "cast them there, and remove this")
    kinds = [kind.value for kind in Scratch]
    custom = Custom(
        field.key.span,
        _files(fields["body"]) if "body" in fields else (),
        {e.key: Scratch(kind) for e in _named(fields.get("scratch")) if (kind := e.choice(kinds))},
        {entry.key: text for entry in _named(fields.get("scalars")) if (text := entry.text())},
        has_formula=compute is not None,
    )
    tensors = [argument for argument in schema.arguments if argument.is_tensor]
    if all(tensor.optional for tensor in tensors):
        raise field.error("a custom body needs a tensor that is always given", "write a formula instead")
    stand_in = _stand_in(schema, tensors, own_dtypes, _casts(fields.get("outputs"), schema, tensors))
    return custom, compute or Text(stand_in, field.key.span)


def _named(field: Field | None) -> list[Field]:
    entries = list(field.fields(field.keys(), "name").values()) if field else []
    if field and len(entries) > _MOST_NAMES:
        field.refuse(f"'{field.key.value}' has more than the limit of {_MOST_NAMES} names", "list fewer")
    return entries[:_MOST_NAMES]


def _files(field: Field) -> tuple[Source, ...]:
    spec = field.span.source
    if (name := field.text()) is None:
        return ()
    path = beside(spec.path, name.value)
    try:
        if not is_among_specs(path):
            field.refuse(f"the body must lie under {SPEC_FOLDER}/, and not be hidden", "move it there")
        elif path.endswith(".asc"):
            field.refuse("a .asc file is a whole operator, and a body is a header", "let its name end in .h")
        elif (body := spec.find(path)) is None:
            field.refuse(f"there is no file {path}", "the path starts at the spec's folder")
        else:
            return with_includes(body)
    except SpecError as error:
        field.problems.extend(error.problems)
    return ()


def _cast(output: Field, tensors: list[Argument]) -> str:
    if (word := output.text()) is None:
        return ""
    names = [tensor.name for tensor in tensors if not tensor.optional]
    if (name := word.value.removesuffix(".dtype")) in names:
        return f".to({name}.dtype)"
    if dtype := SPELLINGS.get(name.lower().removeprefix("torch.")):
        return f".to(torch.{dtype.value})"
    if name != _PROMOTED:
        known = [_PROMOTED, *names, *(dtype.value for dtype in Dtype)]
        hint = did_you_mean(name, known) or f"use one of: {', '.join(known)}"
        output.refuse(f"unknown dtype '{name}'", hint)
    return ""


def _casts(outputs: Field | None, schema: Schema, tensors: list[Argument]) -> list[str]:
    made = sum(not result.alias for result in schema.returns)
    casts = [_cast(output, tensors) for output in outputs.items()] if outputs else []
    if outputs and len(casts) != made:
        outputs.refuse(f"the schema makes {made} tensor(s), and this lists {len(casts)}", "list each once")
    return [*casts, *[""] * made][:made]


def _stand_in(schema: Schema, tensors: list[Argument], own_dtypes: list[str], casts: list[str]) -> str:
    """No argument's name starts with an underscore."""
    first, *others = sorted(tensors, key=lambda tensor: (tensor.optional, tensor.name in own_dtypes))
    lines = [f"_all = {first.name} + {first.name}"]
    for tensor in others:
        added = f"_all + {tensor.name}" + ".to(_all.dtype)" * (tensor.name in own_dtypes)
        lines.append(f"_all = {f'_all if {tensor.name} is None else ' * tensor.optional}{added}")
    written = {tensor.alias: tensor.name for tensor in tensors if tensor.alias}
    made = iter(casts)
    returned = [written[result.alias] if result.alias else f"_all{next(made)}" for result in schema.returns]
    lines += [f"{name}.copy_(_all)" for name in written.values()]
    return "\n".join([*lines, *[f"return {', '.join(returned)}"] * bool(returned)])
