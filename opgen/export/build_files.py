"""What the builds of ops-math, a custom-op project and vllm-ascend need of a folder."""

import re
from collections.abc import Mapping

from opgen.emit.templates import fill
from opgen.errors import Unexportable
from opgen.export.interface import Interface

_NEEDS_CPP17 = re.compile(r"op_host/[^/]*_(tiling|infershape)\.cpp")


def cmake_files(interface: Interface, for_vllm_ascend: bool, has_definition: bool) -> dict[str, str]:
    """op_host/ has none by default, since a copy into a custom-op project would replace the project's own."""
    holes = {"op": interface, "for_vllm_ascend": for_vllm_ascend}
    files = {"CMakeLists.txt": fill("export/CMakeLists.txt.j2", holes)}
    if for_vllm_ascend and not has_definition:
        raise Unexportable("vllm-ascend calls operators through aclnn, which needs an AI Core kernel")
    if for_vllm_ascend:
        files["op_host/CMakeLists.txt"] = fill("export/vllm_ascend.cmake.j2", holes)
    return files


def with_standard_guards(files: Mapping[str, str]) -> dict[str, str]:
    return {
        path: fill("export/in_cpp17.j2", {"source": text}) if _NEEDS_CPP17.fullmatch(path) else text
        for path, text in files.items()
    }
