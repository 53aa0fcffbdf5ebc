"""The host code that picks one of an operator's elementwise kernels, and tiles it."""

from opgen.emit import literals
from opgen.emit.check_code import add_refusals, all_of
from opgen.emit.host_code import HostCode
from opgen.emit.plan_code import TilingFunction, add_scalars, add_work
from opgen.emit.styles import options
from opgen.schedule.elementwise import ElementwiseKernel
from opgen.schedule.entries import SpecialisedFile
from opgen.schedule.model import MOST_TRIAL_BUFFERS, Kernel, Typing


def _limits(kernel: Kernel, built: ElementwiseKernel, typing: Typing) -> list[str]:
    counts = range(1, MOST_TRIAL_BUFFERS + 1) if kernel.is_tunable else [kernel.buffers]
    fitting, apart = zip(*(built.memory.longest_tiles(typing, buffers) for buffers in counts), strict=True)

    def spelt(limits: tuple[int, ...]) -> str:
        return f"opgen::ByTrialBuffers({literals.braced(limits)}, kOptions)" if limits[1:] else str(limits[0])

    return [f"/*longestTile=*/{spelt(fitting)}", *[f"/*inOwnBanks=*/{spelt(apart)}"] * (apart != fitting)]


def instance_literal(code: SpecialisedFile, built: ElementwiseKernel, typing: Typing) -> str:
    dtypes = literals.braced(literals.dtype(dtype).removeprefix("opgen::") for dtype in typing)
    return literals.braced(
        [code.keys[built, built.template.label(typing)], dtypes, *_limits(code.kernel, built, typing)]
    )


def _add_kernel(host: HostCode, code: SpecialisedFile, at: int) -> None:
    built, kernel = code.kernels[at], code.kernel
    assert isinstance(built, ElementwiseKernel)
    add_refusals(host, built.special.routine.program)
    add_scalars(host, built)
    if kernel.is_tunable:
        host.add(f"plan.tiling.bufferNum = {options(kernel)}.buffers;")
    add_work(host, built.special.routine)
    host.add("const std::initializer_list<opgen::Instance> instances{")
    host.add(*(f"    {instance_literal(code, built, typing)}," for typing in built.special.typings))
    inputs, outputs = (
        literals.braced(f"{o.tensor}Slot" for o in built.operands if o.is_input == wanted)
        for wanted in (True, False)
    )
    arguments = f"plan, problem, {inputs}, {outputs}, instances, work, {options(kernel)}"
    host.add("};", f"return opgen::TileElementwise({arguments});")


def elementwise_tiling(code: SpecialisedFile) -> TilingFunction:
    """The first instance whose conditions hold serves a call, if need be in the general kernel."""
    kernel, host = code.kernel, HostCode(code.kernel.operator)
    last = max(kernel.instances.index(special.instance) for special in kernel.specialisations)
    for instance in kernel.instances[: last + 1]:
        own = [at for at, special in enumerate(kernel.specialisations) if special.instance is instance]
        with host.when("" if instance is kernel.instances[-1] else host.all_of(instance.conditions)):
            for at in own:
                with host.when(all_of(host, kernel.specialisations[at].conditions)):
                    _add_kernel(host, code, at)
            if not own or kernel.specialisations[own[-1]].conditions:
                host.add("return false;")
    if kernel.instances[last] is not kernel.instances[-1]:
        host.add("return false;")
    comment = "False if no kernel for contiguous tensors can take the call."
    return TilingFunction.of("TileContiguous", host, True, comment)
