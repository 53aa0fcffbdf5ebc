"""Joining an operator's files, and the shared ones that they use, into one."""

import posixpath
import re
from collections.abc import Iterator, Mapping, Sequence

from opgen.export.single.declarations import without_unused
from opgen.graphs import in_dependency_order

_INCLUDE = re.compile(r'^[ \t]*#[ \t]*include[ \t]*(["<]([^">\n]+)[">]).*\n', re.MULTILINE)
_ONCE = re.compile(r"^[ \t]*#[ \t]*pragma[ \t]+once\b.*\n", re.MULTILINE)
_LINE = re.compile(r'\A#line 1 (".*")')
_OPGEN = re.compile(r"^(namespace |\}  // namespace )(?=opgen\b)", re.MULTILINE)
_REOPENED = re.compile(r"^\}  // (namespace \S+)\n((?://.*\n|\n)*)\1 \{\n", re.MULTILINE)
_TIDYING = (
    (re.compile(r"^#if.*\n\n*#endif\n", re.MULTILINE), ""),
    (re.compile(r"^(?:private|protected):\n+(?=\};)", re.MULTILINE), ""),
    (re.compile(r"\n\n+(?=\};)"), "\n"),
    (re.compile(r"(?<=^public:)\n\n+|(?<=^private:)\n\n+", re.MULTILINE), "\n"),
    (re.compile(r"\n{3,}"), "\n\n"),
)
_DEVICE_CODE = "_common/kernel/"
# In the order of the vendor's examples.
_INCLUDE_GROUPS = ("<ATen/", "<c10/", "<torch/", '"torch_npu/', '"', "<")


def _is_users(text: str) -> bool:
    return bool(_LINE.match(text))


def _tidied(text: str) -> str:
    text = _REOPENED.sub(r"\n\2", text)
    for pattern, replacement in _TIDYING:
        text = pattern.sub(replacement, text)
    return text.strip()


class Amalgamation:
    """`files` go by the names that they include each other by. The shared ones are under _common/."""

    def __init__(self, files: Mapping[str, str], namespace: str, device_pass: str) -> None:
        self._files, self._namespace, self._device_pass = files, namespace, device_pass
        sources = sorted(files, key=lambda name: (posixpath.splitext(name)[1] == ".cpp", name))
        self._ours = [
            name for name in in_dependency_order(sources, self._included) if not _is_users(files[name])
        ]

    def _included(self, name: str) -> list[str]:
        """The user's own headers go where they are included, and may include each other."""
        found = (included for _, included in _INCLUDE.findall(self._files[name]) if included in self._files)
        return [included for included in found if not _is_users(self._files[included])]

    def _bare(self, name: str) -> str:
        return _ONCE.sub("", _INCLUDE.sub("", self._files[name])).removeprefix("//\n")

    def _includes(self, for_device: bool) -> list[str]:
        """Of headers that are not ours."""

        def of(names: Sequence[str]) -> set[str]:
            lines = (line for name in names for line in _INCLUDE.findall(self._files[name]))
            return {spelt for spelt, included in lines if included not in self._files}

        for_all = of(
            [name for name in self._ours if not (self._device_pass and name.startswith(_DEVICE_CODE))]
        )
        spelt = of(self._ours) - for_all if for_device else for_all

        def group(header: str) -> int:
            return next(at for at, start in enumerate(_INCLUDE_GROUPS) if header.startswith(start))

        return [f"#include {header}" for header in sorted(spelt, key=lambda header: (group(header), header))]

    def _users_code(self, name: str, open_files: tuple[str, ...], done: set[str]) -> str:
        def expanded(line: re.Match[str]) -> str:
            if line[2] not in self._files:
                return line[0]
            is_users = _is_users(self._files[line[2]])
            return self._users_code(line[2], (*open_files, name), done) if is_users else ""

        if name in open_files or name in done:
            return ""
        text = self._files[name]
        done.update([name] if _ONCE.search(text) else [])
        return _INCLUDE.sub(expanded, _ONCE.sub("", _LINE.sub(r"// From \1.", text)))

    def _guarded(self, parts: Sequence[str]) -> list[str]:
        is_guarded = self._device_pass and any(parts)
        return [f"#if {self._device_pass}", *parts, "#endif"] if is_guarded else list(parts)

    def _parts(self, users_code: str) -> Iterator[str]:
        ours = self._ours
        shared = [name for name in ours if name.startswith("_common/")]
        own = [self._bare(name) for name in ours if name not in shared]
        pruned = without_unused(list(map(self._bare, shared)), "\n".join([*own, users_code]))
        # Each file has a copy of the shared code, and a library may hold many such files.
        texts = {
            name: _OPGEN.sub(rf"\g<1>{self._namespace}::", text)
            for name, text in zip(shared, pruned, strict=True)
        }
        on_device = [name for name in shared if name.startswith(_DEVICE_CODE)]
        for_both = [name for name in in_dependency_order(on_device, self._included) if name not in on_device]
        kernels = [name for name in ours if name.endswith(".asc") and name not in shared]
        with_kernels = in_dependency_order(kernels, self._included)
        for_both += [name for name in shared if name in with_kernels and name not in (*on_device, *for_both)]
        for_host = [name for name in shared if name not in (*on_device, *for_both)]

        yield "\n".join([*self._includes(False), *self._guarded(self._includes(True))])
        yield from (texts[name] for name in for_both)
        yield from self._guarded([texts[name] for name in on_device])
        for name in (name for name in ours if name not in shared):
            if name == kernels[0] and users_code:
                yield f"namespace opgen = {self._namespace}::opgen;"
                yield from self._guarded([users_code])
            if name.endswith(".cpp"):
                yield from (texts[name] for name in for_host)
                for_host = []
            yield self._bare(name)

    def text(self, body: str = "") -> str:
        """Kernels come first, and then host code. `body` names the header of a custom body."""
        users_code = self._users_code(body, (), set()) if body else ""
        parts = list(filter(None, self._parts(users_code)))
        split = parts.index(users_code) if users_code in parts else len(parts)
        ours = [_tidied("\n\n".join(each)) for each in (parts[:split], parts[split + 1 :])]
        return "\n\n".join(filter(None, [ours[0], *parts[split : split + 1], ours[1]])) + "\n"
