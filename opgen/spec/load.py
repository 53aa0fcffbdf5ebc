"""Reading a spec file."""

import re

from opgen.dtypes import NOT_ON_AI_CORE, SPELLINGS, Dtype
from opgen.errors import did_you_mean, nearest_or_all
from opgen.spec.custom import read_custom
from opgen.spec.document import Field, parse_document
from opgen.spec.kernel_key import aicpu_only_dtype, dtype_spelling, read_styles
from opgen.spec.model import (
    FORMAT_VERSION,
    TILING_RANGES,
    Autocast,
    Policy,
    Precision,
    Setting,
    Spec,
    TestOptions,
    Tiling,
    Tolerance,
    Variant,
)
from opgen.spec.names import is_reference
from opgen.spec.schema import ArgumentType, Schema, parse_schema
from opgen.spec.source import Problem, Source, Span, SpecError, Text
from opgen.styles import AICPU, Style

MAX_CHECKS = 256
MAX_SIZES = 64

_REQUIRED = {
    "schema": 'schema: "sqrt(Tensor x) -> Tensor"',
    "dtypes": "dtypes: [float32, float16, bfloat16]",
    "compute": "compute: sqrt(x)",
}
_OPTIONAL = (
    "tiling arg_dtypes shape shapes checks kernel variants backward precision reference test doc version "
    "aicpu_dtypes custom aten autocast"
).split()


def _known_keys(source: Source, problems: list[Problem]) -> dict[str, Field] | None:
    """None for a file that is not YAML, or is in a later format."""
    try:
        root = parse_document(source, problems)
    except SpecError as error:
        problems += error.problems
        return None
    earlier = len(problems)
    fields = root.fields([*_REQUIRED, *_OPTIONAL])
    if not check_version(fields.get("version")):
        del problems[earlier:-1]  # a later format's keys are not faults
        return None
    # A misspelt key is not also missing.
    suggested = " ".join(problem.hint for problem in problems[earlier:] if "mean" in problem.hint)
    for key, example in _REQUIRED.items():
        stands_for = [key, "custom"] if key == "compute" else [key]
        if not any(name in fields or f"'{name}'" in suggested for name in stands_for):
            problems.append(Problem(root.key.span, f"missing key '{key}'", f"add a line like  {example}"))
    return fields


def load_spec(source: Source, problems: list[Problem], asked: Style | None = None) -> Spec | Text | None:
    """Notes every fault. So that the formula's are found too, it still gives a spec, or else the formula."""
    if (fields := _known_keys(source, problems)) is None:
        return None

    def text(key: str) -> Text | None:
        return fields[key].text() if key in fields else None

    schema = _schema(text("schema"), problems)
    styles = read_styles(fields["kernel"]) if "kernel" in fields else {}
    is_aicpu = AICPU in (asked, *(choice.style for choice in styles.values()))
    dtypes = read_dtypes(fields["dtypes"], is_aicpu) if "dtypes" in fields else ()
    aicpu_dtypes = _aicpu_dtypes(fields.get("dtypes") if is_aicpu else None, fields.get("aicpu_dtypes"))
    compute, doc, reference = text("compute"), text("doc"), text("reference")
    tiling = _tiling(fields["tiling"]) if "tiling" in fields else Tiling()
    precision = fields["precision"].choice([p.value for p in Precision]) if "precision" in fields else None
    checks = [item.text() for item in fields["checks"].items(MAX_CHECKS)] if "checks" in fields else []
    if reference and not is_reference(reference.value):
        fields["reference"].refuse("'reference' takes a dotted name", "such as torch.nn.functional.gelu")
    if (aten := text("aten")) and not re.fullmatch(r"(aten(::|\.))?[A-Za-z]\w*", aten.value, re.ASCII):
        fields["aten"].refuse("'aten' takes the name of an ATen operator, or none", "such as gelu")
    if schema is None or (compute is None and "custom" not in fields):
        return compute

    tensors = [argument.name for argument in schema.arguments if argument.is_tensor]
    typed = [a.name for a in schema.arguments if a.is_tensor_list or a.type is ArgumentType.DTYPE] + tensors
    own = fields["arg_dtypes"].fields(typed, "tensor argument") if "arg_dtypes" in fields else {}
    patterns = fields["shapes"].fields(tensors, "tensor argument") if "shapes" in fields else {}
    differentiable, gradients = _backward(fields["backward"], tensors) if "backward" in fields else (True, {})
    custom = None
    if "custom" in fields and schema.has_tensor_lists:
        fields["custom"].refuse("a custom body cannot take or give lists of tensors", "write a formula")
        return None
    if "custom" in fields:
        try:
            custom, compute, needed = read_custom(fields["custom"], schema, compute, list(own))
        except SpecError as error:
            problems += error.problems
            return None
        checks[:0] = needed
        if not custom.has_formula and differentiable and not gradients:
            differentiable = False
            if "backward" in fields:
                hint = "give a formula for each tensor, or add 'compute'"
                fields["backward"].refuse("opgen cannot differentiate a custom body", hint)
    assert compute
    return Spec(
        schema=schema,
        dtypes=dtypes or (Dtype.FLOAT32,),
        compute=compute,
        tiling=tiling,
        arg_dtypes={name: read_dtypes(field) or (Dtype.BOOL,) for name, field in own.items()},
        checks=tuple(filter(None, checks)),
        variants=_variants(fields["variants"]) if "variants" in fields else {},
        differentiable=differentiable,
        gradients=gradients,
        precision=Precision(precision) if precision else Precision.TORCH,
        reference=reference,
        test=_test_options(fields["test"], schema, list(gradients)) if "test" in fields else TestOptions(),
        doc=doc.value.strip() if doc else "",
        shape=_sizes(fields["shape"]) if "shape" in fields else None,
        shapes={name: _sizes(field) for name, field in patterns.items()},
        styles=styles,
        aicpu_dtypes=aicpu_dtypes,
        aicpu_only=is_aicpu and bool(aicpu_dtypes) and not dtypes,
        custom=custom,
        aten=aten,
        autocast=_autocast(fields["autocast"], schema, dtypes, list(own)) if "autocast" in fields else None,
    )


