"""The host code that picks one of a staged operator's kernels of whole rows, and tiles it."""

from collections.abc import Mapping, Sequence
from fractions import Fraction

from opgen.emit import literals
from opgen.emit.check_code import add_refusals, all_of
from opgen.emit.host_code import HostCode
from opgen.emit.plan_code import TilingFunction, add_scalars, work_literal
from opgen.emit.styles import options
from opgen.ir.stages import Stage
from opgen.schedule.entries import SpecialisedFile
from opgen.schedule.model import RowCalls, StagedKernel, Typing
from opgen.schedule.rows import RowsKernel


def _sum(shares: Mapping[str, Fraction]) -> str:
    def term(length: str, share: Fraction) -> str:
        product = " * ".join([str(share.numerator), *[f"tiling.{length}"] * bool(length)])
        return product if share.denominator == 1 else f"{product} / {share.denominator}"

    return " + ".join(term(*item) for item in shares.items() if item[1]) or "0"


def _instance(code: SpecialisedFile, built: RowsKernel, typing: Typing) -> list[str]:
    dtypes = literals.braced(literals.dtype(dtype).removeprefix("opgen::") for dtype in typing)
    names = "in", "out", "work", "fixed"
    sizes = [
        f"/*{n}=*/{_sum(shares)}" for n, shares in zip(names, built.memory.ub_bytes(typing), strict=True)
    ]
    holding = built.compute.holding(typing)
    sizes.append(f"/*holding=*/{literals.braced(f'{share:.2f}f' for share in holding)}")
    return [
        f"    {{{code.keys[built, built.template.label(typing)]}, {dtypes}, [](const RowTiling& tiling) {{",
        f"        return UbUse{{{', '.join(sizes)}}};",
        "    }},",
    ]


def _add_kernel(host: HostCode, built: RowsKernel, calls: RowCalls) -> None:
    add_refusals(host, calls.program)
    add_scalars(host, built, calls.parameters)
    host.add(f"return Tile{built.name}(problem, plan);")


def kernel_tiling(code: SpecialisedFile, built: RowsKernel) -> TilingFunction:
    """For one class."""
    levels = "kGroups" if built.special.in_groups else "kPieces" if built.memory.cuts_rows else "kRows"
    rest = f"opgen::rows::Computing::{built.compute.computing}, {options(code.kernel)}"
    members = ["key", "cores", *(data.member for data in built.tiling_data)]
    uses = (
        f"{{/*{operand.tensor}=*/{built.tensors[operand]}, Access::{access.value}}}"
        for operand, access in built.memory.access.items()
    )
    lines = [
        f"const Uses uses{{{literals.braced(uses)}, opgen::rows::Levels::{levels}}};",
        "const std::initializer_list<Instance> instances{",
        *(line for typing in built.special.typings for line in _instance(code, built, typing)),
        "};",
        f"const opgen::Work work{work_literal(*built.compute.work)};",
        f"const auto blocks = SplitIntoBlocks(problem, uses, instances, work, {rest});",
        "if (blocks) {",
        *(f"    plan.{member} = blocks->{member};" for member in members),
        "}",
        "return blocks.has_value();",
    ]
    return TilingFunction(f"Tile{built.name}", lines, True, reads_call=False)


def stage_tiling(code: SpecialisedFile, number: int, stages: Sequence[Stage]) -> TilingFunction | None:
    """For stages that differ only in their views. None if they have no kernel of their own."""
    kernel, host = code.kernel, HostCode(code.kernel.operator)
    assert isinstance(kernel, StagedKernel)
    served = [
        (built, calls)
        for built in code.kernels
        if isinstance(built, RowsKernel)
        for calls in built.special.calls
        if calls.stage in stages
    ]
    if not served:
        return None
    instances = kernel.stages[stages[0]]
    for instance in host.in_turn(instances):
        own = {
            c.conditions: (b, c) for b, c in reversed(served) if c.instance.conditions == instance.conditions
        }
        for conditions in sorted(own, key=len, reverse=True):
            with host.when(all_of(host, conditions)):
                _add_kernel(host, *own[conditions])
        if () not in own:
            host.add("return false;")
    return TilingFunction.of(
        f"TileMatrices{number}",
        host,
        True,
        "False unless one of the kernels takes the call.",
    )
