"""Finds, in the output of g++ or clang, the Ascend C and acl names that the simulator does not implement."""

import re
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from opgen.sim.launch_syntax import blank_comments_and_literals

_ERROR = re.compile(r"(?P<file>.+?):(?P<line>\d+):(?:\d+:)? (?:fatal )?error: (?P<message>.*)")
_INSTANTIATED_AT = re.compile(r"(?P<file>.+?):(?P<line>\d+):\d+: +(?:required from|note: in instantiation)")
_EXPANDED_AT = re.compile(r"(?P<file>.+?):(?P<line>\d+):\d+: note: in expansion of macro")
_OWN_HEADER = "include/opgen_sim/"
_INCLUDE = Path(__file__).with_name("include")
_REGISTRY = _INCLUDE / "opgen_sim" / "cann"
_ONLY_ON_THE_950 = ("control.h", "precision.h")
_ONLY_ON_THE_910B = "[unsupported] the simulator has the high-level AscendC::{} on dav-2201 only"
_OWNER = r"(?P<owner>(?:AscendC|platform_ascendc)(?:::\w+)*)"
_MISSING_MEMBERS = [
    re.compile(pattern)
    for pattern in (
        rf"'(?P<name>\w+)' is not a member of '{_OWNER}",
        rf"'(?P<name>\w+)' in namespace '{_OWNER}' does not name a",
        rf"'{_OWNER}::(?P<name>\w+)' has not been declared",
        rf"'(?:class |struct |const )*{_OWNER}.*' has no member named '(?P<name>\w+)'",
        rf"no (?:member|type|template) named '(?P<name>\w+)' in (?:namespace )?'{_OWNER}",
    )
]
# Without its namespace, only the spelling tells one of the vendor's names from a typo in a local one.
_BUILT_IN = r"set_vector_mask|get_para_base|copy_ubuf_to_\w+|(?:GET|REGISTER)_TILING\w+|TILING_KEY_IS"
_VENDOR_NAME = rf"(?P<name>(?:acl|ACL_|asc_|ASCENDC_)\w+|__\w+__|[A-Z][a-z]\w*|{_BUILT_IN})"
_UNDECLARED = re.compile(
    rf"(?:undeclared identifier |unknown type name |no template named |no arguments to |^)'{_VENDOR_NAME}'"
    r"(?:$|; did you| was not declared| does not name a type| has not been declared| that depend on)"
)
_NO_OVERLOAD = re.compile(r"no matching (?:member )?function for call to '(?:[^(]*::)?(?P<name>\w+)")
_VENDOR_HEADER = r"(?P<name>(?:kernel_|(?:acl|impl|lib|tiling|utils|\w+_api)/)[\w/.]+)"
_MISSING_HEADER = re.compile(rf"'?{_VENDOR_HEADER}(?:: No such file|' file not found)")
_RULES = "unsupported|dtype|cast-mode|event|mode|chip|threads|vector-function"
_REFUSAL = re.compile(rf"\[(?P<rule>{_RULES})\] (?P<text>[^\"]*)")
# The headers declare all of these on dav-3510, so one is missing only on another chip.
_OF_THE_950 = re.compile(
    r"(?:^|named |identifier |name )'(?:AscendC::)?"
    r"(?P<name>Reg|MicroAPI|Simt|__sim[dt]_(?:vf|callee)__|__VEC_SCOPE__|asc_vf_call)'"
)
_MIXED_TYPES = re.compile(r"deduced conflicting types for parameter '(?:const )?T'")
# See round_mode.h: g++ leaves a Cast's mode to the assembler, which is told the line but not the file.
_ASSEMBLER_REFUSAL = re.compile(r"Error: call on line (?P<line>\d+): (?P<finding>\[cast-mode\] .*)")


def explain_unsupported(compiler_output: str, sources: Mapping[Path, bytes] | None = None) -> str:
    """One line for each name that the simulator lacks and each rule that it refuses, or "" if there is none.

    Show it with the compiler's own output, which it does not replace.
    """
    lines = compiler_output.replace("\u2018", "'").replace("\u2019", "'").splitlines()
    places: dict[str, str] = {}
    for place, finding in _findings(lines, sources or {}):
        places.setdefault(finding, place)
    explained = [f"{place}: {finding}" for finding, place in places.items()]
    for line, finding in dict.fromkeys(_ASSEMBLER_REFUSAL.findall(compiler_output)):
        explained.append(f"{_place_of_cast(int(line), sources or {})}: {finding}")
    return "\n".join(explained)