def _autocast(field: Field, schema: Schema, dtypes: tuple[Dtype, ...], own: list[str]) -> Autocast | None:
    name = field.choice([policy.value for policy in Autocast])
    if (policy := Autocast(name) if name else None) in (None, Autocast.NONE):
        return policy
    needed = [Dtype.FLOAT16, Dtype.BFLOAT16] if policy is Autocast.LOWER else [Dtype.FLOAT32]
    if any(argument.alias for argument in schema.arguments):
        field.refuse("autocast passes over an operator that writes an argument", "remove 'autocast'")
    elif all(
        argument.name in own for argument in schema.arguments if argument.is_tensor or argument.is_tensor_list
    ):
        field.refuse("autocast casts the tensors that 'dtypes' describes, and there is none", "remove it")
    elif dtypes and not set(needed) & set(dtypes):
        names = " or ".join(dtype.value for dtype in needed)
        field.refuse(f"'autocast: {name}' casts to {names}, which 'dtypes' does not list", "add it there")
    return policy


def _sizes(field: Field) -> tuple[Text, ...]:
    return tuple(filter(None, (item.text() for item in field.items(MAX_SIZES))))


def check_version(field: Field | None) -> bool:
    """False for a format that only a later opgen can read."""
    if field is None or (version := field.integer(1, 2**31)) is None or version <= FORMAT_VERSION:
        return True
    field.refuse(f"format version {version} is newer than this opgen's {FORMAT_VERSION}", "upgrade opgen")
    return False


def _schema(text: Text | None, problems: list[Problem]) -> Schema | None:
    try:
        return parse_schema(text) if text else None
    except SpecError as error:
        problems += error.problems
        return None


def read_dtypes(field: Field, is_aicpu: bool = False) -> tuple[Dtype, ...]:
    if not field.items():
        field.refuse(f"'{field.key.value}' lists no dtype", "such as [float32, float16]")
    words = [word for word in field.words() if not (is_aicpu and aicpu_only_dtype(word))]
    dtypes = [parse_dtype(word, field.problems) for word in words]
    return tuple(dict.fromkeys(filter(None, dtypes)))


def parse_dtype(word: Text, problems: list[Problem]) -> Dtype | None:
    name = dtype_spelling(word)
    if name in NOT_ON_AI_CORE:
        hint = "use float32" + ", or add 'kernel: aicpu'" * bool(aicpu_only_dtype(word))
        problems.append(Problem(word.span, f"the AI Core cannot compute in {name}", hint))
    elif name not in SPELLINGS:
        hint = nearest_or_all(name, [dtype.value for dtype in Dtype])
        problems.append(Problem(word.span, f"unknown dtype '{word.value}'", hint))
    return SPELLINGS.get(name)


