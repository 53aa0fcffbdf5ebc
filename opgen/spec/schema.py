"""PyTorch schemas: the part of the language that generated operators can have."""

import math
import re
from dataclasses import dataclass, field
from enum import Enum
from itertools import count
from string import ascii_lowercase
from typing import Any, NoReturn

from opgen.errors import did_you_mean
from opgen.spec.names import fault_in_name, fault_in_op_name
from opgen.spec.source import Problem, SpecError, Text

MAX_ARGUMENTS = 64
MAX_RETURNS = 16


class ArgumentType(Enum):
    TENSOR = "Tensor"
    TENSOR_LIST = "Tensor[]"
    SCALAR = "Scalar"
    FLOAT = "float"
    INT = "int"
    SYMINT = "SymInt"
    BOOL = "bool"
    STR = "str"
    DTYPE = "ScalarType"
    DEVICE = "Device"


@dataclass(frozen=True)
class Default:
    value: bool | int | float | str | tuple[int, ...] | None

    def __str__(self) -> str:
        if isinstance(self.value, tuple):
            return str(list(self.value))
        return f'"{self.value}"' if isinstance(self.value, str) else repr(self.value)


@dataclass(frozen=True)
class Argument:
    name: str
    type: ArgumentType
    optional: bool = False
    default: Default | None = None
    keyword_only: bool = False
    alias: str = ""  # the a of Tensor(a!), for an argument that the op writes
    brackets: str = ""  # of a list of numbers: [], or [1] for one that a single number can stand for

    @property
    def is_list(self) -> bool:
        return bool(self.brackets)

    @property
    def is_tensor(self) -> bool:
        return self.type is ArgumentType.TENSOR

    @property
    def is_tensor_list(self) -> bool:
        return self.type is ArgumentType.TENSOR_LIST

    def __str__(self) -> str:
        written = f"({self.alias}!)" if self.alias else ""
        if self.is_tensor_list:
            return f"Tensor{written}[] {self.name}"
        default = f"={self.default}" if self.default else ""
        return f"{self.type.value}{written}{self.brackets}{'?' * self.optional} {self.name}{default}"


@dataclass(frozen=True)
class Return:
    name: str = ""
    alias: str = ""
    is_list: bool = False

    def __str__(self) -> str:
        return f"Tensor{f'({self.alias}!)' if self.alias else ''}{'[]' * self.is_list} {self.name}".rstrip()


@dataclass(frozen=True)
class Schema:
    name: str
    arguments: tuple[Argument, ...]
    returns: tuple[Return, ...]
    text: Text = field(compare=False)

    @property
    def has_tensor_lists(self) -> bool:
        return any(a.is_tensor_list for a in self.arguments) or any(r.is_list for r in self.returns)

    @property
    def parameter_list(self) -> str:
        parts = [str(argument) for argument in self.arguments if not argument.keyword_only]
        if keywords := [str(argument) for argument in self.arguments if argument.keyword_only]:
            parts += ["*", *keywords]
        return ", ".join(parts)

    def __str__(self) -> str:
        returns = ", ".join(map(str, self.returns))
        return (
            f"{self.name}({self.parameter_list}) -> {returns if len(self.returns) == 1 else f'({returns})'}"
        )


_TOKEN = re.compile(
    r"""#.*|->|::|"[^"]*"|'[^']*'|(?:[-+] *)?(?:\d++\.?\d*+|\.\d++)(?:[eE][-+]?\d+)?(?!\w)|\w+|\S"""
)
_TYPES = {kind.value: kind for kind in ArgumentType if not kind.value.endswith("[]")}
# PyTorch reads these as the same types.
_SYNONYMS = {"number": "Scalar", "DeviceIndex": "int", "SymBool": "bool"}
_OTHER_SPELLINGS = {
    **dict.fromkeys(["int64", "int64_t"], "int"),
    "double": "float",
    "string": "str",
    "torch": "Tensor",
    "dtype": "ScalarType",
}
_CONSTANTS = {"None": None, "True": True, "False": False, "true": True, "false": False, "Mean": 1}
# A default becomes the first of its argument's types, if that keeps its value. A Scalar's stays as it is.
_DEFAULT_TYPES: dict[ArgumentType, tuple[type[Any], ...]] = {
    ArgumentType.TENSOR: (),
    ArgumentType.SCALAR: (bool, int, float),
    ArgumentType.FLOAT: (float, int, bool),
    ArgumentType.INT: (int, float, bool),
    ArgumentType.SYMINT: (int, float, bool),
    ArgumentType.BOOL: (bool, int),
    ArgumentType.STR: (str,),
}
_INT64 = range(-(2**63), 2**63)
_EXAMPLE = "a schema reads 'name(Tensor x, float alpha=1.0) -> Tensor'"


