"""Making a folder self-contained: it gets the shared files that it includes, and needs no include path."""

import posixpath
import re
from collections.abc import Mapping
from functools import cache

from opgen.graphs import in_dependency_order
from opgen.resources import TEMPLATES

_INCLUDE = re.compile(r'^#include "([^"]+)"', re.MULTILINE)
_SHARED_ROOTS = ("package/csrc", "export", "aicpu", "atvoss")
# A shared file lies under the first of these that needs it. CANN compiles a copy of op_kernel/ alone.
_PARTS = ("op_kernel/", "op_host/", "op_kernel_aicpu/")
# CMake's patterns must not find shared sources, since each source that needs them compiles them itself.
_DEFINITIONS = ".inc"
# In the code that exports share with the torch package: what stands in for PyTorch, and for the code over it.
_STAND_INS = {
    "<c10/core/SymInt.h>": "plain_size.h",
    "<ATen/ops/empty.h>": "planned_tensor.h",
    **{
        f'"_common/host/{name}.h"': "planner.h"
        for name in ("torch_call", "torch_op", "destinations", "task", "take", "put")
    },
}


@cache
def _shared_text(name: str) -> str:
    source = name.removesuffix(_DEFINITIONS) + ".cpp" if name.endswith(_DEFINITIONS) else name
    paths = (TEMPLATES / root / source for root in _SHARED_ROOTS if name.startswith("_common/"))
    text = next((path.read_text(encoding="utf-8") for path in paths if path.is_file()), "")
    for header, stand_in in _STAND_INS.items():
        text = text.replace(f"#include {header}", f'#include "_common/registry/{stand_in}"')
    return text


def _definitions_of(header: str) -> list[str]:
    """The shared source that defines what a shared header declares, if there is one."""
    stem = header.removesuffix(".h")
    candidates = [stem + _DEFINITIONS, f"_common/host/{posixpath.basename(stem)}{_DEFINITIONS}"]
    return [name for name in candidates if f'#include "{header}"' in _shared_text(name)][:1]


def _reached(source: str, texts: Mapping[str, str]) -> list[str]:
    def text(name: str) -> str:
        return texts.get(name) or _shared_text(name)

    def needs(name: str) -> list[str]:
        included = [other for other in _INCLUDE.findall(text(name)) if text(other)]
        return included if source.startswith("op_kernel/") else included + _definitions_of(name)

    return in_dependency_order([posixpath.basename(source)], needs)


def _with_relative_includes(path: str, text: str, paths: Mapping[str, str]) -> str:
    def relative(line: re.Match[str]) -> str:
        if line[1] not in paths:
            return line[0]
        return f'#include "{posixpath.relpath(paths[line[1]], posixpath.dirname(path))}"'

    return _INCLUDE.sub(relative, text)


def self_contained(given: Mapping[str, str]) -> dict[str, str]:
    """Own files include each other by bare name, and shared ones as the torch package does.

    Those that are given under _common/ are shared ones that opgen generates.
    """
    generated = {path: text for path, text in given.items() if path.startswith("_common/")}
    own = {path: text for path, text in given.items() if path not in generated}
    paths = {posixpath.basename(path): path for path in own}
    texts = {name: own[path] for name, path in paths.items()}
    files = {
        path: text for path, text in own.items() if not (path.startswith("op_host/") and path.endswith(".h"))
    }
    for part in _PARTS:
        for source in (path for path in own if path.startswith(part) and path.endswith(".cpp")):
            reached = _reached(source, texts | generated)
            files |= {
                paths[name]: texts[name] for name in reached if name in texts and paths[name] not in files
            }
            shared = [name for name in reached if name not in texts]
            for name in shared:
                files[paths.setdefault(name, part + name)] = generated.get(name) or _shared_text(name)
            if definitions := sorted(name for name in shared if name.endswith(_DEFINITIONS)):
                files[source] += "\n" + "".join(f'#include "{name}"\n' for name in definitions)
    return {path: _with_relative_includes(path, text, paths) for path, text in files.items()}