def _tiling(field: Field) -> Tiling:
    fields = field.fields(["policy", *TILING_RANGES])
    policy = None
    if asked := fields.pop("policy", None):
        name = asked.choice(["auto", *(known.value for known in Policy)])
        policy = None if name in (None, "auto") else (Policy(name), asked.span)
    numbers = {key: setting.integer(*TILING_RANGES[key]) for key, setting in fields.items()}
    settings = {key: Setting(number, fields[key].span) for key, number in numbers.items() if number}
    return Tiling(**settings, policy=policy)


def _aicpu_dtypes(listed: Field | None, added: Field | None) -> tuple[str, ...]:
    words = [word for word in listed.words() if aicpu_only_dtype(word)] if listed else []
    for word in added.words() if added else []:
        words.append(word)
        if added and not aicpu_only_dtype(word):
            message = f"'aicpu_dtypes' takes float64, complex64 and complex128, not '{word.value}'"
            added.problems.append(Problem(word.span, message, "list the others under 'dtypes'"))
    return tuple(dict.fromkeys(filter(None, map(aicpu_only_dtype, words))))


def _variants(field: Field) -> dict[Variant, Span]:
    known = {variant.value: variant for variant in Variant}
    found = {}
    for word in field.words():
        if variant := known.get(word.value.lower()):
            found[variant] = word.span
        else:
            hint = did_you_mean(word.value, known) or f"use any of: {', '.join(known)}"
            field.problems.append(Problem(word.span, f"unknown variant '{word.value}'", hint))
    return found


def _backward(field: Field, tensors: list[str]) -> tuple[bool, dict[str, Text]]:
    if not field.is_mapping:
        return field.choice(["auto", "none"]) != "none", {}
    formulas = {name: formula.text() for name, formula in field.fields(tensors, "tensor argument").items()}
    return True, {name: text for name, text in formulas.items() if text}


def _test_options(field: Field, schema: Schema, with_backward: list[str]) -> TestOptions:
    fields = field.fields(["ranges", "shapes", "tolerance", "surrogate_gradients"])
    names = [argument.name for argument in schema.arguments]
    ranges = {}
    for name, bounds in (fields["ranges"].fields(names, "argument") if "ranges" in fields else {}).items():
        numbers = [item.number() for item in bounds.items()]
        match numbers:
            case [float(low), float(high)] if low <= high:
                ranges[name] = (low, high)
            case _ if None not in numbers:
                bounds.refuse("a range is [lowest, highest]", "such as [0.1, 10]")
    shapes = [
        tuple(extent.integer(0, 2**40) or 0 for extent in shape.items())
        for shape in (fields["shapes"].items() if "shapes" in fields else [])
    ]
    tolerances = _tolerances(fields["tolerance"], schema) if "tolerance" in fields else {}
    listed = fields.get("surrogate_gradients")
    return TestOptions(
        ranges, tuple(shapes), tolerances, _surrogates(listed, with_backward) if listed else ()
    )


def _surrogates(field: Field, with_backward: list[str]) -> tuple[str, ...]:
    words = field.words()
    for word in words:
        if word.value not in with_backward:
            hint = did_you_mean(word.value, with_backward) or "list only tensors that 'backward' names"
            field.problems.append(Problem(word.span, f"'backward' has no formula for '{word.value}'", hint))
    return tuple(dict.fromkeys(word.value for word in words))


def _tolerances(field: Field, schema: Schema) -> dict[int, Tolerance]:
    """By position among the returned tensors and, after them, the written arguments."""
    results = [result.name for result in schema.returns if not result.alias]
    results += [argument.name for argument in schema.arguments if argument.alias]
    positions = {name: at for at, name in enumerate(results) if name}
    positions |= {str(at): at for at in range(len(results))}
    tolerances = {}
    for name, entry in field.fields(positions, "output").items():
        parts = entry.fields(["rtol", "atol", "reason"])
        reason = parts["reason"].text() if "reason" in parts else None
        if reason is None:
            entry.refuse("a tolerance needs its reason", "add 'reason: ...'")
            continue
        rtol, atol = (parts[key].number() or 0.0 if key in parts else 0.0 for key in ("rtol", "atol"))
        tolerances[positions[name]] = Tolerance(rtol, atol, reason.value)
    return tolerances
