"""An operator's host file: its schemas, the checks and result types of a call, and its registrations."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from opgen.dtypes import FLOATS, Dtype, in_order
from opgen.emit import literals
from opgen.emit.autocast import autocast_kernel
from opgen.emit.host_code import unbracketed
from opgen.emit.overloads import backward_name, backward_overloads, bits_name, overloads
from opgen.emit.shape_names import shape_enum
from opgen.emit.slot_code import SlotCode
from opgen.emit.stage_lists import StageLists
from opgen.emit.templates import fill
from opgen.emit.wrapping import within_columns
from opgen.graphs import in_dependency_order
from opgen.ir import graph
from opgen.ir.graph import FIRST_SLOT, Node, Role
from opgen.ir.operator import Branch, Operator, Requirement
from opgen.ir.slots import ShapeOp
from opgen.schedule.listed_dtypes import float_requirements
from opgen.schedule.model import Kernel, StagedKernel
from opgen.schedule.names import OperatorNames
from opgen.spec.schema import ArgumentType

# Dispatch keys, and their kernels. A call with no tensor reaches no device's own key.
_BY_TENSORS = [("Meta", "MetaKernel"), ("PrivateUse1", "NpuKernel"), ("CPU", "NpuKernel")]
_BY_DEVICE = [("CompositeExplicitAutograd", "AnyDeviceKernel")]


def _dtype_list(dtypes: tuple[Dtype, ...]) -> str:
    return literals.braced(map(literals.dtype, dtypes))


def _holds(host: SlotCode, requirement: Requirement) -> str:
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


def _write_checks(host: SlotCode, operator: Operator, branch: Branch) -> None:
    def require(condition: str, message: str) -> None:
        host.add(f"call.Require({unbracketed(condition)}, {literals.string(message)});")

    for requirement in branch.requirements:
        require(_holds(host, requirement), requirement.message)
    # Meta needs a staged operator's other checks, since they guard its views.
    later = [
        check
        for check in branch.checks
        if check.is_about_values or not (check.is_about_shapes or operator.is_staged)
    ]
    for check in branch.checks:
        if check not in later:
            require(host.symbolic_truth(check.condition), check.message)
    if later:
        with host.when("call.HasValues()"):
            for check in later:
                require(host.truth(check.condition), check.message)


def _shaped_by(operator: Operator, index: int, result: Node) -> list[int]:
    """The arguments or slots that give a result its shape."""
    if not operator.is_staged:
        first_grad = len(operator.spec.schema.arguments)
        return [at for at in result.tensors if at >= first_grad or not operator.is_backward]
    tensors = [at for at, argument in enumerate(operator.arguments) if argument.is_tensor]
    shapes = [tensors[index]] if operator.is_backward else sorted(operator.slots.sources(result.tensors))
    if len(shapes) == 1 and shapes[0] >= FIRST_SLOT:
        return shapes
    return [operator.slots.add(ShapeOp.BROADCAST, *shapes)]  # a slot of its own makes it contiguous


def _write_branch(
    host: SlotCode, operator: Operator, branch: Branch, stages: StageLists | None, kernel: Kernel | None
) -> None:
    if branch.refusal:
        host.add(f"call.Refuse({literals.string(branch.refusal)});")
        return
    _write_checks(host, operator, branch)
    host.define(branch.slots)
    for need in float_requirements(kernel, branch) if kernel else ():
        host.add(f"call.Require({_holds(host, need)}, {literals.string(need.message)});")
    for index, result in enumerate(branch.results):
        shaped_by = _shaped_by(operator, index, result)
        host.add(f"call.AddResult({host.dtype(result.dtype)}, {host.arguments(shaped_by)});")
    if stages:
        stages.write(host, branch)


def inference(operator: Operator, stages: StageLists | None = None, kernel: Kernel | None = None) -> SlotCode:
    """Without a kernel it is for the registry, whose definition lists whole calls' dtypes."""
    host, spec = SlotCode(operator), operator.spec
    if not operator.is_backward:
        if operator.main_tensors:
            host.add(
                f"call.RequireDtypes({host.arguments(operator.main_tensors)}, {_dtype_list(spec.dtypes)});"
            )
        for position, argument in enumerate(operator.arguments):
            listed = spec.dtypes if argument.type is ArgumentType.DTYPE else ()
            if own := spec.arg_dtypes.get(argument.name, listed):
                host.add(f"call.RequireDtypes({host.arguments([position])}, {_dtype_list(own)});")

    # Paths that end alike are one case, so that Meta need not look at the numbers that part them.
    cases: dict[tuple[str, ...], list[Branch]] = defaultdict(list)
    for branch in sorted(operator.branches, key=lambda branch: not branch.refusal):
        _write_branch(trial := SlotCode(operator), operator, branch, stages, kernel)
        cases[tuple(trial.lines)].append(branch)
    *earlier, last = cases.values()
    for branches in earlier:
        paths = [host.all_of(branch.conditions) for branch in branches]
        with host.when(" || ".join(f"({path})" if len(paths) > 1 else path for path in paths)):
            _write_branch(host, operator, branches[0], stages, kernel)
            if not branches[0].refusal:
                host.add("return;")
    _write_branch(host, operator, last[0], stages, kernel)
    return host


