"""An operator's single file, and the CMake file that goes beside it, as one pure function."""

import posixpath
from dataclasses import replace

from opgen.chips import Arch
from opgen.emit.custom_body import body_headers
from opgen.emit.kernel_files import device_files, named_kernel_files
from opgen.emit.shared_files import without_unused_files
from opgen.emit.styles import device_pass
from opgen.emit.templates import fill
from opgen.emit.torch_file import torch_file
from opgen.emit.wrapping import within_columns
from opgen.export.folder import Recipe, SingleFolder, marked
from opgen.export.limits import needs_torch_package, unexportable
from opgen.export.single.amalgamation import Amalgamation
from opgen.export.single.torch_functions import can_be_plain, host_file
from opgen.ir.operator import Operator
from opgen.resources import TEMPLATES
from opgen.schedule.entries import KernelFiles
from opgen.schedule.model import Kernel
from opgen.schedule.names import OperatorNames
from opgen.schedule.planner import plan_kernel
from opgen.spec.model import Autocast
from opgen.styles import Style


def forward_alone(operator: Operator) -> Operator:
    """A single file registers the spec's own schema, with no variant, gradient or autocast."""
    spec = replace(operator.spec, variants={}, differentiable=False, autocast=Autocast.NONE)
    return replace(operator, backward=None, spec=spec)


def _renamed(operator: Operator, name: str) -> Operator:
    schema = replace(operator.spec.schema, name=name)
    return replace(operator, name=name, spec=replace(operator.spec, schema=schema))


def _shared_files(*roots: str) -> dict[str, str]:
    """Those of a later root take the place of an earlier one's."""
    return {
        path.relative_to(TEMPLATES / root).as_posix(): path.read_text(encoding="utf-8")
        for root in roots
        for path in (TEMPLATES / root).glob("_common/*/*")
        if path.suffix != ".j2"
    }


def _plain_files(kernel: Kernel, names: OperatorNames) -> dict[str, str]:
    code = KernelFiles.of(kernel, names, with_general=False)
    host = within_columns(host_file(code, kernel, names))
    own = device_files(code, names) | {f"{names.stem}_host.cpp": host}
    return own | _shared_files("package/csrc", "single", "single/plain")


def _package_files(kernel: Kernel, names: OperatorNames) -> dict[str, str]:
    (host,) = torch_file(kernel.operator, names.package, [kernel], library="EXTENSION_MODULE_NAME").values()
    own = named_kernel_files(kernel, names) | {f"{names.stem}_torch.cpp": host}
    return own | _shared_files("package/csrc", "single")


def _files(operator: Operator, name: str, package: str, arch: Arch, style: Style) -> dict[str, str]:
    kernel = plan_kernel(_renamed(forward_alone(operator), name), arch, style)
    names = OperatorNames(kernel.operator, package)
    files = _plain_files(kernel, names) if can_be_plain(kernel) else _package_files(kernel, names)
    used = without_unused_files({posixpath.join("csrc", path): text for path, text in files.items()})
    amalgamation = Amalgamation(
        {path.removeprefix("csrc/"): text for path, text in used.items()},
        names.namespace,
        device_pass(style, arch),
    )
    holes = {"names": names, "arch": arch, "code": amalgamation.text(*body_headers(kernel)[1:])}
    return {
        f"{name}.asc": fill("single/NAME.asc.j2", holes),
        "CMakeLists.txt": fill("single/CMakeLists.txt.j2", {}),
    }


def single_name(operator_name: str, recipe: Recipe) -> str:
    return "_".join(filter(None, [recipe.prefix, operator_name]))


def render_single(operator: Operator, package: str, recipe: Recipe, license_header: str = "") -> SingleFolder:
    if need := needs_torch_package(operator):
        raise unexportable(operator, need)
    name, arch = single_name(operator.name, recipe), recipe.soc.arch
    files = marked(_files(operator, name, package, arch, *recipe.styles), operator.spec.path, license_header)
    return SingleFolder(operator.name, f"{name}/{arch.name}", recipe, files)
