"""Copies of the user's own C++ for the generated tree, which must build without op_specs/."""

import posixpath
import re
from collections.abc import Mapping, Sequence

from opgen.emit import literals
from opgen.spec.own_code import INCLUDE, beside
from opgen.spec.source import Source


def copies(files: Sequence[Source], stem: str, named: Mapping[str, str]) -> dict[str, str]:
    """By bare name, for one folder. Those that are not `named` get a name that no other file can have."""
    names = dict(named)
    for number, source in enumerate((file for file in files if file.path not in named), start=1):
        own = re.sub(r"[^A-Za-z0-9]+", "_", posixpath.splitext(posixpath.basename(source.path))[0])
        names[source.path] = f"{stem}_own{number}_{own[:64]}.h"

    def copy(source: Source) -> str:
        def renamed(line: re.Match[str]) -> str:
            return f'{line[1]}"{names.get(beside(source.path, line[2]), line[2])}"'

        # Errors and faults then name the file that the user edits.
        text = INCLUDE.sub(renamed, source.text).removesuffix("\n")
        return f"#line 1 {literals.string(source.path)}\n{text}\n"

    return {names[source.path]: copy(source) for source in files}