def _place_of_cast(line: int, sources: Mapping[Path, bytes]) -> str:
    """Every file in which a Cast, or a macro for one, may end on that line."""
    texts = {path: b"".join(text.split(b"\n")[line - 1 : line]) for path, text in sources.items()}
    for sign in (rb"Cast|CAST_|[Mm]ode", rb"\)"):
        if places := [f"{path}:{line}" for path, text in texts.items() if re.search(sign, text)]:
            return " or ".join(places)
    return f"line {line}"


def _findings(lines: list[str], sources: Mapping[Path, bytes]) -> Iterator[tuple[str, str]]:
    errors = [(number, match) for number, line in enumerate(lines) if (match := _ERROR.match(line))]
    ends = [number for number, _ in errors[1:]] + [len(lines)]
    for (number, error), end in zip(errors, ends, strict=False):
        notes = lines[number + 1 : end]
        if finding := _describe(error["message"], notes, sources):
            yield _place_in_source(error, lines[:number], notes), finding


@cache
def _own_headers() -> dict[Path, str]:
    """Those that every kernel sees come first."""
    paths = sorted(_INCLUDE.rglob("*.h"), key=lambda path: (path.parent.name != "ascendc", path))
    return {path: blank_comments_and_literals(path.read_text("utf-8")) for path in paths}


def _headers_with(name: str) -> list[Path]:
    return [path for path, text in _own_headers().items() if re.search(rf"\b{name}\b", text)]


def _missing_member(owner: str, name: str) -> str:
    headers = {path.name for path in _headers_with(name)} if owner == "AscendC" else set()
    if headers and headers <= set(_ONLY_ON_THE_950):
        return f"[chip] {name} needs dav-3510: pass --soc ascend950"
    if "high_level.h" in headers:
        return _ONLY_ON_THE_910B.format(name)
    if "kernel_prelude.h" in headers and name[0].isupper() and not name.startswith("DT_"):
        return f"[registry] AscendC::{name} is for the kernel of an operator folder"
    return f"[unsupported] the simulator has no {owner}::{name}"


def _missing_header(name: str) -> str:
    if any(path.is_relative_to(_REGISTRY) and path.match(name) for path in _own_headers()):
        return f"[registry] the simulator has {name} for operator folders only"
    return f"[unsupported] the simulator has no header {name}"


def _undeclared(name: str, sources: Mapping[Path, bytes]) -> str | None:
    declaration = rf"\b(?:class|struct|enum|using|namespace|define|void|auto|bool|float|\w+_t)\s+{name}\b"
    if any(re.search(declaration.encode(), text) for text in sources.values()):
        return None  # the source's own, out of its scope
    if headers := _headers_with(name):
        if headers[0].name == "high_level.h":
            return _ONLY_ON_THE_910B.format(name)
        where = headers[0].relative_to(_INCLUDE)
        return f"[scope] {name} is not in scope here. The simulator has that name in {where}"
    return f"[unsupported] the simulator has no {name}"


def _describe(message: str, notes: list[str], sources: Mapping[Path, bytes]) -> str | None:
    if refusal := _REFUSAL.search(message):
        return f"[{refusal['rule']}] {refusal['text']}"
    if newer := _OF_THE_950.search(message):
        return f"[chip] {newer['name']} needs dav-3510: pass --soc ascend950"
    for pattern in _MISSING_MEMBERS:
        if member := pattern.search(message):
            return _missing_member(member["owner"], member["name"])
    if header := _MISSING_HEADER.match(message):
        return _missing_header(header["name"])
    if undeclared := _UNDECLARED.search(message):
        return _undeclared(undeclared["name"], sources)
    overload = _NO_OVERLOAD.search(message)
    if overload and any(_OWN_HEADER in note and "candidate" in note for note in notes):
        if any(map(_MIXED_TYPES.search, notes)):
            return f"[dtype] the operands of {overload['name']} differ in type: cast a scalar, as in (half)1"
        return f"[unsupported] the simulator has no form of {overload['name']} with these arguments"
    return None


def _place_in_source(error: re.Match[str], before: list[str], after: list[str]) -> str:
    """For an error inside the simulator's headers, the call behind it. g++ names it first, and clang last."""
    callers = [match for line in after if "note: " in line and (match := _INSTANTIATED_AT.match(line))]
    expansions = [match for line in after if (match := _EXPANDED_AT.match(line))]
    callers = callers or [match for match in expansions if _OWN_HEADER not in match["file"]]
    if not callers:
        start = max(
            (i for i, line in enumerate(before) if "In instantiation of" in line), default=len(before)
        )
        callers = [match for line in before[start:] if (match := _INSTANTIATED_AT.match(line))]
    place = next((match for match in (error, *callers) if _OWN_HEADER not in match["file"]), error)
    return f"{place['file']}:{place['line']}"
