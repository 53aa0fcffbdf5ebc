"""A new operator from a prototype in the JSON that CANN's msopgen reads."""

import ast
import json
import keyword
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from opgen.dtypes import SPELLINGS, Dtype
from opgen.errors import UsageError
from opgen.frontend.syntax import parse_formula
from opgen.project.scaffold import NewOperator, formula_giving
from opgen.spec.document import Field, parse_document
from opgen.spec.names import fault_in_name
from opgen.spec.schema import Argument, ArgumentType, Default, Return, Schema, parse_schema
from opgen.spec.source import Problem, Span, SpecError, Text
from opgen.spec.yaml_syntax import read_source

_NUMBERS = "float16 float32 int8 int16 int32 int64 uint8".split()
_COLLECTIONS = {
    **dict.fromkeys(["numbertype", "realnumbertype", "basictype"], _NUMBERS),
    "all": [*_NUMBERS, "bfloat16", "bool"],
    "indexnumbertype": ["int32", "int64"],
}
# These name dimensions, and do not move elements.
_PLAIN_FORMATS = frozenset("ND NCHW NHWC NCDHW NDHWC HWCN CHWN DHWCN DHWNC NC CN".split())
_ATTRIBUTE_TYPES = {
    "int": ArgumentType.INT,
    "listint": ArgumentType.INT,
    "float": ArgumentType.FLOAT,
    "bool": ArgumentType.BOOL,
    "string": ArgumentType.STR,
    "str": ArgumentType.STR,
    "type": ArgumentType.DTYPE,
}


@dataclass(frozen=True)
class _Tensor:
    name: str
    field: Field
    optional: bool
    types: tuple[str, ...]  # position i of every tensor is one combination, with its format i
    formats: tuple[str, ...]


def _entries(field: Field) -> dict[str, Field]:
    if not field.is_mapping:
        raise field.error("expected a JSON object here", 'such as {"name": "x", "type": ["float"]}')
    return field.fields(field.keys())


def _required(field: Field, key: str) -> Field:
    if key not in (entries := _entries(field)):
        raise field.error(f'this has no "{key}"', "is it an msopgen prototype?")
    return entries[key]


def _word(field: Field) -> str:
    if (text := field.text()) is None:
        raise SpecError(*field.problems)
    return text.value.strip()


def _listed(field: Field, key: str) -> list[Field]:
    entry = _entries(field).get(key)
    return [] if entry is None or entry.node.value in ("null", "") else entry.items()


def _name(field: Field) -> str:
    name = _word(_required(field, "name"))
    name += "_" * keyword.iskeyword(name)
    if fault := fault_in_name(name):
        raise _required(field, "name").error(f"'{name}' cannot name an argument", fault)
    return name


def _param_type(field: Field) -> str:
    given = _entries(field).get("param_type")
    return (given and given.choice(["required", "optional", "dynamic"])) or "required"


def _tensor(field: Field) -> _Tensor:
    if _param_type(field) == "dynamic":
        message = f"'{_name(field)}' is dynamic, and an operator takes no lists of tensors"
        raise _required(field, "param_type").error(message, "give each tensor an entry of its own")
    words = [word.value.lower().removeprefix("dt_") for word in _required(field, "type").words()]
    if not words:
        raise _required(field, "type").error(f"'{_name(field)}' lists no type", 'such as ["float"]')
    types = tuple(name for word in words for name in _COLLECTIONS.get(word, [word]))
    formats = tuple(word.value.upper() for item in _listed(field, "format") for word in item.words())
    return _Tensor(_name(field), field, _param_type(field) == "optional", types, formats or ("ND",))


def _columns(tensors: Sequence[_Tensor], notes: list[str]) -> list[list[Dtype]]:
    """Each tensor's dtype in each combination that opgen can serve. A list of one stands for all."""
    count = max(len(each) for tensor in tensors for each in (tensor.types, tensor.formats))
    columns: list[list[Dtype]] = [[] for _ in tensors]
    left_out: dict[str, Field] = {}
    for tensor in tensors:
        for key, each in (("type", tensor.types), ("format", tensor.formats)):
            if len(each) not in (1, count):
                message = f"'{tensor.name}' lists {len(each)} {key}s, and another list has {count}"
                raise _required(tensor.field, key).error(message, "the lists run in parallel")
    for at in range(count):
        row = [(t, t.types[at % len(t.types)], t.formats[at % len(t.formats)]) for t in tensors]
        faults = {f"the type {kind}": t.field for t, kind, _ in row if kind not in SPELLINGS}
        faults |= {f"the format {form}": t.field for t, _, form in row if form not in _PLAIN_FORMATS}
        left_out = faults | left_out
        for column, (_, kind, _) in zip(columns, [] if faults else row, strict=False):
            column.append(SPELLINGS[kind])
    if not columns[0]:
        reason, field = next(iter(left_out.items()))
        raise field.error(f"opgen does not have {reason}, so no combination is left", "use ND, and floats")
    notes += [f"Left out: the combinations with {reason}." for reason in sorted(left_out)]
    return columns


