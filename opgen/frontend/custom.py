"""What a custom body asks of the host: numbers to work out, and calls to refuse."""

import ast
from collections.abc import Mapping
from dataclasses import replace
from itertools import product

from opgen.dtypes import BOOLS, FLOATS, Dtype
from opgen.frontend.objects import BROKEN
from opgen.frontend.paths import NUMBER_DTYPES, Path, explore, number_argument
from opgen.frontend.syntax import Formula, parse_noting
from opgen.ir import graph
from opgen.ir.dtype_rules import PYTHON_INT, DtypeRule, Promoter, Typed
from opgen.ir.graph import Node, is_floating
from opgen.ir.operator import Branch, Check, Operator
from opgen.ir.slots import Slots
from opgen.spec.model import Spec, Variant
from opgen.spec.schema import ArgumentType
from opgen.spec.source import Problem, SpecError

Conditions = tuple[tuple[Node, bool], ...]


def promoted_dtype(operator: Operator) -> DtypeRule:
    """Of the main tensors. One that is absent takes no part."""
    promoter = Promoter(frozenset(operator.spec.dtypes), frozenset(operator.main_tensors))
    return promoter.promote(
        Typed(promoter.of_main_tensor(at), frozenset([at])) for at in operator.main_tensors
    )


def result_dtypes(operator: Operator) -> list[frozenset[Dtype]]:
    each = zip(*(branch.results for branch in operator.branches if branch.results), strict=True)
    return [frozenset().union(*(result.dtype.possible for result in results)) for results in each]


def _plain_arguments(spec: Spec) -> dict[str, Node]:
    """An absent number is 0."""
    found = {}
    for position, argument in enumerate(spec.schema.arguments):
        is_number = argument.type in (*NUMBER_DTYPES, ArgumentType.SCALAR) and not argument.is_list
        if is_number:
            found[argument.name] = number_argument(position, argument)
        if argument.optional and (is_number or argument.is_tensor):
            found[f"has_{argument.name}"] = graph.presence(position)
    return found


def _read_scalar(path: Path, formula: Formula) -> Node:
    returned = path.reader(formula).run(formula.body, path.arguments())
    value = returned.value if returned else None
    if isinstance(value, Node) and value.on_host and not path.context.slots.take_asked():
        return value
    if value is not BROKEN:
        message = "a scalar is one number, from the plain arguments and the arguments' own sizes"
        path.problems.append(Problem(formula.text.span, message, "such as 1 / alpha, or x.size(-1)"))
    return graph.constant(0)


def read_scalars(operator: Operator) -> list[tuple[Conditions, dict[str, Node]]]:
    """The body's numbers by name, for each way that the `scalars` can branch."""
    spec, problems = operator.spec, list[Problem]()
    assert spec.custom
    formulas = {name: parse_noting(text, problems) for name, text in spec.custom.scalars.items()}

    def read(path: Path) -> tuple[Node, ...]:
        return tuple(_read_scalar(path, formula) for formula in formulas.values() if formula)

    explored = explore(replace(spec, shapes={}), frozenset(spec.dtypes), Slots(), problems, read)
    if any(branch.refusal for branch, _ in explored):
        problems.append(Problem(spec.custom.span, "a scalar cannot raise", "use 'checks'"))
    if problems:
        raise SpecError(*problems)
    paths = [branch for branch, _ in explored]
    values = [list(branch.results) for branch in paths]
    for at in range(len(formulas)):  # a member has one type
        if len(kinds := {(row[at].dtype.lowest, row[at].dtype.highest) for row in values}) > 1:
            widest = "float" if max(high for _, high in kinds) is Dtype.FLOAT32.category else "int"
            for row in values:
                row[at] = graph.on_host(widest, row[at])
    names = [name.value for name in formulas]
    return [
        (branch.conditions, _plain_arguments(spec) | dict(zip(names, row, strict=True)))
        for branch, row in zip(paths, values, strict=True)
    ]


