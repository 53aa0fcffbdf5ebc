"""New projects, and new specs with their tests."""

import json
import re
import sys
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import yaml

from opgen.disk import write_whole
from opgen.dtypes import COMPUTED, FLOATS, SPELLINGS, Dtype, in_order
from opgen.emit.literals import comment_lines
from opgen.emit.templates import fill
from opgen.errors import UsageError
from opgen.frontend.analyse import analyse
from opgen.frontend.backward import unused_name
from opgen.frontend.infer_dtypes import infer_dtypes
from opgen.frontend.infer_schema import infer_schema
from opgen.frontend.syntax import parse_formula
from opgen.project.catalog import catalog
from opgen.project.origin import installed_from
from opgen.project.project import SETTINGS_FILE
from opgen.project.starter_body import StarterBody, starter_bodies
from opgen.resources import TEMPLATES
from opgen.spec.load import load_spec
from opgen.spec.model import Spec
from opgen.spec.names import fault_in_new_package_name, fault_in_op_name
from opgen.spec.schema import ArgumentType, Schema, parse_schema
from opgen.spec.source import Problem, Source, SpecError, Text

_DEFAULTS = (Dtype.FLOAT32, Dtype.FLOAT16, Dtype.BFLOAT16)
_DEFAULT_DTYPES = ", ".join(dtype.value for dtype in _DEFAULTS)
_COUNTS = r"\bindex\("
_YAML_TEXT = "tag:yaml.org,2002:str"
_NUMBERS = (ArgumentType.SCALAR, ArgumentType.FLOAT, ArgumentType.INT, ArgumentType.SYMINT)
_STARTER_ARGUMENTS = "(Tensor x, Tensor y, float alpha=1.0) -> Tensor"


def create_project(folder: Path, package: str) -> list[Path]:
    """Returns the files that were there already, and were left alone."""
    from cookiecutter.generate import generate_files

    if fault := fault_in_new_package_name(package):
        raise UsageError(f"'{package}' cannot name the package: {fault}")
    if (folder / SETTINGS_FILE).exists():
        raise UsageError(f"{folder / SETTINGS_FILE} exists, so this is a project already")
    kept = []
    with tempfile.TemporaryDirectory() as scratch:
        context = {"cookiecutter": {"package": package, "source": installed_from()}}
        made = Path(generate_files(TEMPLATES / "project", context, scratch, accept_hooks=False))
        sources = (path for path in made.rglob("*") if path.is_file() and path.suffix != ".pyc")
        # The settings make it a project, so they come last.
        for source in sorted(sources, key=lambda path: (path.name == SETTINGS_FILE, path)):
            target = folder / source.relative_to(made)
            if target.exists() or target.is_symlink():
                kept.append(target)
            else:
                write_whole(target, source.read_bytes(), folder / "build")
    return kept


@dataclass(frozen=True)
class NewOperator:
    name: str
    compute: str | None = None
    schema: str | None = None
    dtypes: str | None = None
    own_dtypes: Mapping[str, str] | None = None  # None to infer them from the formula
    known_dtypes: Mapping[str, str] = field(default_factory=dict)  # of tensors that need no inferring
    gradients: Mapping[str, str] = field(default_factory=dict)
    surrogate_gradients: tuple[str, ...] = ()
    is_differentiable: bool = True
    shapes: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    test_shapes: tuple[tuple[int, ...], ...] = ()
    checks: tuple[str, ...] = ()
    reference: str | None = None
    doc: str = ""
    notes: tuple[str, ...] = ()  # for the user, who is also told them

    @property
    def is_from_catalog(self) -> bool:
        return self.compute is None and self.schema is None and self.name in catalog()

    def named(self, schema: str) -> str:
        """A schema may leave out the operator's name."""
        schema = schema.strip()
        return self.name + schema if schema.startswith("(") else schema


def _entry(key: str, value: str, style: str | None = None) -> str:
    """A line of YAML whose value stays text."""
    style = "|" if "\n" in value else style
    pair = yaml.ScalarNode(_YAML_TEXT, key), yaml.ScalarNode(_YAML_TEXT, value, style=style)
    node = yaml.MappingNode("tag:yaml.org,2002:map", [pair])
    return str(yaml.serialize(node, width=sys.maxsize, allow_unicode=True)).rstrip("\n")


def _code_entry(key: str, formula: str) -> str:
    return _entry(key, formula.rstrip("\n") + "\n" * ("\n" in formula))


def _dtype_names(dtypes: str) -> list[str]:
    return dtypes.strip("[] ").replace(",", " ").split()


def _lists_floats(dtypes: str) -> bool:
    return any(SPELLINGS.get(name.lower().removeprefix("torch.")) in FLOATS for name in _dtype_names(dtypes))


def _dtypes_entry(dtypes: str) -> str:
    return (
        "dtypes: " + yaml.safe_dump(_dtype_names(dtypes), default_flow_style=True, width=sys.maxsize).strip()
    )


def _size_item(size: str) -> str:
    return size if size.replace("_", "").isalnum() else json.dumps(size)


def formula_giving(value: str, schema: Schema) -> str:
    """One in which every result, and every argument that is written, gets this value."""
    written = {argument.alias: argument.name for argument in schema.arguments if argument.alias}
    if len(schema.returns) == 1 and not written:
        return value
    total = unused_name("total", schema.arguments)
    lines = [f"{total} = {value}", *(f"{name}.copy_({total})" for name in written.values())]
    if schema.returns:
        lines.append(f"return {', '.join(written.get(result.alias, total) for result in schema.returns)}")
    return "\n".join(lines)


