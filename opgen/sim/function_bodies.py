"""Puts into the 950's vector and SIMT functions the checks that only their text can give.

- A loop of a vector function says whether it has the form of a hardware loop.
- A `__simt_vf__` function says what its launch bound is.
- A division in SIMT code goes to the simulator, which flushes subnormals as the chip does.
- A `__ubuf__` array gets its memory from UB.

The macros are in opgen_sim/{reg/function,simt/threads,ascendc/ub_arrays}.h. Nothing changes its line.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from opgen.sim.launch_syntax import blank_comments_and_literals

_MARKER = re.compile(r"\b(?:__sim[dt]_(?:vf|callee)__|__VEC_SCOPE__)\b")
_DIRECTIVE = re.compile(r"^[ \t]*#(?:\\\r?\n|.)*", re.MULTILINE)
_LAUNCH_BOUND = re.compile(r"\b(?:__launch_bounds__|LAUNCH_BOUND)\s*\(")
_DEFAULT_LAUNCH_BOUND, _GREATEST_LAUNCH_BOUND = "1024", "2048"
_DIVISION = re.compile(r"/=?")
_UB_ARRAY = re.compile(
    r"(?<=[;{}])\s*(?P<start>)(?:(?P<extern>extern)\s+|static\s+)?__ubuf__\s+"
    r"(?P<type>[\w:<> ]+?)\s+(?P<name>\w+)\s*(?P<extents>(?:\[[^\];\n]*\])+)\s*;"
)
_COUNTER = re.compile(r"\s*[\w:]+\s+(\w+)\s*=\s*(?:0[uU]?|\(\w+\)\s*0|[\w<>]+\(0[uU]?\))\s*")
_JUMP = re.compile(r"\bif\b(?!\s*constexpr)|\?|\b(?:break|continue|goto|return)\b")
_HARDWARE_LOOPS = 4


@dataclass(frozen=True, order=True)
class _Edit:
    start: int
    end: int
    text: str


def rewrite_functions(text: str) -> str:
    """`text` with the checks added. What is malformed, or written by a macro, is left as it is."""
    if not _MARKER.search(text):
        return text
    code = blank_comments_and_literals(text)
    for directive in _DIRECTIVE.finditer(text):
        blank = re.sub(r"[^\n]", " ", directive[0])
        code = code[: directive.start()] + blank + code[directive.end() :]
    edits = set(_ub_arrays(code))
    for marker in _MARKER.finditer(code):
        if (body := _body_after(code, marker.end())) is not None:
            if marker[0] == "__simt_vf__":
                edits.add(_thread_entry(code, marker.start(), body.start))
            edits.update(_divisions(code, body) if "simt" in marker[0] else _loops(code, body))
    pieces, done = [], 0
    for edit in sorted(edits):
        if edit.start >= done:
            pieces += [text[done : edit.start], edit.text + "\n" * text.count("\n", edit.start, edit.end)]
            done = edit.end
    return "".join([*pieces, text[done:]])


def _outermost(code: str, start: int, wanted: str) -> int | None:
    """The first of the `wanted` characters from `start` on that is not within brackets."""
    depth = 0
    for position in range(start, len(code)):
        if depth == 0 and code[position] in wanted:
            return position
        depth += (code[position] in "([{") - (code[position] in ")]}")
        if depth < 0:
            break
    return None


def _body_after(code: str, start: int) -> range | None:
    """What stands between the next pair of braces, unless a semicolon comes first."""
    opening = _outermost(code, start, "{;")
    if opening is None or code[opening] == ";":
        return None
    closing = _outermost(code, opening + 1, "}")
    return None if closing is None else range(opening + 1, closing)


def _thread_entry(code: str, marker: int, body: int) -> _Edit:
    start = max(code.rfind(end, 0, marker) for end in ";{}") + 1
    heads = [code[start:body], *_earlier_declarations(code[:start], code[start:body])]
    bound = _DEFAULT_LAUNCH_BOUND
    for head in heads:
        if stated := _LAUNCH_BOUND.search(head):
            bound = " ".join(head[stated.end() : _outermost(head, stated.end(), ")")].split())
            if _template_parameters(head) != _template_parameters(heads[0]):
                bound = _GREATEST_LAUNCH_BOUND  # the names in it may mean nothing here
            break
    return _Edit(body, body, f" OPGEN_SIM_ENTER_THREAD(({bound}))")


def _template_parameters(head: str) -> list[str]:
    return re.findall(r"\w+", head[: head.rfind(">", 0, head.find("__simt_vf__")) + 1])


def _earlier_declarations(before: str, head: str) -> list[str]:
    name = re.search(r"\bvoid\s+(\w+)", head)
    statements = [re.split("[{}]", statement)[-1] for statement in before.split(";")[:-1]]
    return [
        text for text in statements if name and "__simt_vf__" in text and re.search(rf"\b{name[1]}\b", text)
    ]


def _divisions(code: str, body: range) -> Iterator[_Edit]:
    for division in _DIVISION.finditer(code, body.start, body.stop):
        yield _Edit(division.end(), division.end(), f" ::opgen_sim::kThen {division[0][-1]}")


def _ub_arrays(code: str) -> Iterator[_Edit]:
    for array in _UB_ARRAY.finditer(code):
        element, extents = array["type"], array["extents"]
        macro = "OPGEN_SIM_DYNAMIC_UB" if array["extern"] else "OPGEN_SIM_STATIC_UB"
        yield _Edit(array.start("start"), array.end(), f"{macro}({array['name']}, {element}{extents})")


def _loops(code: str, body: range) -> Iterator[_Edit]:
    if refused := re.compile(r"\b(?:while|do|switch)\b").search(code, body.start, body.stop):
        statement = code.rfind("{", 0, refused.start()) + 1
        yield _Edit(statement, statement, f" OPGEN_SIM_REFUSE_STATEMENT({refused[0]})")
    open_until: list[int] = []
    for loop in re.compile(r"\bfor\s*\(").finditer(code, body.start, body.stop):
        closing = _outermost(code, loop.end(), ")")
        parts = code[loop.end() : closing].split(";")
        if closing is None or len(parts) != 3 or not parts[1].strip():
            continue
        inside = _body_after(code, closing + 1)
        if inside is None:
            inside = range(closing, _outermost(code, closing + 1, ";") or closing)
        open_until = [*(end for end in open_until if end > loop.start()), inside.stop]
        check = _loop_check(parts[0], parts[2], code[inside.start : inside.stop], len(open_until))
        condition = loop.end() + len(parts[0]) + 1
        yield _Edit(condition, condition, f" {check},")


def _loop_check(start: str, step: str, inside: str, depth: int) -> str:
    counter = _COUNTER.fullmatch(start)
    if counter is None:
        flaw = "it does not declare one counter that starts at 0"
    elif "".join(step.split()) not in (f"++{counter[1]}", f"{counter[1]}++", f"{counter[1]}+=1"):
        flaw = "its step is not 1"
    elif _JUMP.search(inside):
        flaw = "it has a branch inside"
    elif depth > _HARDWARE_LOOPS:
        flaw = f"it lies inside {_HARDWARE_LOOPS} others"
    else:
        return f"OPGEN_SIM_COUNTED_LOOP({counter[1]})"
    return f'OPGEN_SIM_SOFTWARE_LOOP("{flaw}")'