class _Parser:
    def __init__(self, text: Text) -> None:
        self.text = text
        self.tokens = [token for token in _TOKEN.finditer(text.value) if not token[0].startswith("#")]
        self.at = 0

    def peek(self) -> str:
        return self.tokens[self.at].group() if self.at < len(self.tokens) else ""

    def take(self) -> str:
        token = self.peek()
        self.at += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.at += found
        return found

    def fail(self, message: str, hint: str = _EXAMPLE, back: int = 0) -> NoReturn:
        at, length = self.at - back, len(self.text.value)
        start, end = self.tokens[at].span() if at < len(self.tokens) else (length, length)
        raise SpecError(Problem(self.text.part(start, end), message, hint))

    def expect(self, token: str) -> None:
        if not self.accept(token):
            found = f"'{self.peek()}'" if self.peek() else "the end of the schema"
            self.fail(f"expected '{token}', found {found}")

    def name(self, what: str, taken: list[str]) -> str:
        name = self.peek()
        if not name[:1].isalnum() and name[:1] != "_":
            self.fail(f"expected the name of {what}")
        if fault := fault_in_op_name(name) if what == "an operator" else fault_in_name(name):
            self.fail(f"'{name}' cannot name {what}: {fault}", "choose another name")
        if name in taken:
            self.fail(f"'{name}' is used twice", "give each its own name")
        return self.take()

    def schema(self) -> Schema:
        name = self.name("an operator", [])
        if self.peek() == "::":
            self.fail("a schema has no namespace", "opgen.yaml names the package", back=1)
        if self.peek() == ".":
            self.fail("a schema has no overload name", "use 'variants', or another operator name")
        arguments = self.arguments()
        self.expect("->")
        returns = self.returns(arguments)
        if self.peek():
            self.fail(f"unexpected '{self.peek()}' after the schema", "several results go in parentheses")
        return Schema(name, arguments, returns, self.text)

    def arguments(self) -> tuple[Argument, ...]:
        self.expect("(")
        arguments: list[Argument] = []
        keyword_only = False
        while not self.accept(")"):
            if len(arguments) == MAX_ARGUMENTS:
                self.fail(f"more than the limit of {MAX_ARGUMENTS} arguments", "split the operator")
            if not keyword_only and self.accept("*"):
                keyword_only = True
            else:
                arguments.append(self.argument(arguments, keyword_only))
            if self.peek() != ")":
                self.expect("," if self.peek() not in ("->", "") else ")")
        return tuple(arguments)

    def argument(self, earlier: list[Argument], keyword_only: bool) -> Argument:
        word = _SYNONYMS.get(self.peek(), self.peek())
        if word not in _TYPES:
            hint = did_you_mean(_OTHER_SPELLINGS.get(word, word), _TYPES)
            self.fail(
                f"unsupported argument type '{word}'", hint or f"write one of {', '.join(_TYPES)} first"
            )
        self.take()
        kind, alias = _TYPES[word], ""
        if kind is ArgumentType.TENSOR:
            alias = self.unused_alias(earlier) if self.accept("!") else self.alias()
        if alias and any(alias == argument.alias for argument in earlier):
            self.fail(f"two arguments are marked ({alias}!)", "give each its own letter", back=3)
        if kind is ArgumentType.TENSOR and self.tensor_list():
            kind = ArgumentType.TENSOR_LIST
        brackets = self.brackets(kind)
        optional = self.accept("?")
        if optional and (kind is ArgumentType.TENSOR_LIST or (word == "Tensor" and self.peek() == "[")):
            self.fail("neither a list of tensors nor its items can be optional", "remove the '?'", back=1)
        if optional and alias:
            self.fail("an argument that is written cannot be optional", "remove the '?'", back=1)
        name = self.name("an argument", [argument.name for argument in earlier])
        default = None
        if self.accept("="):
            if kind is ArgumentType.TENSOR_LIST:
                self.fail("a list of tensors has no default", "remove it")
            is_list = brackets and self.peek() != "None"
            if is_list and kind is ArgumentType.FLOAT:
                self.fail("the only default for a list of floats is None", "write float[]? name=None")
            default = self.list_default(brackets) if is_list else self.default(kind, optional)
        if not default and not keyword_only and earlier and earlier[-1].default:
            self.fail(f"'{name}' has no default, but follows one", "move it up, or put '*' before it", back=1)
        return Argument(name, kind, optional, default, keyword_only, alias, brackets)

    def tensor_list(self) -> bool:
        if is_list := self.accept("["):
            self.expect("]")
        return is_list

    def brackets(self, kind: ArgumentType) -> str:
        if not self.accept("["):
            return ""
        if kind not in (ArgumentType.INT, ArgumentType.SYMINT, ArgumentType.FLOAT):
            self.fail(
                "only integers, floats and tensors come in lists",
                "pass each item as an argument of its own",
                back=1,
            )
        length = self.take() if re.fullmatch("[1-9][0-9]?", self.peek()) else ""
        self.expect("]")
        return f"[{length}]"

    def integer(self) -> int | None:
        """The next token's value, if it is one."""
        if not re.fullmatch(r"[-+]?[0-9]+", token := self.peek().replace(" ", "")):
            return None
        if len(token) > 64 or int(token) not in _INT64:
            self.fail("this default is out of range", "use a number that an int64 holds")
        return int(token)

    def list_default(self, brackets: str) -> Default:
        def item() -> int:
            if (number := self.integer()) is None:
                self.fail("a list holds whole numbers", "such as [] or [0, -1]")
            self.take()
            return number

        if brackets != "[]" and self.peek() != "[":
            return Default((item(),) * int(brackets[1:-1]))
        self.expect("[")
        items = []
        while not self.accept("]"):
            items.append(item())
            if self.peek() != "]":
                self.expect(",")
        return Default(tuple(items))

    def alias(self) -> str:
        if not self.accept("("):
            return ""
        letter = self.name("an alias set", [])
        if not self.accept("!"):
            self.fail("an operator cannot return a view", f"write Tensor({letter}!) if it writes the tensor")
        if self.accept("->") and not self.accept(letter):
            self.fail("a tensor that is written keeps its memory", f"write Tensor({letter}!)")
        self.expect(")")
        return letter

    def unused_alias(self, earlier: list[Argument]) -> str:
        """For `Tensor!`, which is in a set of its own."""
        taken = {*re.findall(r"\(\s*(\w+)", self.text.value), *(argument.alias for argument in earlier)}
        names = (f"{letter}{number or ''}" for number in count() for letter in ascii_lowercase)
        return next(name for name in names if name not in taken)

    def default(self, kind: ArgumentType, optional: bool) -> Default:
        token = self.peek()
        value: bool | int | float | str | None
        if kind in (ArgumentType.DTYPE, ArgumentType.DEVICE) and token != "None":
            hint = f"write '{kind.value}? name=None'"
            if kind is ArgumentType.DTYPE:
                hint += ", and in the formula 'torch.float32 if name is None else name'"
            self.fail(f"the only default for a {kind.value} is None", hint)
        if token in _CONSTANTS:
            value = _CONSTANTS[token]
        elif len(token) > 1 and token[0] in "\"'":
            value = token[1:-1]
            if not re.fullmatch(r"[ !#-&(-\[\]-~]*", value):
                self.fail("a default holds only printable ASCII, without quotes or backslashes", "shorten it")
        elif kind is not ArgumentType.FLOAT and self.integer() is not None:
            value = self.integer()
        elif re.fullmatch(r"[-+]? *[0-9.]+([eE][-+]?[0-9]+)?", token) and token != ".":
            value = float(token.replace(" ", ""))
            if math.isinf(value) or 0 < abs(value) < 1e-300:
                self.fail("this default is out of range", "use a number that a double holds")
        else:
            hint = did_you_mean(token, _CONSTANTS) or "use a number, a quoted string, True, False or None"
            self.fail(f"'{token}' is not a default value", hint)
        if value is None and not optional:
            self.fail("only an optional argument defaults to None", f"write its type as '{kind.value}?'")
        if value is not None:
            types = _DEFAULT_TYPES[kind]
            own = types[0](value) if type(value) in types and kind is not ArgumentType.SCALAR else value
            if type(value) not in types or own != value or (type(own) is int and own not in _INT64):
                self.fail(f"{token} is no default for a {kind.value}", "change the default or the type")
            value = own
        self.take()
        return Default(value)

    def returns(self, arguments: tuple[Argument, ...]) -> tuple[Return, ...]:
        if self.accept("None"):
            return ()
        if not self.accept("("):
            return (self.result([], arguments),)
        returns: list[Return] = []
        while not self.accept(")"):
            if len(returns) == MAX_RETURNS:
                self.fail(f"more than the limit of {MAX_RETURNS} results", "split the operator")
            returns.append(self.result(returns, arguments))
            if self.peek() != ")":
                self.expect("," if self.peek() else ")")
        return tuple(returns)

    def result(self, earlier: list[Return], arguments: tuple[Argument, ...]) -> Return:
        if not self.accept("Tensor") or self.peek() == "?":
            self.fail("an operator returns tensors", "write Tensor, Tensor[], (Tensor, Tensor) or ()")
        if self.peek() == "!":
            self.fail("'!' does not say which argument is returned", "mark both as Tensor(a!)")
        alias = self.alias()
        if alias and all(alias != argument.alias for argument in arguments):
            self.fail(f"no argument is marked ({alias}!)", "mark the argument that is returned", back=3)
        is_list = self.tensor_list()
        named = self.peek() not in (",", ")", "")
        name = self.name("a result", [result.name for result in earlier]) if named else ""
        return Return(name, alias, is_list)


def parse_schema(text: Text) -> Schema:
    return _Parser(text).schema()