def _lane_checks(operator: Operator, branch: Branch, numbers: Mapping[str, Node]) -> list[Check]:
    """The body's types are fixed, so a call whose values they cannot hold is refused."""
    in_floats = is_floating(promoted_dtype(operator)) if operator.main_tensors else graph.constant(True)
    checks = []
    for at, (result, dtypes) in enumerate(zip(branch.results, result_dtypes(operator), strict=False)):
        if dtypes & FLOATS and dtypes - FLOATS and is_floating(result.dtype) is not in_floats:
            message = f"the custom body gives result {at} as a float only if the tensors promote to one"
            checks.append(Check(graph.on_host("eq", is_floating(result.dtype), in_floats), message, True))
    for name, number in numbers.items():
        if number.dtype.possible <= FLOATS or number.dtype.possible == BOOLS:
            continue
        fits = graph.on_host(
            "logical_and",
            graph.on_host("le", graph.constant(-(2**31)), number),
            graph.on_host("lt", number, graph.constant(2**31)),
        )
        if number.dtype is not PYTHON_INT:
            is_whole = graph.on_host("logical_not", graph.is_floating(number.dtype))
            fits = graph.on_host("logical_or", in_floats, graph.on_host("logical_and", is_whole, fits))
        if number.dtype is PYTHON_INT or in_floats.constant is not True:
            checks.append(Check(fits, f"the custom body takes '{name}' as an int32", False))
    return checks


def _check_gradients(spec: Spec, problems: list[Problem]) -> None:
    is_argument = any(argument.name == "result" for argument in spec.schema.arguments)
    for formula in filter(None, (parse_noting(text, problems) for text in spec.gradients.values())):
        for node in formula.nodes():
            if isinstance(node, ast.Name) and node.id == "result" and not is_argument:
                message = "'result' is worked out again from 'compute', and this spec has none"
                problems.append(Problem(formula.span(node), message, "write it in terms of the arguments"))


def _faults_for_rows(spec: Spec) -> list[Problem]:
    tensors = [argument for argument in spec.schema.arguments if argument.is_tensor]
    problems = [
        Problem(setting.span, "a body that takes rows gets one at a time, on all cores", "remove this")
        for setting in (spec.tiling.tile_elems, spec.tiling.min_elems_per_core)
        if setting
    ]
    if tensors[0].optional or any(tensor.alias for tensor in tensors):
        message = "a body that takes rows needs a first tensor that is always given, and writes no argument"
        problems.append(Problem(spec.schema.text.span, message, "return the result; 'inplace' is a variant"))
    if span := spec.variants.get(Variant.SCALAR):
        problems.append(Problem(span, "a number has no rows", "remove this variant"))
    return problems


def around_body(operator: Operator, problems: list[Problem]) -> Operator:
    """The forward operator of a spec with `custom`."""
    spec = operator.spec
    assert spec.custom
    if problems:
        return operator
    if spec.custom.takes_rows:
        problems += _faults_for_rows(spec)
    elif operator.is_staged:
        message = "the elements of a tile stand alone, and this spec has views, reductions or a 'shape'"
        problems.append(Problem(spec.custom.span, message, "add 'takes: rows'"))
    if Dtype.INT64 in spec.dtypes:
        message = "a custom body computes in 32 bits, and 'dtypes' lists int64"
        problems.append(Problem(spec.custom.span, message, "only 'arg_dtypes' and outputs can have it"))
    if not spec.custom.has_formula:
        _check_gradients(spec, problems)
    branches = (
        replace(
            branch,
            conditions=tuple(dict.fromkeys([*branch.conditions, *conditions])),
            checks=(*branch.checks, *_lane_checks(operator, branch, numbers)),
        )
        for branch, (conditions, numbers) in product(operator.branches, read_scalars(operator))
        if not any((test, not holds) in branch.conditions for test, holds in conditions)
    )
    return replace(operator, branches=tuple(branches), is_staged=spec.custom.takes_rows)