def _number(text: str, kind: ArgumentType) -> bool | int | float:
    """As JSON, Python or C++ spells it: msopgen pastes a default into C++."""
    text = text.strip().lower()
    if text in ("true", "false"):
        value: int | float = int(text == "true")
    elif whole := re.fullmatch(r"([-+]?(?:0x[0-9a-f]+|\d+))[ul]*", text):
        value = int(whole[1], 16 if "x" in text else 8 if re.match(r"[-+]?0", text) else 10)
    else:
        value = float(text.removesuffix("f"))
    converted = {ArgumentType.BOOL: bool, ArgumentType.INT: int, ArgumentType.FLOAT: float}[kind](value)
    if converted != value:
        raise ValueError(text)
    return converted  # type: ignore[no-any-return]


def _default(field: Field, kind: ArgumentType, is_list: bool) -> Default:
    """It may be given in quotes."""
    value = field.node.value
    if not is_list and not isinstance(value, str):
        raise field.error("this default is not one value", "change it, or the attribute's type")
    if kind is ArgumentType.STR:
        return Default(value)
    try:
        if not is_list:
            return Default(_number(value, kind))
        if isinstance(value, str):
            inside = re.fullmatch(r"\s*(?:\[(.*)\]|\{(.*)\}|\((.*)\))\s*", value)
            listed = (inside[inside.lastindex or 0] if inside else value).strip().removesuffix(",")
            items = listed.split(",") if listed else []
        else:
            items = [str(item.node.value) for item in field.items()]
        return Default(tuple(int(_number(item, kind)) for item in items))
    except (ValueError, OverflowError):
        raise field.error(f"this is no default for this {kind.value}", "change it, or the type") from None


def _attribute(field: Field, notes: list[str]) -> Argument:
    name, written = _name(field), _word(_required(field, "type"))
    spelling = written.lower().replace("_", "")
    if (kind := _ATTRIBUTE_TYPES.get(spelling)) is None:
        message = f"the attribute '{name}' is a {written}, which no schema of opgen's can take"
        raise _required(field, "type").error(message, "use int, float, bool, string, type or list_int")
    argument = Argument(name, kind, brackets="[]" * (spelling == "listint"))
    given = _entries(field).get("default_value")
    if _param_type(field) != "optional":
        return argument
    is_blank = (
        given is None
        or given.node.value == "null"
        or (given.node.value == "" and kind is not ArgumentType.STR)
    )
    if given and not is_blank and kind is ArgumentType.DTYPE:
        notes.append(f"'{name}' defaults to None, since a schema has no default dtype.")
    if given is None or is_blank or kind is ArgumentType.DTYPE:
        return replace(argument, optional=True, default=Default(None))
    return replace(argument, default=_default(given, kind, argument.is_list))


def _in_order(arguments: list[Argument]) -> tuple[Argument, ...]:
    """They keep their order, so a required attribute after a default is passed by keyword."""
    last_needed = max((at for at, argument in enumerate(arguments) if not argument.default), default=0)
    ordered: list[Argument] = []
    for at, argument in enumerate(arguments):
        by_keyword = any(a.keyword_only or (a.default and not argument.default) for a in ordered)
        default = None if argument.is_tensor and at < last_needed else argument.default
        ordered.append(replace(argument, default=default, keyword_only=by_keyword))
    return tuple(ordered)


def _cast(output: _Tensor, column: list[Dtype], inputs: dict[str, list[Dtype]]) -> str:
    """What gives a value the output's dtype. The first input is a main one."""
    if like := next((name for name, own in inputs.items() if own == column), None):
        return "" if like == next(iter(inputs)) else f"{like}.dtype"
    if len(set(column)) == 1:
        return f"torch.{column[0].value}"
    for name, own in inputs.items():
        if len(pairs := dict.fromkeys(zip(own, column, strict=True))) == len(set(own)):
            *earlier, (_, last) = pairs
            choices = (f"torch.{to.value} if {name}.dtype == torch.{of.value} else " for of, to in earlier)
            return f"{''.join(choices)}torch.{last.value}"
    message = f"the type of '{output.name}' does not follow from any one input's"
    raise _required(output.field, "type").error(message, "keep one type for each type of the inputs")


