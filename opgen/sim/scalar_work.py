"""Makes device functions tell the timing model of the arithmetic and branches between their calls.

Each straight run of statements gets an OPGEN_SIM_WORK of opgen_sim/calls/work.h, with what its text holds.
The text is counted, and not the host's machine code, so every compiler gives the same time. Nothing changes
its line.

The text counts as this many operators:

- Arithmetic, logic, a shift, `[]`: 1, or none between two constants: literals, `sizeof`, `kName` and `NAME`.
- `if`, `?`, a short-circuit operator, a trip of a loop: 2, with the comparison.
- `/`, `%`: 1 by a constant, or by a parameter that is a power of two. Otherwise a division too.
- Assignments, casts, calls of the kernel's own functions, `constexpr`: None.

A file whose brackets pair up only after preprocessing gets no counts.
"""

import re
from dataclasses import dataclass, field

from opgen.sim.launch_syntax import blank_comments_and_literals

_MARKER = re.compile(r"\b(?:__aicore__|__global__|__sim[dt]_(?:vf|callee)__)\b")
_TOKEN = re.compile(
    r"^[ \t]*#(?:\\\r?\n|.)*|\d(?:[eEpP][-+]|[\w.'])*|\w+"
    r"|::|->|\+\+|--|&&|\|\||(?:<<|>>|[-+*/%&|^=!<>])=?|\S",
    re.MULTILINE,
)
_CONDITIONAL = re.compile(r"\s*#\s*(if|el|endif)")
_MACRO = re.compile(r"[A-Z_][A-Z\d_]+|_Pragma")
_CONSTANT = re.compile(r"\d.*|k[A-Z]\w*|[A-Z][A-Z\d_]+|sizeof")
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_COMPILE_TIME = frozenset({"constexpr", "static", "static_assert", "using", "typedef"})
_ARITHMETIC = frozenset(
    {"+", "-", "|", "^", "<<", "~", "++", "--", "[", "+=", "-=", "*=", "&=", "|=", "^=", "<<=", ">>="}
)
_DIVISIONS = frozenset({"/", "%", "/=", "%="})
_ALSO_IN_TYPES = frozenset({"*", "&", "&&", ">>"})
_BRANCH = 2  # a comparison and a jump

# Host code may read a header of device functions without the simulator's.
PREAMBLE = "#ifndef OPGEN_SIM_WORK\n#define OPGEN_SIM_WORK(...) void()\n#endif\n"


@dataclass
class _Run:
    """Statements that run together."""

    after: int  # the token that its count follows
    is_braced: bool = True
    operators: int = 0
    divisions: int = 0
    loops: int = 0
    divisors: list[str] = field(default_factory=list)  # parameters, which inlining may make constants

    def text(self) -> str:
        if not (self.operators or self.divisions or self.loops):
            return ""
        divisions = "".join([str(self.divisions), *(f" + OPGEN_SIM_DIVIDES({n})" for n in self.divisors)])
        count = f"OPGEN_SIM_WORK({self.operators}, {divisions}, {self.loops})"
        return f" {count};" if self.is_braced else f" if ({count}, false) {{}} else "


def count_work(text: str) -> str:
    """`text` with the counts added. It is left as it is if its brackets pair up only after preprocessing."""
    if not _MARKER.search(text):
        return text
    source = _Source(blank_comments_and_literals(text))
    if not source.pair_brackets():
        return text
    pieces, done = [], 0
    for run in sorted(source.runs(), key=lambda run: run.after):
        end = source.tokens[run.after].end()
        pieces += [text[done:end], run.text()]
        done = end
    return "".join([*pieces, text[done:]])


