"""Reading the `custom` key: a compute body that the user writes, and what opgen must give it."""

from dataclasses import dataclass

from opgen.dtypes import COMPUTED, SPELLINGS
from opgen.errors import nearest_or_all
from opgen.spec.document import Field
from opgen.spec.model import Custom, Scratch
from opgen.spec.own_code import SPEC_FOLDER, beside, is_among_specs, with_includes
from opgen.spec.schema import Argument, Schema
from opgen.spec.source import Source, SpecError, Text

_KEYS = ("body", "takes", "outputs", "scratch", "scalars")
_MOST_NAMES = 32
_PROMOTED = "promoted"


@dataclass(frozen=True)
class _Output:
    cast: str = ""
    width: str | None = ""  # of its rows: an expression, "" for the first tensor's, or None for no dimension


def read_custom(
    field: Field, schema: Schema, compute: Text | None, own_dtypes: list[str]
) -> tuple[Custom, Text, list[Text]]:
    """With the formula, and the checks that the body needs.

    Where the spec has no formula, this gives one that has only the results' dtypes and shapes right.
    """
    fields = field.fields(_KEYS) if field.is_mapping else {"body": field}
    if "body" not in fields:
        field.refuse("'custom' needs a 'body'", f"add a line like  body: {schema.name}.h")
    if compute and "outputs" in fields:
        fields["outputs"].refuse("'compute' gives the outputs already", "remove one of the two")
    kinds = [kind.value for kind in Scratch]
    custom = Custom(
        field.key.span,
        _files(fields["body"]) if "body" in fields else (),
        {e.key: Scratch(kind) for e in _named(fields.get("scratch")) if (kind := e.choice(kinds))},
        {entry.key: text for entry in _named(fields.get("scalars")) if (text := entry.text())},
        takes_rows="takes" in fields and fields["takes"].choice(["tiles", "rows"]) == "rows",
        has_formula=compute is not None,
    )
    tensors = [argument for argument in schema.arguments if argument.is_tensor]
    if all(tensor.optional for tensor in tensors):
        raise field.error("a custom body needs a tensor that is always given", "write a formula instead")
    outputs = _outputs(fields.get("outputs"), schema, tensors, custom.takes_rows)
    checks = _row_checks(tensors, outputs) if custom.takes_rows else []
    stand_in = _stand_in(schema, tensors, own_dtypes, outputs, custom.takes_rows)
    return custom, compute or Text(stand_in, field.key.span), [Text(check, custom.span) for check in checks]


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
        known = [_PROMOTED, *names, *(dtype.value for dtype in COMPUTED)]
        output.refuse(f"unknown dtype '{name}'", nearest_or_all(name, known))
    return ""


def _width(field: Field, takes_rows: bool) -> str | None:
    sizes = [text.value for item in field.items() if (text := item.text())]
    if not takes_rows:
        field.refuse("a tile's results have the shape that the tensors broadcast to", "add 'takes: rows'")
    elif sizes[:1] != ["..."] or len(sizes) > 2:
        field.refuse("this is the first tensor's leading sizes, and at most one more", 'such as ["...", k]')
    elif sizes[1:]:
        return sizes[1]
    return None


def _output(field: Field, tensors: list[Argument], takes_rows: bool) -> _Output:
    parts = field.fields(["dtype", "shape"]) if field.is_mapping else {"dtype": field}
    cast = _cast(parts["dtype"], tensors) if "dtype" in parts else ""
    return _Output(cast, _width(parts["shape"], takes_rows)) if "shape" in parts else _Output(cast)


def _outputs(field: Field | None, schema: Schema, tensors: list[Argument], takes_rows: bool) -> list[_Output]:
    made = sum(not result.alias for result in schema.returns)
    outputs = [_output(item, tensors, takes_rows) for item in field.items()] if field else []
    if field and len(outputs) != made:
        field.refuse(f"the schema makes {made} tensor(s), and this lists {len(outputs)}", "list each once")
    return [*outputs, *[_Output()] * made][:made]


def _row_checks(tensors: list[Argument], outputs: list[_Output]) -> list[str]:
    first = tensors[0].name

    def fits(other: Argument) -> str:
        name = other.name
        has_rows = f"{name}.dim() == {first}.dim() and {name}.shape[:-1] == {first}.shape[:-1]"
        return f"{name} is None or " * other.optional + f"{name}.dim() == 1 or ({has_rows})"

    return [
        f"{first}.dim() > 0",
        f"{first}.size(-1) > 0",
        *map(fits, tensors[1:]),
        *dict.fromkeys(f"({output.width}) >= 0" for output in outputs if output.width),
    ]


def _stand_in(
    schema: Schema, tensors: list[Argument], own_dtypes: list[str], outputs: list[_Output], takes_rows: bool
) -> str:
    """No argument's name starts with an underscore."""
    part, leader = "[..., :1]" * takes_rows, tensors[0].name
    first, *others = sorted(tensors, key=lambda tensor: (tensor.optional, tensor.name in own_dtypes))
    lines = [f"_all = {first.name}{part} + {first.name}{part}"]
    for tensor in others:
        added = f"_all + {tensor.name}{part}" + ".to(_all.dtype)" * (tensor.name in own_dtypes)
        unless_absent = f"_all if {tensor.name} is None else " if tensor.optional else ""
        lines.append(f"_all = {unless_absent}{added}")

    def made(output: _Output) -> str:
        if not takes_rows or output.width is None:
            return f"_all{output.cast}" + ".squeeze(-1)" * takes_rows
        return f"_all{output.cast}.expand(*{leader}.shape[:-1], ({output.width or f'{leader}.size(-1)'}))"

    written = {tensor.alias: tensor.name for tensor in tensors if tensor.alias}
    new = map(made, outputs)
    returned = [written[result.alias] if result.alias else next(new) for result in schema.returns]
    lines += [f"{name}.copy_(_all)" for name in written.values()]
    if returned:
        lines.append(f"return {', '.join(returned)}")
    return "\n".join(lines)
