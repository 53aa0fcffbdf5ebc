"""Turns `kernel<<<blocks, ub, stream>>>(args)` into C++.

The launch becomes `OPGEN_SIM_LAUNCH(kind, kernel)(blocks, ub, stream)(args)`, a macro from
opgen_sim/launch.h. Nothing changes its line.
"""

import re

_NOT_CODE = re.compile(
    r"""
      //(?:\\\r?\n|[^\n])*
    | /\*.*?\*/
    | (?<!\w)(?:u8|[uUL])?R"(?P<fence>[^\s()\\]{0,16})\(.*?\)(?P=fence)"
    | "(?:\\.|[^"\\\n])*"
    | (?<!\w)(?P<number>\d(?:\w|\.|'\w)*)  # so that the quote in 1'000 opens no literal
    | '(?:\\.|[^'\\\n])*'
    | \\(?=\r?\n)
    """,
    re.VERBOSE | re.DOTALL,
)
_OPENERS = {")": "(", "]": "[", "}": "{"}
_KEYWORDS_BEFORE_A_CALL = {"return", "else", "do"}


def rewrite_launches(text: str) -> str:
    """`text` with each launch rewritten. One that is malformed is left for the compiler to report."""
    if "<<<" not in text:
        return text
    code = blank_comments_and_literals(text)
    pieces: list[str] = []
    done = 0
    for match in re.finditer("<<<", code):
        opening = match.start()
        start = _callee_start(code, opening)
        closing = _configuration_end(code, opening + 3)
        if start is None or closing is None or start < done:
            continue
        kind = _kernel_kind(code, code[start:opening])
        callee, configuration = text[start:opening], text[opening + 3 : closing]
        pieces += [text[done:start], f"OPGEN_SIM_LAUNCH({kind}, {callee})({configuration})"]
        done = closing + 3
    return "".join([*pieces, text[done:]])


def blank_comments_and_literals(text: str) -> str:
    return _NOT_CODE.sub(lambda m: m[0] if m["number"] else re.sub(r"[^\n]", " ", m[0]), text)


def _skip_space(code: str, end: int) -> int:
    while end > 0 and code[end - 1].isspace():
        end -= 1
    return end


def _word_start(code: str, end: int) -> int:
    while end > 0 and (code[end - 1].isalnum() or code[end - 1] == "_"):
        end -= 1
    return end


def _group_start(code: str, end: int) -> int | None:
    """Where the brackets or template arguments that close at `end - 1` open."""
    closer = code[end - 1]
    position = end - 1
    while position > 0:
        char = code[position - 1]
        if char == _OPENERS.get(closer, "<"):
            return position - 1
        if char in _OPENERS or (char == ">" and closer == ">"):
            inner = _group_start(code, position)
            if inner is None:
                return None
            position = inner
        elif char == ";":
            return None
        else:
            position -= 1
    return None


def _callee_start(code: str, end: int) -> int | None:
    """Where the expression that names the kernel begins: `ns::kernel<T>`, `table[i]`, `(*pointer)`."""
    start = None
    while True:
        end = _skip_space(code, end)
        while end > 0 and code[end - 1] in ">])":
            group = _group_start(code, end)
            if group is None:
                return start
            if code[group] == "(":
                is_macro_call = _word_start(code, group) < group and start is None
                return _word_start(code, group) if is_macro_call else start or group
            end = _skip_space(code, group)
        word = _word_start(code, end)
        if word == end or code[word:end] in _KEYWORDS_BEFORE_A_CALL:
            return start
        if code[word:end] == "operator":
            return None
        start, end = word, _skip_space(code, word)
        joiner = next((j for j in ("::", "##", "->", ".") if code.endswith(j, 0, end)), None)
        if joiner is None:
            return start
        start = end = end - len(joiner)


def _configuration_end(code: str, start: int) -> int | None:
    depth = 0
    for position in range(start, len(code)):
        char = code[position]
        depth += (char in "([{") - (char in ")]}")
        if depth < 0 or (depth == 0 and char == ";"):
            return None
        if depth == 0 and code.startswith(">>>", position) and not code.startswith(">>>>", position):
            return position
    return None


def _kernel_kind(code: str, callee: str) -> str:
    """The KernelKind that this file declares the kernel with, which no C++ expression can find out."""
    name = re.search(r"(\w+)\s*(<|$)", callee)
    if name is None:
        return "kUnknown"
    declaration = re.search(rf"\bvoid\s+{name[1]}\s*\(", code)
    before = code[: declaration.start()] if declaration else ""
    qualifiers = before[max(before.rfind(end) for end in ";{}") + 1 :]
    if mix := re.search(r"__mix__\s*\(\s*(\d+)\s*,", qualifiers):
        return "kMixVector" if mix[1] == "0" else "kWithCube"
    if "__cube__" in qualifiers:
        return "kWithCube"
    return "kVector" if "__vector__" in qualifiers else "kUnknown"