def _starter_formula(schema: Schema) -> str:
    """It uses each argument that it can, so that it shows how."""
    given = [argument for argument in schema.arguments if not argument.optional]
    numbers = [a.name for a in given if a.type in _NUMBERS and not a.is_list]
    *earlier, last = [argument.name for argument in given if argument.is_tensor] or ["index(-1)"]
    return formula_giving(" + ".join([*earlier, " * ".join([*numbers, last])]), schema)


def _starter_shape(schema: Schema) -> str:
    sizes = [
        a.name
        for a in schema.arguments
        if a.type in (ArgumentType.INT, ArgumentType.SYMINT) and not a.optional
    ]
    return f"[{', '.join(sizes or ['8'])}]"


def spec_text(new: NewOperator) -> str:
    if fault := fault_in_op_name(new.name):
        raise UsageError(f"'{new.name}' cannot name an operator: {fault}")
    if new.is_from_catalog:
        text = catalog()[new.name].read_text(encoding="utf-8")
        dtypes = new.dtypes
        return text if dtypes is None else re.sub(r"(?m)^dtypes:.*", lambda _: _dtypes_entry(dtypes), text)

    if new.compute is not None and new.schema is None:
        schema_text = infer_schema(new.name, parse_formula(Text.typed(new.compute, "--compute")))
    else:
        schema_text = new.named(new.schema or _STARTER_ARGUMENTS)
    schema = parse_schema(
        Text.typed(schema_text, "--schema" if new.schema else "the schema inferred from --compute")
    )
    if schema.name != new.name:
        raise UsageError(f"--schema names the operator '{schema.name}', not '{new.name}'")
    new = replace(new, schema=schema_text)
    if new.compute is None:
        return _filled(new, schema, _starter_formula(schema))
    compute = new.compute.strip()
    tensors = [argument.name for argument in schema.arguments if argument.is_tensor]
    if new.own_dtypes is None:
        lists_floats = None if new.dtypes is None else _lists_floats(new.dtypes)
        inferred = infer_dtypes(parse_formula(Text.typed(compute, "--compute")), tensors, lists_floats)
        known = {name: dtype for name, dtype in new.known_dtypes.items() if name in tensors}
        new = replace(new, own_dtypes={**inferred.own, **known}, dtypes=inferred.main or new.dtypes)
    if not tensors and new.dtypes is None and not re.search(_COUNTS, compute):
        with suppress(SpecError):  # which is reported once the spec has its path
            new = replace(new, dtypes=_dtypes_given(new))
    return _filled(new, schema, compute)


def _dtypes_given(new: NewOperator) -> str:
    """By the formula of an operator without tensors. A result that `dtypes` does not list is converted."""
    spec = loaded(new.name, spec_text(replace(new, dtypes=", ".join(dtype.value for dtype in COMPUTED))))
    rules = {result.dtype for branch in analyse(spec).branches for result in branch.results}
    given = frozenset[Dtype]().union(*(FLOATS if rule.arguments else rule.possible for rule in rules))
    return ", ".join(dtype.value for dtype in (*_DEFAULTS, *in_order(given - FLOATS)) if dtype in given)


def _filled(new: NewOperator, schema: Schema, compute: str) -> str:
    has_tensor = any(argument.is_tensor for argument in schema.arguments)
    needs_shape = not has_tensor and re.search(_COUNTS, compute) is not None
    holes = {
        "schema": _entry("schema", new.schema or "", style='"'),
        "dtypes": _dtypes_entry(_DEFAULT_DTYPES if new.dtypes is None else new.dtypes),
        "compute": _code_entry("compute", compute),
        "own_dtypes": new.own_dtypes,
        "backward": [_code_entry(name, formula) for name, formula in new.gradients.items()],
        "is_differentiable": new.is_differentiable,
        "surrogate_gradients": new.surrogate_gradients,
        "shape": _starter_shape(schema) if needs_shape else None,
        "shapes": {name: ", ".join(map(_size_item, sizes)) for name, sizes in new.shapes.items()},
        "test_shapes": json.dumps(new.test_shapes) if new.test_shapes else None,
        "checks": [json.dumps(check) for check in new.checks],
        "reference": new.reference and _entry("reference", new.reference),
        "doc": new.doc and _entry("doc", new.doc),
        "notes": [line for note in new.notes for line in comment_lines(note)],
    }
    return fill("new/spec.yaml.j2", holes)


def loaded(name: str, text: str) -> Spec:
    """A spec that is not on disk, and whose body is still empty."""
    problems: list[Problem] = []
    spec = load_spec(Source(f"op_specs/{name}.yaml", text, lambda path: Source(path, "")), problems)
    if problems or not isinstance(spec, Spec):
        raise SpecError(*problems)
    return spec


def with_custom_body(new: NewOperator) -> tuple[str, StarterBody]:
    """The spec's text, and the body that it names."""
    if new.is_from_catalog and new.dtypes is None:
        listed = loaded(new.name, spec_text(new)).dtypes
        new = replace(new, dtypes=_DEFAULT_DTYPES if FLOATS.intersection(listed) else "int32")

    takes_rows = analyse(loaded(new.name, spec_text(new))).is_staged

    def text(body: StarterBody) -> str:
        scalars = [_entry(name, value) for name, value in body.scalars.items()]
        key = fill(
            "new/custom.yaml.j2",
            {"name": new.name, "scratch": body.scratch, "scalars": scalars, "takes_rows": takes_rows},
        )
        spec, heading, rest = spec_text(new).partition("\n# Optional.")
        return spec + key + heading + rest

    *better, empty = starter_bodies(loaded(new.name, text(StarterBody())))
    for body in better:
        with suppress(SpecError):  # it needs too many buffers, or a scalar from an absent argument
            analyse(loaded(new.name, text(body)))
            return text(body), body
    return text(empty), empty


def test_text(name: str) -> str:
    return fill("new/test.py.j2", {"name": name})
