"""The generated package's _formulas.py: each spec's formulas as Python functions."""

import ast
import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from opgen.emit.templates import fill
from opgen.frontend.syntax import parse_formula, room_to_recurse
from opgen.spec.model import Spec
from opgen.spec.source import Text

# An operator's empty tensors hold zeros.
_ZEROED = {"empty": "zeros", "empty_like": "zeros_like", "new_empty": "new_zeros"}
_OWN_NAMES = ("_callee", "_index")


def _message(parts: Sequence[ast.expr]) -> ast.Constant:
    """The generator reads a message as text, so what it holds has passed no allow-list and must not run."""
    texts = (str(part.value) if isinstance(part, ast.Constant) else ast.unparse(part) for part in parts)
    return ast.Constant(" ".join(texts))


class _Runnable(ast.NodeTransformer):
    """Leaves what the generator has read, with the meaning that it gave it."""

    def __init__(self, body: list[ast.stmt], given: Sequence[str]) -> None:
        nodes = [node for statement in body for node in ast.walk(statement)]
        self.helpers = {node.name: node.lineno for node in nodes if isinstance(node, ast.FunctionDef)}
        self.values = {*given, *(node.arg for node in nodes if isinstance(node, ast.arg))}
        self.values |= {n.id for n in nodes if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}
        self.strings: list[str] = []

    def visit_Constant(self, node: ast.Constant) -> ast.AST:
        self.strings += [node.value] if isinstance(node.value, str) else []
        return node

    def visit_Expr(self, node: ast.Expr) -> ast.AST:
        is_docstring = isinstance(node.value, ast.Constant) and isinstance(node.value.value, str)
        return ast.Pass() if is_docstring else self.generic_visit(node)

    def visit_JoinedStr(self, node: ast.JoinedStr) -> ast.AST:
        return _message([node])

    def visit_Assert(self, node: ast.Assert) -> ast.AST:
        return ast.Assert(self.visit(node.test), node.msg and _message([node.msg]))

    def visit_Raise(self, node: ast.Raise) -> ast.AST:
        message = _message(node.exc.args if isinstance(node.exc, ast.Call) else [])
        return ast.Raise(ast.Call(ast.Name("RuntimeError"), [message], []))

    def visit_arg(self, node: ast.arg) -> ast.AST:
        return ast.arg(node.arg + "_" * (node.arg in _OWN_NAMES))

    def visit_FunctionDef(self, node: ast.FunctionDef) -> ast.AST:
        node.name += "_" * (node.name in _OWN_NAMES)
        node.returns = None
        return self.generic_visit(node)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> ast.AST:
        return self.visit(ast.Assign([node.target], node.value, lineno=0)) if node.value else ast.Pass()

    def visit_Attribute(self, node: ast.Attribute) -> ast.AST:
        return ast.Attribute(self.visit(node.value), _ZEROED.get(node.attr, node.attr))

    def visit_Name(self, node: ast.Name) -> ast.AST:
        return ast.Name(node.id + "_" * (node.id in _OWN_NAMES))

    def visit_Call(self, node: ast.Call) -> ast.AST:
        self.generic_visit(node)
        if isinstance(node.func, ast.Name):
            name = node.func.id
            bare = "_index" if name == "index" else _ZEROED.get(name, name)
            if name in self.values or self.helpers.get(name, 0) > node.lineno:  # only the call can tell
                arguments = f"lambda: {name}, {name!r}" + f", {bare}" * (bare != name)
                node.func = ast.parse(f"_callee({arguments})", mode="eval").body
            elif name not in self.helpers:
                node.func = ast.Name(bare)
        return node


def _dimension_names(spec: Spec) -> Iterator[str]:
    for item in (item for pattern in spec.patterns.values() for item in pattern):
        nodes = list(ast.walk(ast.parse(f"[{item}\n]")))
        others = [node.func for node in nodes if isinstance(node, ast.Call)]
        others += [node.value for node in nodes if isinstance(node, ast.Attribute)]
        yield from (node.id for node in nodes if isinstance(node, ast.Name) and node not in others)


class _Source:
    """One of a spec's formulas. Its parameters are the names from outside that it mentions."""

    def __init__(self, spec: Spec, text: Text, *others: str) -> None:
        given = [*others, *(argument.name for argument in spec.schema.arguments), *_dimension_names(spec)]
        body = parse_formula(text).body
        if body and isinstance(body[-1], ast.Expr):
            body[-1] = ast.Return(body[-1].value)
        runnable = _Runnable(body, given)
        self.body = [runnable.visit(statement) for statement in body]
        self.strings = runnable.strings
        used = {node.id for each in self.body for node in ast.walk(each) if isinstance(node, ast.Name)}
        self.parameters = ", ".join(name for name in dict.fromkeys([*given, "_index"]) if name in used)

    def as_function(self, name: str) -> str:
        code = ast.unparse(ast.Module(self.body or [ast.Pass()], []))
        return f"def {name}({self.parameters}):\n{textwrap.indent(code, '    ')}"

    def as_lambda(self) -> str:
        return f"lambda {self.parameters}: {ast.unparse(self.body[0].value)}"


def _entry(spec: Spec) -> dict[str, Any]:
    compute = None if spec.custom and not spec.custom.has_formula else _Source(spec, spec.compute)
    checks = [_Source(spec, check) for check in spec.checks]
    gradient_names = {name: f"_{spec.name}_gradient_of_{name}" for name in spec.gradients}
    functions = [compute.as_function(f"_{spec.name}")] if compute else []
    for name, text in spec.gradients.items():
        functions.append(_Source(spec, text, "grad", "result").as_function(gradient_names[name]))
    is_true = spec.differentiable and not spec.test.surrogate_gradients
    strings = [text for source in filter(None, [compute, *checks]) for text in source.strings]
    fields = {
        "schema": repr(str(spec.schema)),
        "function": f"_{spec.name}" if compute else "None",
        "listed_dtypes": repr([dtype.value for dtype in spec.dtypes]),
        "arg_dtypes": repr({name: [dtype.value for dtype in own] for name, own in spec.arg_dtypes.items()}),
        "shapes": repr(spec.patterns),
        "shape": "" if spec.shape is None else repr(tuple(item.value.strip() for item in spec.shape)),
        "checks": f"[{', '.join(check.as_lambda() for check in checks)}]",
        "gradients": f"{{{', '.join(f'{name!r}: {own}' for name, own in gradient_names.items())}}}",
        "has_true_gradient": "" if is_true and not any(a.alias for a in spec.schema.arguments) else "False",
        "strings": repr(list(dict.fromkeys(strings))),
    }
    given = {key: value for key, value in fields.items() if value not in ("", "[]", "{}")}
    return {"name": spec.name, "functions": functions, "fields": given}


@room_to_recurse()
def formulas_module(specs: Sequence[Spec], runtime: str = "._runtime") -> str:
    return fill("python/_formulas.py.j2", {"runtime": runtime, "entries": [*map(_entry, specs)]})


@room_to_recurse()
def formula_of(spec: Spec) -> Any:
    """The `Formula` that its package would hold. It needs torch, and a spec that `analyse` has passed."""
    names: dict[str, Any] = {}
    exec(compile(formulas_module([spec], "opgen.runtime"), f"<{spec.name}>", "exec"), names)
    return names["FORMULAS"][spec.name]
