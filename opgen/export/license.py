"""The licence header that opgen.yaml can set, as a comment in each kind of file."""

import posixpath

from opgen.emit.literals import comment_lines

_CPP = (".h", ".cpp", ".inc", ".asc")


def with_license_header(path: str, text: str, header: str) -> str:
    """`header` is plain text. A file that is neither C++ nor CMake stays as it is."""
    lines = comment_lines(header)
    if lines and path.endswith(_CPP):
        inside = (f" * {line}".replace("*/", "* /").replace("/*", "/ *").rstrip() for line in lines)
        return "\n".join(["/**", *inside, " */", "", text])
    if lines and posixpath.basename(path) == "CMakeLists.txt":
        return "\n".join([*(f"# {line}".rstrip() for line in lines), "", text])
    return text
