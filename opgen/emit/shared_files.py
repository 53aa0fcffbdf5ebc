"""Which of the files under csrc/_common/ a project's operators use."""

import posixpath
import re
from collections.abc import Mapping
from fnmatch import filter as matching

from opgen.graphs import in_dependency_order

_COMMON = "csrc/_common/"
_INCLUDE = re.compile(r'include\s*["<]([^">\n]+)')
# A header's functions are defined in the source of the same name under host/, and in these.
_FURTHER_SOURCES = {
    "tiling/sort_launch.h": ["kernel/sort.asc"],
    "host/torch_op.h": ["host/autograd.cpp", "host/functionalization.cpp"],
    "host/sums.h": ["dav-*/*"],
    "tiling/bag_launch.h": ["kernel/bag.asc"],
    "tiling/copy_launch.h": ["kernel/copy.asc"],
    "tiling/filter_launch.h": ["kernel/filter.asc"],
    "tiling/pool_launch.h": ["kernel/pool.asc"],
    "tiling/sample_launch.h": ["kernel/sample.asc"],
    "tiling/philox_launch.h": ["kernel/philox.asc"],
    "tiling/put_launch.h": ["kernel/put.asc"],
    "tiling/remap_launch.h": ["kernel/remap.asc"],
    "tiling/take_launch.h": ["kernel/take.asc"],
    "tiling/gather_launch.h": ["kernel/gather.asc"],
    "tiling/scatter_launch.h": ["kernel/scatter.asc"],
}
# So that even a package with no operators has a source to build.
_ALWAYS = f"{_COMMON}host/platform.cpp"


def without_unused_files(files: Mapping[str, str]) -> dict[str, str]:
    def sources(header: str) -> list[str]:
        if not header.startswith(_COMMON) or not header.endswith(".h"):
            return []
        own = f"host/{posixpath.basename(header).removesuffix('.h')}.cpp"
        patterns = [own, *_FURTHER_SOURCES.get(header.removeprefix(_COMMON), ())]
        is_device_code = header.startswith(f"{_COMMON}kernel/")
        return (
            [] if is_device_code else [path for each in patterns for path in matching(common, _COMMON + each)]
        )

    def needed(path: str) -> list[str]:
        names = _INCLUDE.findall(files[path])
        places = (f"{folder}/{name}" for name in names for folder in ("csrc", posixpath.dirname(path)))
        return [*(place for place in map(posixpath.normpath, places) if place in files), *sources(path)]

    common = [path for path in files if path.startswith(_COMMON)]
    roots = (path for path in files if path == _ALWAYS or not path.startswith(_COMMON))
    return {path: files[path] for path in in_dependency_order(roots, needed)}