def _values_read(backward: Operator) -> list[int]:
    """The tensor arguments whose elements the gradient depends on."""
    results = [node for branch in backward.branches for node in branch.results]
    read = {n.detail for n in in_dependency_order(results, lambda node: node.inputs) if n.role is Role.TENSOR}
    return [at for at in range(len(backward.spec.schema.arguments)) if at in read]


def _independent(operator: Operator) -> list[tuple[int, int]]:
    """Of several results, each with the tensor arguments that it is not computed from on any path."""
    if operator.result_count < 2 or operator.spec.custom or operator.spec.gradients:
        return []
    pairs = []
    for at in range(operator.result_count):
        results = [branch.results[at] for branch in operator.branches if branch.results]
        nodes = in_dependency_order(results, lambda node: node.operands)
        read = {operator.slots.owner(node.detail) for node in nodes if node.role is Role.TENSOR}
        pairs += [(at, n) for n, each in enumerate(operator.arguments) if each.is_tensor and n not in read]
    return pairs


def _launcher(operator: Operator, stages: StageLists | None) -> tuple[str, str]:
    """Its header, and its function."""
    if operator.has_stages and not operator.is_backward:
        return "stage_launcher", "Stages"
    if stages and stages.scatters_gradients:
        return "lookup_gradients", "LookupGradientStages"
    if operator.has_stages:
        return "gradient_launcher", "GradientStages"
    if operator.has_row_body:
        return "body_launcher", "body::Rows<Prepare>"
    return "pointwise_launcher", "Pointwise<Prepare>"


def _operator_holes(operator: Operator, package: str, kernel: Kernel | None) -> dict[str, Any]:
    """For the operator, or for its gradient."""
    stages = StageLists(kernel) if isinstance(kernel, StagedKernel) else None
    host, (header, launcher) = inference(operator, stages, kernel), _launcher(operator, stages)
    tensors = sum(argument.is_tensor for argument in operator.spec.own_arguments)
    sums = operator.is_backward and not operator.is_staged and tensors > 1
    return {
        "names": OperatorNames(operator, package),
        "inference": host.lines,
        "shapes": shape_enum(operator, host.shapes),
        "stages": stages,
        "problem": "body::Problem" if operator.has_row_body else "Problem",
        "launcher": launcher,
        "sums": sums,
        "headers": [
            header,
            *["sums"] * sums,
            *(stages.shared_kernels if stages else ()),
            *["joint_launch"] * bool(stages and stages.joints),
        ],
    }


def _drawing_holes(operator: Operator) -> dict[str, Any]:
    """For a random operator. The host infers its draws as it would results, and keeps their shapes."""
    assert operator.given_bits
    drawn = (
        replace(
            branch,
            results=tuple(graph.shaped(Role.TENSOR, 0, [], like) for like in branch.draws),
            checks=tuple(check for check in branch.checks if check.is_about_shapes or operator.is_staged),
        )
        for branch in operator.branches
    )
    host = inference(replace(operator, branches=tuple(drawn), is_staged=True))
    return {
        "inference": host.lines,
        "shapes": shape_enum(operator, host.shapes),
        "bits": operator.given_bits.spec.bits_arguments,
        "bits_name": bits_name(operator.spec),
        "overloads": list(zip(overloads(operator), overloads(operator.given_bits), strict=True)),
    }


def torch_file(
    operator: Operator, package: str, kernels: Sequence[Kernel], library: str = ""
) -> dict[str, str]:
    """It registers in `library`, by default the package's own."""
    drawing = _drawing_holes(operator) if operator.given_bits else None
    operator = operator.given_bits or operator
    backward, planned = operator.backward, {kernel.operator.is_backward: kernel for kernel in kernels}
    has_tensor = any(argument.is_tensor and not argument.optional for argument in operator.arguments)
    forward = _operator_holes(operator, package, planned.get(False))
    forward["overloads"] = overloads(operator)
    autocast = autocast_kernel(operator.as_called.spec, forward["names"].arguments)
    forward["headers"] += ["autocast"] * bool(autocast)
    gradient: dict[str, Any] = {}
    if backward:
        gradient = _operator_holes(backward, package, planned.get(True))
        read = gradient["stages"].arguments_read() if gradient["stages"] else _values_read(backward)
        gradient |= {
            "name": backward_name(operator),
            "overloads": backward_overloads(backward),
            "independent": [
                f"{{{result}, {forward['names'].arguments[at]}}}" for result, at in _independent(operator)
            ],
            "values_read": [forward["names"].arguments[at] for at in read],
        }
    holes = {
        "package": package,
        "library": library or package,
        "forward": forward,
        "backward": gradient,
        "public_overloads": overloads(operator.as_called),
        "autocast": autocast,
        "drawing": drawing,
        "headers": sorted({*forward["headers"], *gradient.get("headers", ()), *["random"] * bool(drawing)}),
        "has_tensor": has_tensor,
        "dispatch": _BY_TENSORS if has_tensor else _BY_DEVICE,
        "string": literals.string,
    }
    text = within_columns(fill("op/NAME_torch.cpp.j2", holes))
    return {f"csrc/{operator.name}/{operator.name}_torch.cpp": text}
