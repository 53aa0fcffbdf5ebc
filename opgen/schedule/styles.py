"""Which style of kernel an operator gets."""

from opgen.chips import Arch
from opgen.ir.graph import Role
from opgen.ir.operator import Operator
from opgen.passes.fusion.rewriting import everywhere
from opgen.schedule.staged import checking_schedules
from opgen.spec.source import Problem, SpecError
from opgen.styles import AICPU, ATVOSS, REG, SIMT, VECTOR, Style

IN_STEPS = "the host runs it in steps, for its lists of tensors or its counted loop"
UNCHECKED = "it drops elements of a lookup or an integer division, whose errors take a launch of their own"


def refusal(style: Style, operator: Operator) -> str:
    """Why a style cannot serve an operator, or "". Registry styles add their own reasons at export."""
    if operator.spec.aicpu_only and style is not AICPU:
        return "the AI Core can compute in none of its dtypes"
    if operator.composite and style not in (VECTOR, REG):
        return IN_STEPS
    if operator.has_custom_body and style is not VECTOR:
        return "its custom body is written for the tiles of a 'vector' kernel"
    tiling = operator.spec.tiling
    if style is SIMT and tiling.tile_elems:
        return "threads have no tiles, so it cannot obey 'tile_elems'"
    if style is ATVOSS and (
        tiling.tile_elems or tiling.max_cores or (tiling.buffers and tiling.buffers.value != 2)
    ):
        return "the library picks its own cores and tiles, in two buffers, so it cannot obey 'tiling'"
    if style.registry_only and any(branch.unchecked for branch in operator.branches):
        return UNCHECKED
    results = [result for branch in operator.branches for result in branch.results]
    if style is AICPU and everywhere(results, Role.FLOAT8) + everywhere(results, Role.BITCAST):
        return "it converts to or from a float8, or views a tensor as another dtype"
    if operator.is_staged and style.registry_only:
        return "it has views, reductions or indices"
    return _beyond_threads(operator) if operator.is_staged and style is SIMT else ""


def _beyond_threads(operator: Operator) -> str:
    branches = (branch for branch in operator.branches if not branch.refusal)
    stages = [
        stage for branch in branches for each in checking_schedules(operator, branch) for stage in each.stages
    ]
    if any(stage.sort for stage in stages):
        return "it sorts, which is work for the vector unit"
    if any(part.reduced is not None for stage in stages for part in stage.parts):
        return "it has a reduction, and each thread computes one element alone"
    if any(operator.slots.indexing(leaf.slot) for stage in stages for leaf in stage.inputs):
        return "it looks rows up, which copies do better than threads"
    if any(operator.slots.indexing(output.slot) for stage in stages for output in stage.outputs):
        return "it stores by index, and threads would race where an index repeats"
    return ""


def refused(style: Style, operator: Operator, reason: str, arch: Arch) -> Problem:
    """Points at the `kernel` key if that asked for the style, and otherwise at the formula."""
    message = f"'{style.name}' kernels cannot serve {operator.spec.name}: {reason}"
    choice = operator.spec.styles.get(arch)
    if choice and choice.style is style:
        return Problem(choice.span, message, "choose another style, or leave it to opgen")
    return Problem(operator.spec.compute.part(0, 1), message, "leave out --kernel")


def own_style(operator: Operator, arch: Arch) -> Style:
    """What the spec asks for, or else the planner's pick."""
    choice = operator.spec.styles.get(arch)
    if choice is None:
        return _default(operator, arch)
    if reason := refusal(choice.style, operator):
        raise SpecError(refused(choice.style, operator, reason, arch))
    return choice.style


def torch_style(operator: Operator, arch: Arch, asked: Style | None = None) -> Style:
    """The style in the torch package: the one asked for where it can serve, and never a registry's."""
    if operator.is_backward and operator.is_staged:  # threads cannot sum gradients
        choice = operator.spec.styles.get(arch)
        return VECTOR if VECTOR is (asked or (choice and choice.style)) else _default(operator, arch)
    style = asked if asked and not refusal(asked, operator) else own_style(operator, arch)
    return _default(operator, arch) if style.registry_only else style


def _stops_early(operator: Operator) -> bool:
    """Whether a tile takes only as many steps as its values need, which a hardware loop cannot."""
    results = [result for branch in operator.branches for result in branch.results]
    return any(node.detail.name == "_euclid" for node in everywhere(results, Role.PRIMITIVE))


def _default(operator: Operator, arch: Arch) -> Style:
    suits_registers = arch in REG.archs and not operator.has_custom_body and not _stops_early(operator)
    return REG if suits_registers else VECTOR
