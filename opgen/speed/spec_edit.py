"""Writing tiling choices into a spec's file."""

import os
import stat
from collections.abc import Mapping
from pathlib import Path

import yaml
from yaml.reader import Reader

from opgen.disk import write_whole
from opgen.errors import OpgenError
from opgen.spec.document import parse_document, read_source
from opgen.spec.source import Problem, Source, SpecError
from opgen.speed.search import Choices
from opgen.speed.yaml_edit import Document

_TILING, _MERGE = "tiling", "<<"


def _reading(text: str) -> tuple[dict[str, str], object]:
    """What stands under `tiling` once aliases and merges are resolved, and all the rest."""
    problems: list[Problem] = []
    top = parse_document(Source("", text.removeprefix("\ufeff")), problems).fields([_TILING])
    fields = top[_TILING].fields(["policy", *Choices._fields]) if top else {}
    rest = yaml.load(text, Loader=yaml.BaseLoader)
    rest.pop(_TILING, None)
    return {key: field.node.value for key, field in fields.items()}, rest


def _is_same(old: str | None, new: str) -> bool:
    return old == new or (old is not None and new.isdigit() and float(old) == float(new))


def _edit(document: Document, old: Mapping[str, str], new: dict[str, str]) -> None:
    if _TILING not in document.root.entries:
        document.add(key=_TILING, value=new or "{}", after="dtypes")
        return
    if not document.at(_TILING).is_mapping:  # it is empty, or an alias
        document.replace(_TILING, value="{}")
    own = document.at(_TILING).entries
    # What a merge brings in can be overridden, but not removed.
    keeps_merge = _MERGE in own and old.keys() <= new.keys()
    for key, value in new.items():
        if key in own and not _is_same(old[key], value):
            document.replace(_TILING, key, value=value)
        elif key not in own and not (keeps_merge and _is_same(old.get(key), value)):
            document.add(_TILING, key=key, value=value)
    for key in own:
        if key not in new and not (key == _MERGE and keeps_merge):
            document.remove(_TILING, key)
    tiling = document.at(_TILING)
    has_comment = "#" in document.text[tiling.start : tiling.end]
    if not new and _MERGE not in document.root.entries and not has_comment:
        document.remove(_TILING)


def with_tiling(text: str, choices: Choices) -> str:
    """Raises ValueError unless the new text means the same as the old, but for the choices."""
    old, rest = _reading(text)
    new = {key: value for key, value in old.items() if key not in Choices._fields}
    new |= {key: str(value) for key, value in choices.given.items()}

    def holds(tiling: Mapping[str, str]) -> bool:
        return tiling.keys() == new.keys() and all(_is_same(tiling[key], new[key]) for key in new)

    if holds(old):
        return text
    document = Document(text)
    _edit(document, old, new)
    tiling, others = _reading(document.text)
    if others != rest or not holds(tiling):
        raise ValueError("the edit would change more than the tiling")
    return document.text


def write_tiling(path: Path, shown_as: str, choices: Choices) -> None:
    """In the file's own encoding and line ends, and through a link."""
    read_source(path, shown_as)  # it may have been edited during the search
    path = path.resolve()
    data, mode = path.read_bytes(), stat.S_IMODE(path.stat().st_mode)
    by_hand = f"The file is unchanged. Put this under 'tiling' by hand: {choices}"
    if not (mode & stat.S_IWUSR and os.access(path, os.W_OK)):
        raise OpgenError(f"{shown_as} is read-only. {by_hand}")
    encoding = Reader(data).encoding
    try:
        text = with_tiling(data.decode(encoding), choices)
    except (ValueError, AttributeError, yaml.YAMLError, SpecError):
        raise OpgenError(f"{shown_as} is written in a way that opgen cannot edit safely. {by_hand}") from None
    write_whole(path, text.encode(encoding))
    path.chmod(mode)
