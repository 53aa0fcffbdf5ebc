"""Leaving out the declarations of shared C++ that nothing names.

It reads only the files under templates/, and relies on their formatting. A name that stands for several
things keeps them all.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

_NOT_CODE = re.compile(r'//.*|/\*.*?\*/|"(?:\\.|[^"\\])*"|\'(?:\\.|[^\'\\])\'')
_WORD = re.compile(r"[A-Za-z_]\w*")
_TEMPLATE = re.compile(r"template <[^\n]*>\n")
_SCOPE = re.compile(r"namespace [\w: ]*\{$|#if")
_CLASS = re.compile(r"(?:class|struct|union) (\w+)[^;(]*\{")
_ENUM = re.compile(r"enum (?:class (\w+)|([^}]*))")
_ALIAS = re.compile(r"(?:using (?:\w+::)*|namespace |(?:class|struct) )(\w+)(?: =|;)")
_CONSTANT = re.compile(r"(?:inline |static )?constexpr [^(=]*? (k\w+)(?:\[\w*\])?(?: =|\{)")
_FUNCTION = re.compile(r"[^(={]*?[ *&](?:(\w+)::)?([A-Z]\w*)\(")
_OPERATOR = re.compile(r"[^(={]* operator\W+\((?:const )?(\w+)")
_CONSTRUCTOR = re.compile(r"(\w+)::~?\1\(")


@dataclass
class Declaration:
    lines: list[str]  # with the comment before it; of a class or scope, those before its members
    names: frozenset[str] = frozenset()  # any of these keeps it; with none it always stays
    owner: str = ""  # the class of a member that is defined outside it
    members: list["Declaration"] = field(default_factory=list)
    closing: list[str] = field(default_factory=list)
    is_scope: bool = False  # a namespace or an #if, which stays for the sake of its members


def _code(lines: Sequence[str]) -> str:
    return "\n".join(filter(None, (_NOT_CODE.sub("", line).strip() for line in lines)))


def words_in(lines: Sequence[str]) -> set[str]:
    return set(_WORD.findall(_code(lines)))


def _named(lines: list[str], in_class: str) -> Declaration:
    code = _TEMPLATE.sub("", _code(lines), count=1)
    if (found := _CLASS.match(code)) and not in_class:
        start = next(at for at, line in enumerate(lines) if "{" in _code([line])) + 1
        if start < len(lines):
            members = list(_declarations(iter(lines[start:-1]), found[1]))
            return Declaration(lines[:start], frozenset([found[1]]), "", members, lines[-1:])
    if function := _FUNCTION.match(code):
        is_needed_by_its_class = in_class and (
            function[2] == in_class or re.search(r"virtual|override", code)
        )
        if not is_needed_by_its_class:
            return Declaration(lines, frozenset([function[2]]), function[1] or "")
    if in_class:
        return Declaration(lines)
    if found := _ENUM.match(code):
        return Declaration(lines, frozenset(_WORD.findall(found[1] or found[2])))
    patterns = _CLASS, _ALIAS, _CONSTANT, _OPERATOR, _CONSTRUCTOR
    return Declaration(lines, frozenset(found[1] for each in patterns if (found := each.match(code))))


def _declarations(lines: Iterator[str], in_class: str = "") -> Iterator[Declaration]:
    """Up to the end of the enclosing scope, which is the last that it gives."""
    pending: list[str] = []
    for line in lines:
        is_first = not _code(pending)
        pending.append(line)
        if is_first and _SCOPE.match(line):
            *members, end = _declarations(lines, in_class)
            yield Declaration(pending, members=members, closing=end.lines, is_scope=True)
        elif is_first and line.startswith(("}  // namespace", "#endif")):
            yield Declaration(pending)
            return
        elif is_first and (not line or _code([line]) in ("public:", "protected:", "private:")):
            yield Declaration(pending)
        elif (code := _code(pending)).startswith("#"):
            if line.endswith("\\"):
                continue
            yield Declaration(pending)
        elif code.endswith((";", "}")) and code.count("{") == code.count("}"):
            yield _named(pending, in_class)
        else:
            continue
        pending = []


def parse(text: str) -> list[Declaration]:
    return list(_declarations(iter(text.splitlines())))


def _is_filler(declaration: Declaration) -> bool:
    return _code(declaration.lines) in ("", "#else")


def _kept(declarations: Sequence[Declaration], named: set[str]) -> list[str]:
    lines = []
    for each in declarations:
        if (each.names and each.names.isdisjoint(named)) or (each.owner and each.owner not in named):
            continue
        if not each.is_scope or _kept([m for m in each.members if not _is_filler(m)], named):
            lines += [*each.lines, *_kept(each.members, named), *each.closing]
    return lines


def without_unused(texts: Sequence[str], user: str) -> list[str]:
    """Each text with what `user` needs of it, which may be nothing."""
    parsed, named = list(map(parse, texts)), words_in(user.splitlines())
    while True:
        kept = [_kept(declarations, named) for declarations in parsed]
        further = set().union(*map(words_in, kept)) - named
        if not further:
            return ["\n".join(lines) if _code(lines) else "" for lines in kept]
        named |= further
