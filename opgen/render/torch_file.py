"""An operator's host file: its schemas, the checks and result types of a call, and its registrations."""

from collections import defaultdict

from opgen.dtypes import FLOATS, Dtype, in_order
from opgen.formula.context import Requirement
from opgen.formula.graph import Role
from opgen.formula.operator import Branch, Operator
from opgen.graphs import in_dependency_order
from opgen.render import literals
from opgen.render.host_code import HostCode
from opgen.render.naming import OperatorNames
from opgen.render.overloads import backward_name, backward_overloads, overloads
from opgen.render.templates import fill


def _dtype_list(dtypes: tuple[Dtype, ...]) -> str:
    return "{" + ", ".join(map(literals.dtype, dtypes)) + "}"


def _holds(host: HostCode, requirement: Requirement) -> str:
    dtype = host.dtype(requirement.dtype)
    refused = requirement.dtype.possible - requirement.allowed
    if requirement.allowed == FLOATS:
        return f"opgen::IsFloating({dtype})"
    if len(requirement.allowed) == 1:
        return f"{dtype} == {literals.dtype(*requirement.allowed)}"
    tests = [f"!opgen::IsFloating({dtype})"] if refused & FLOATS else []
    return " && ".join(
        [*tests, *(f"{dtype} != {literals.dtype(other)}" for other in in_order(refused - FLOATS))]
    )


def _write_branch(host: HostCode, operator: Operator, branch: Branch) -> None:
    if branch.refusal:
        host.add(f"call.Refuse({literals.string(branch.refusal)});")
        return
    for requirement in branch.requirements:
        host.add(f"call.Require({_holds(host, requirement)}, {literals.string(requirement.message)});")
    if branch.checks:
        with host.when("call.HasValues()"):
            for check in branch.checks:
                host.add(f"call.Require({host.truth(check.condition)}, {literals.string(check.message)});")
    first_grad = len(operator.spec.schema.arguments)
    for result in branch.results:
        shaped_by = [at for at in result.tensors if at >= first_grad or not operator.is_backward]
        host.add(f"call.AddResult({host.dtype(result.dtype)}, {host.arguments(shaped_by)});")


def inference(operator: Operator) -> list[str]:
    host, spec = HostCode(operator), operator.spec
    if not operator.is_backward:
        if operator.main_tensors:
            host.add(
                f"call.RequireDtypes({host.arguments(operator.main_tensors)}, {_dtype_list(spec.dtypes)});"
            )
        for position, argument in enumerate(operator.arguments):
            if own := spec.arg_dtypes.get(argument.name):
                host.add(f"call.RequireDtypes({host.arguments([position])}, {_dtype_list(own)});")

    # Paths that end alike are one case, so that Meta need not look at the numbers that part them.
    cases: dict[tuple[str, ...], list[Branch]] = defaultdict(list)
    for branch in sorted(operator.branches, key=lambda branch: not branch.refusal):
        _write_branch(trial := HostCode(operator), operator, branch)
        cases[tuple(trial.lines)].append(branch)
    *earlier, last = cases.values()
    for branches in earlier:
        paths = [host.all_of(branch.conditions) for branch in branches]
        with host.when(" || ".join(f"({path})" if len(paths) > 1 else path for path in paths)):
            _write_branch(host, operator, branches[0])
            if not branches[0].refusal:
                host.add("return;")
    _write_branch(host, operator, last[0])
    return host.lines


def _values_read(backward: Operator) -> list[int]:
    """The tensor arguments whose elements or sizes the gradient depends on."""
    roots = [node for branch in backward.branches for node in (*branch.results, *dict(branch.conditions))]
    read = set()
    for node in in_dependency_order(roots, lambda node: node.inputs):
        if node.role is Role.TENSOR:
            read.add(node.detail)
        elif node.role is Role.QUERY and node.detail.what in ("dim", "numel", "size", "same_shape"):
            read |= {node.detail.position, node.detail.operand if node.detail.what == "same_shape" else None}
    return [at for at in range(len(backward.spec.schema.arguments)) if at in read]


def torch_file(operator: Operator, package: str) -> dict[str, str]:
    backward = operator.backward
    names = OperatorNames(operator, package)
    holes = {
        "package": package,
        "names": names,
        "inference": inference(operator),
        "overloads": overloads(operator),
        "string": literals.string,
        "backward": backward
        and {
            "name": backward_name(operator),
            "names": OperatorNames(backward, package),
            "inference": inference(backward),
            "overloads": backward_overloads(backward),
            "values_read": [names.arguments[at] for at in _values_read(backward)],
        },
    }
    return {f"csrc/{operator.name}/{operator.name}_torch.cpp": fill("op/NAME_torch.cpp.j2", holes)}