class _Source:
    def __init__(self, code: str) -> None:
        self.code = code
        self.tokens: list[re.Match[str]] = []
        self.directives: list[tuple[int, str]] = []  # with the number of the next token
        for token in _TOKEN.finditer(code):
            if token[0].lstrip().startswith("#"):
                self.directives.append((len(self.tokens), token[0]))
            else:
                self.tokens.append(token)
        self.words = [*(token[0] for token in self.tokens), "", ""]
        self.after_directive = {number for number, _ in self.directives}
        self.partner: dict[int, int] = {}
        self.parameters: set[str] = set()
        self.found: list[_Run] = []

    def pair_brackets(self) -> bool:
        opened: list[int] = []
        depths = []
        for number, word in enumerate(self.words):
            depths.append(len(opened))
            if word in _CLOSERS:
                opened.append(number)
            elif word in _CLOSERS.values():
                if not opened or _CLOSERS[self.words[opened[-1]]] != word:
                    return False
                self.partner[number], self.partner[opened[-1]] = opened[-1], number
                opened.pop()
        sections: list[int] = []
        for number, directive in self.directives:
            kind = match[1] if (match := _CONDITIONAL.match(directive)) else ""
            if kind == "if":
                sections.append(depths[number])
            elif kind == "el" and sections[-1:] != [depths[number]]:
                return False
            elif kind == "endif":
                del sections[-1:]
        return not opened

    def runs(self) -> list[_Run]:
        done = 0
        for number, word in enumerate(self.words):
            if number >= done and _MARKER.fullmatch(word) and (body := self._body_after(number)):
                self.parameters = {
                    self.words[at] for at in range(number, body) if self.words[at + 1] in (",", ")")
                }
                done = self._block(body)
        return self.found

    def _skip(self, at: int) -> int:
        """The next token that is not within brackets which open here."""
        return (self.partner[at] if self.words[at] in _CLOSERS else at) + 1

    def _body_after(self, at: int) -> int | None:
        has_parameters = initialises = False
        while (word := self.words[at]) not in ("", ";", ")", "]", "}"):
            if word == "{" and (not initialises or self.words[at - 1] in (")", "}")):
                return at if has_parameters else None
            has_parameters |= word == "("
            initialises |= word == ":"
            at = self._skip(at)
        return None

    def _start(self, after: int, is_braced: bool = True) -> _Run:
        self.found.append(_Run(after, is_braced))
        return self.found[-1]

    def _block(self, opening: int, operators: int = 0, header: range = range(0)) -> int:
        """Like all that read statements, this returns the token after them."""
        run = self._start(opening)
        run.operators += operators
        self._count(header, run)
        at, end = opening + 1, self.partner[opening]
        while at < end:
            if self.words[at] in ("case", "default"):
                while at < end and self.words[at] != ":":
                    at = self._skip(at)
                run, at = self._start(at), at + 1
                continue
            branches = self.words[at] in ("if", "for", "while", "do", "switch")
            at = self._statement(at, run)
            continues = self.words[at] in ("else", "while", "catch") or _MACRO.fullmatch(self.words[at])
            if branches and not continues and at not in self.after_directive:
                run = self._start(at - 1)
        return end + 1

    def _branch(self, at: int, operators: int = 0, header: range = range(0)) -> int:
        if self.words[at] == "{":
            return self._block(at, operators, header)
        run = self._start(at - 1, is_braced=False)
        run.operators += operators
        self._count(header, run)
        return self._statement(at, run)

    def _statement(self, at: int, run: _Run) -> int:
        word, following = self.words[at : at + 2]
        if word == "{":
            return self._block(at)
        if word == "if":
            return self._conditional(at + 1, run)
        if word in ("for", "while", "switch") and following == "(":
            header = range(at + 2, self.partner[at + 1])
            run.operators += _BRANCH
            if word == "switch":
                self._count(header, run)
                return self._branch(header.stop + 1)
            run.loops += 1
            again = next((number for number in header if self.words[number] == ";"), header.start)
            self._count(range(header.start, again), run)
            return self._branch(header.stop + 1, _BRANCH, range(again, header.stop))
        if word == "do":
            run.loops += 1
            return self._simple(self._branch(at + 1, _BRANCH), run)
        if _MACRO.fullmatch(word):
            end = self._skip(at + 1) if following == "(" else at + 1
            if self.words[end] in ("if", "for", "while", "do", "switch") or word == "__VEC_SCOPE__":
                return self._statement(end, run)
        return self._simple(at, run)

    def _conditional(self, at: int, run: _Run) -> int:
        if self.words[at] == "(":
            run.operators += _BRANCH
            self._count(range(at, self.partner[at]), run)
        at += self.words[at] == "constexpr"
        if self.words[at + 1] == "(" and _MACRO.fullmatch(self.words[at]):
            at += 1
        at = self._branch(self._skip(at))
        return self._branch(at + 1) if self.words[at] == "else" else at

    def _simple(self, start: int, run: _Run) -> int:
        end = start
        while self.words[end] not in (";", "}", ""):
            end = self._skip(end)
        if not _COMPILE_TIME.intersection(self.words[start : start + 2]):
            self._count(range(start, end), run)
        return end + (self.words[end] != "}")

    def _count(self, numbers: range, run: _Run) -> None:
        at = numbers.start
        while at < numbers.stop:
            word = self.words[at]
            if word == "[" and (body := self._lambda_body(at)):
                outer, self.parameters = self.parameters, set()
                at, self.parameters = self._block(body), outer
                continue
            if word in ("?", "||") or (word == "&&" and self._is_binary(at)):
                run.operators += _BRANCH
            elif word in _DIVISIONS and self.words[at - 1] != "kThen":
                self._count_division(at, run)
            elif word in _ARITHMETIC or (word in _ALSO_IN_TYPES and self._is_binary(at)):
                run.operators += not self._is_folded(at)
            at += 1

    def _count_division(self, at: int, run: _Run) -> None:
        if self._is_folded(at):
            return
        # In SIMT code, function_bodies.py has put `::opgen_sim::kThen /` before the divisor.
        at += 6 if self.words[at + 1 : at + 5] == ["::", "opgen_sim", "::", "kThen"] else 1
        divisor, following = self.words[at : at + 2]
        run.operators += 1
        if self._is_constant(at):
            return
        if divisor in self.parameters and divisor.isidentifier() and following in (";", ")", ",", "*", "+"):
            run.divisors.append(divisor)
        else:
            run.divisions += 1

    def _lambda_body(self, at: int) -> int | None:
        if self.words[at - 1] not in ("=", "(", ",", "return"):
            return None
        at = self._skip(at)
        at = self._skip(at) if self.words[at] == "(" else at
        return at if self.words[at] == "{" else None

    def _is_binary(self, at: int) -> bool:
        """Tells `a * b` from `T* b` by its spaces, and from `*b` and `T<U<V>>(b)` by its neighbours."""
        before, after = self.words[at - 1], self.words[at + 1]
        token = self.tokens[at]
        spaces = self.code[token.start() - 1].isspace(), self.code[token.end()].isspace()
        if token[0] == ">>":
            return spaces[0] or after[0].isdigit()
        are_operands = (before[-1].isalnum() or before[-1] in "_)]") and (
            after[0].isalnum() or after[0] in "_("
        )
        return are_operands and spaces[0] == spaces[1]

    def _is_constant(self, at: int) -> bool:
        """By its name, as far as that tells."""
        while self.words[at + 1] == "::":
            at += 2
        if self.words[at] == "(":
            inside = (word for word in self.words[at + 1 : self.partner[at]] if word[-1].isalnum())
            return all(_CONSTANT.fullmatch(word) or word == "T" for word in inside)
        return _CONSTANT.fullmatch(self.words[at]) is not None

    def _is_folded(self, at: int) -> bool:
        before = at - 1
        if self.words[before] == ")" and self.words[self.partner[before] - 1] == "sizeof":
            before = self.partner[before] - 1
        is_sign = self.words[before] in ("(", ",", "=", "{", "<", "return")
        return (is_sign or _CONSTANT.fullmatch(self.words[before]) is not None) and self._is_constant(at + 1)
