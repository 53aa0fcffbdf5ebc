"""Taking paths and names out of what compilers and CANN print, so that a report can be passed on."""

import getpass
import re
import socket
import tempfile
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from opgen.sim.recipes import cache_folder

_LINES_KEPT = 12
_LINE_CHARACTERS = 300
_COLOUR = re.compile(r"\x1b\[[0-9;]*[mK]")
_PATH = re.compile(r"""(?<![^\s'"`(\[<=:,])[^\s'"`(\[<=:,/]*/[^\s'"`)\]>:,]+""")
_KEPT_FILE = re.compile(r"[\w+-]+\.(asc|h|hpp|cpp|cc|o|a|so)")
_ADDRESS = re.compile(r"\b\d{1,3}(\.\d{1,3}){3}\b|\b([0-9a-f]{0,4}:){4,7}[0-9a-f]{1,4}\b", re.IGNORECASE)
_CAUSE = re.compile(r"error|fail|fault|exception", re.IGNORECASE)


def _names() -> dict[str, str]:
    host = socket.gethostname()
    names = {host: "<host>", host.partition(".")[0]: "<host>", Path.home().name: "<user>"}
    with suppress(KeyError, OSError):  # a container's user may have no name
        names[getpass.getuser()] = "<user>"
    return {name: stand_in for name, stand_in in names.items() if name}


def _file_alone(path: re.Match[str]) -> str:
    name = path[0].rpartition("/")[2]
    return name if _KEPT_FILE.fullmatch(name) else "<path>"


def shareable(message: str, folders: Iterable[Path] = ()) -> str:
    """A few lines, with the causes. Of a path, only the name of a source or a library stays."""
    message = _COLOUR.sub("", message)
    # These may hold spaces, at which the pattern for other paths would stop.
    known = [*folders, Path.home(), Path(tempfile.gettempdir()), cache_folder(), Path(__file__).parents[1]]
    spellings = {str(each) for folder in known for each in (folder, folder.resolve())} - {"/"}
    for folder in sorted(spellings, key=len, reverse=True):
        message = message.replace(folder, "/folder")
    message = _ADDRESS.sub("<address>", _PATH.sub(_file_alone, message))
    for name, stand_in in _names().items():
        message = re.sub(rf"(?<![^\W_]){re.escape(name)}(?![^\W_])", stand_in, message, flags=re.IGNORECASE)
    lines = [line.strip()[:_LINE_CHARACTERS] for line in message.splitlines() if line.strip()]
    causes = [line for line in lines if _CAUSE.search(line)]
    return "\n".join((lines if len(lines) <= _LINES_KEPT else causes or lines)[:_LINES_KEPT])