def _with_casts(compute: str, casts: list[str]) -> str:
    """The formula, with its results in the prototype's dtypes."""
    body = parse_formula(Text.typed(compute, "--compute")).body
    last = body[-1] if body else None
    if not any(casts) or not isinstance(last, ast.Return | ast.Expr) or last.value is None:
        return compute
    values = [
        ast.unparse(v) for v in (last.value.elts if isinstance(last.value, ast.Tuple) else [last.value])
    ]
    cast = (
        f"({value}).to({to})" if to else value
        for value, to in zip(values, casts + [""] * len(values), strict=False)
    )
    results = ast.unparse(ast.parse(f"return {', '.join(cast)}"))
    return (
        "\n".join([*map(ast.unparse, body[:-1]), results]) if body[:-1] else results.removeprefix("return ")
    )


def _starter(schema: Schema, own: dict[str, str]) -> str:
    tensors = [argument.name for argument in schema.arguments if argument.is_tensor and not argument.optional]
    first, *others = [name for name in tensors if name not in own]
    return formula_giving(" + ".join([first, *(others or [first])]), schema)


def _converted(prototype: Field, new: NewOperator) -> NewOperator:
    notes: list[str] = []
    inputs, outputs = ([*map(_tensor, _listed(prototype, key))] for key in ("input_desc", "output_desc"))
    if all(tensor.optional for tensor in inputs) or not outputs:
        raise prototype.error("this needs a required input and an output", "write the spec with --schema")
    columns = _columns([*inputs, *outputs], notes)
    given = {tensor.name: column for tensor, column in zip(inputs, columns, strict=False)}
    required = {tensor.name: given[tensor.name] for tensor in inputs if not tensor.optional}
    # A mask or an index may come first.
    main = max(required.values(), key=lambda column: max(dtype.category for dtype in column))
    required = dict(sorted(required.items(), key=lambda item: item[1] != main))
    own = {name: _names(column) for name, column in given.items() if column != main}
    if any(len(set(given[name])) > 1 for name in own):
        notes.append("The prototype pairs the inputs' dtypes, and this spec takes them in any combination.")
    notes += [f"'{t.name}' was an optional output, and is always returned." for t in outputs if t.optional]

    # An output with an input's name is that input, written in place.
    aliases = {t.name: chr(ord("a") + at) for at, t in enumerate(outputs) if t.name in given}
    tensors = [
        Argument(t.name, ArgumentType.TENSOR, t.optional, Default(None) if t.optional else None)
        for t in inputs
    ]
    tensors = [replace(tensor, alias=aliases.get(tensor.name, "")) for tensor in tensors]
    arguments = _in_order([*tensors, *(_attribute(field, notes) for field in _listed(prototype, "attr"))])
    returns = tuple(Return("", aliases[t.name]) if t.name in aliases else Return(t.name) for t in outputs)
    casts = [
        "" if tensor.name in aliases else _cast(tensor, column, required)
        for tensor, column in zip(outputs, columns[len(inputs) :], strict=True)
    ]
    if prototype.problems:
        raise SpecError(*prototype.problems)
    schema = str(Schema(new.name, arguments, returns, prototype.key))
    try:
        parsed = parse_schema(Text.typed(schema, ""))
    except SpecError as error:
        (fault,) = error.problems
        raise prototype.error(f"in {schema}: {fault.message}", fault.hint) from error
    if new.compute is None:
        notes.append("A prototype does not say what an operator computes, so replace the formula.")
    compute = _with_casts(new.compute or _starter(parsed, own), casts)
    return replace(
        new,
        schema=schema,
        compute=compute,
        dtypes=new.dtypes or _names(main),
        own_dtypes=own,
        notes=(*notes,),
    )


def _names(column: list[Dtype]) -> str:
    return ", ".join(dtype.value for dtype in dict.fromkeys(column))


def _plain(name: str) -> str:
    return re.sub(r"[\W_]", "", name).lower()


def from_msopgen(path: Path, new: NewOperator) -> NewOperator:
    """Of several prototypes it takes the one with the operator's name: AddCustom for add_custom."""
    source = read_source(path, str(path))
    try:
        json.loads(source.text)
    except json.JSONDecodeError as error:
        span = Span(source, error.pos, error.pos + 1)
        raise SpecError(Problem(span, f"this is not JSON: {error.msg}", "")) from error
    except (RecursionError, ValueError) as error:
        raise UsageError(f"{path}: this JSON is too deep, or has too long a number") from error
    # YAML's reader knows where each value stands, and takes any JSON that has no tabs.
    document = parse_document(replace(source, text=source.text.replace("\t", " ")), [])
    prototypes = {_word(_required(item, "op")): item for item in document.items()}  # as in msopgen, the last
    matching = [name for name in prototypes if _plain(name) == _plain(new.name) or len(prototypes) == 1]
    if not matching:
        names = (re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", name).lower() for name in prototypes)
        raise UsageError(f"{path} has no prototype for '{new.name}'. It has: {', '.join(names) or 'none'}")
    return _converted(prototypes[matching[-1]], new)
