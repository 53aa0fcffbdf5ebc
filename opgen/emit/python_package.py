"""The generated package's __init__.py and its stubs: a typed function for each operator."""

import textwrap
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from opgen.emit.formulas import formulas_module
from opgen.emit.routes import routing_module
from opgen.emit.templates import fill
from opgen.frontend.variants import out_names
from opgen.resources import RUNTIME
from opgen.spec.model import Spec, Variant
from opgen.spec.schema import ArgumentType

_ANNOTATIONS = {
    ArgumentType.TENSOR: "_Tensor",
    ArgumentType.TENSOR_LIST: "_typing.Sequence[_Tensor]",
    ArgumentType.SCALAR: "_Number",
    ArgumentType.FLOAT: "_builtins.float",
    ArgumentType.INT: "_builtins.int",
    ArgumentType.SYMINT: "_builtins.int",
    ArgumentType.BOOL: "_builtins.bool",
    ArgumentType.STR: "_builtins.str",
    ArgumentType.DTYPE: "_torch.dtype",
    ArgumentType.DEVICE: "_torch.device | _builtins.str",
}


@dataclass(frozen=True)
class _Wrapper:
    name: str
    parameters: list[str]
    returns: str
    doc: str
    full_doc: str
    arguments: list[str]
    outs: list[str]
    out_arguments: list[str]


def _escaped(character: str) -> str:
    return '\\"' if character == '"' else repr(character)[1:-1]


def _docstring(text: str) -> str:
    lines = ["".join(map(_escaped, line)) for line in text.split("\n")]
    body = "\n".join(f"    {line}".rstrip() for line in lines).lstrip()
    return f'"""{body}"""' if len(lines) == 1 else f'"""{body}\n    """'


def _full_doc(spec: Spec, inplace: bool) -> str:
    """What an editor shows."""
    dtypes = [", ".join(dtype.value for dtype in spec.dtypes)]
    dtypes += [f"{name}: {', '.join(dtype.value for dtype in own)}" for name, own in spec.arg_dtypes.items()]
    paragraphs = [
        f"{spec.name}(), in place." if inplace else spec.doc,
        "Computes::",
        textwrap.indent(spec.formula, "    "),
        textwrap.fill(f"Dtypes: {'; '.join(dtypes)}.", 96),
    ]
    return "\n\n".join(filter(None, paragraphs))


def _wrapper(spec: Spec, inplace: bool) -> _Wrapper:
    positional: list[str] = []
    keywords: list[str] = []
    for position, argument in enumerate(spec.schema.arguments):
        annotation = _ANNOTATIONS[argument.type] + " | _Number" * (position in spec.scalar_variant_arguments)
        default = f" = {argument.default}" if argument.default else ""
        if argument.is_list:
            annotation = f"_typing.Sequence[{annotation}]" + f" | {annotation}" * (argument.brackets != "[]")
            default = f" = {argument.default.value}" if argument.default else ""
        parameter = f"{argument.name}: {annotation}{' | None' * argument.optional}{default}"
        (keywords if argument.keyword_only else positional).append(parameter)
    results = ["_builtins.list[_Tensor]" if result.is_list else "_Tensor" for result in spec.schema.returns]
    returns = f"_builtins.tuple[{', '.join(results)}]" if results[1:] else "".join(results) or "None"
    outs = out_names(spec) if Variant.OUT in spec.variants and not inplace else []
    keywords += [f"{name}: _Tensor | None = None" for name in outs]
    return _Wrapper(
        name=spec.name + "_" * inplace,
        parameters=[*positional, *(["*", *keywords] if keywords else [])],
        returns=returns,
        doc=_docstring(f"{spec.name}(), in place." if inplace else spec.doc or spec.formula),
        full_doc=_docstring(_full_doc(spec, inplace)),
        arguments=[f"{a.name}={a.name}" if a.keyword_only else a.name for a in spec.schema.arguments],
        outs=outs,
        out_arguments=[f"{name}={name}" for name in outs],
    )


def _shipped(module: Path) -> str:
    """A user's type checker follows the stubs into it, with settings that are not ours."""
    return f"# mypy: ignore-errors\n{module.read_text('utf-8')}"


def python_package(
    specs: Sequence[Spec], package: str, has_handwritten: bool = False, random: Collection[str] = ()
) -> dict[str, str]:
    wrappers = [
        _wrapper(spec, inplace)
        for spec in specs
        for inplace in (False, True)
        if not inplace or Variant.INPLACE in spec.variants
    ]
    holes = {"package": package, "wrappers": wrappers, "has_handwritten": has_handwritten}
    return {
        f"{package}/__init__.py": fill("python/__init__.py.j2", holes),
        f"{package}/__init__.pyi": fill("python/__init__.pyi.j2", holes),
        f"{package}/_library.py": fill("python/_library.py.j2", holes),
        # A random formula would draw other numbers than its operator did.
        f"{package}/_formulas.py": formulas_module(
            [spec for spec in specs if spec.name not in random and not spec.schema.has_tensor_lists]
        ),
        **{f"{package}/_runtime/{path.name}": _shipped(path) for path in RUNTIME.glob("*.py")},
        f"{package}/_compiling.py": fill("python/_compiling.py.j2", holes),
        f"{package}/py.typed": "",
        **routing_module(specs, package),
    }
