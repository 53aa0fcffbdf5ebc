"""The copies of sources that the compiler is given.

A copy holds the very bytes that its step's digest was taken from, even if the original is edited during the
build. Its launches and device functions are rewritten, and a #line directive keeps the original's name in
every message.
"""

from functools import cache
from pathlib import Path

from opgen.sim import function_bodies, launch_syntax, scalar_work
from opgen.sim.steps import digest

_PLAIN_IN_A_STRING = frozenset(range(32, 127)) - frozenset(b'"\\?')


def place_of_copy(path: Path) -> Path:
    """Relative to the step's folder. Relative includes keep their meaning there."""
    return Path("copy", *path.parts[1:])


@cache
def copying_version() -> str:
    """Changes whenever the same source could give another copy."""
    rewriters = (launch_syntax, function_bodies, scalar_work)
    return digest(Path(name).read_bytes() for name in (__file__, *(str(each.__file__) for each in rewriters)))


@cache
def copy_of(path: Path, contents: bytes) -> bytes:
    name = "".join(chr(byte) if byte in _PLAIN_IN_A_STRING else f"\\{byte:03o}" for byte in bytes(path))
    text = launch_syntax.rewrite_launches(contents.decode("utf-8-sig", "surrogateescape"))
    text = function_bodies.rewrite_functions(text)
    counted = scalar_work.count_work(text)
    preamble = scalar_work.PREAMBLE if counted != text else ""
    return f'{preamble}#line 1 "{name}"\n{counted}'.encode("utf-8", "surrogateescape")
