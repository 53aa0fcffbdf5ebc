"""An nn.Module as a function, whose arguments stand in for its parameters, buffers and plain attributes."""

import inspect
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from types import MethodType
from typing import Any

import torch

from opgen.spec.names import fault_in_name
from opgen.spec.schema import Argument

# Every module's own. The caller chooses a mode, and an operator's in-place form is a variant.
_FIXED = {"training": False, "inplace": False}
_OF_EVERY_MODULE = frozenset(vars(torch.nn.Module()))
_TABLES = ("_parameters", "_buffers", "_modules")
_NAMESPACES = ("torch", "F", "nn", "math")  # which an argument would hide from a formula
_MAY_BE_NONE = ("eps", "dim", "axis")


@dataclass(frozen=True, eq=False)
class Member:
    value: Any
    places: list[tuple[Any, str]]  # each a module and a name in it; a tied weight has several

    @property
    def is_tensor(self) -> bool:
        return isinstance(self.value, torch.Tensor)


def _is_plain(name: str, value: object) -> bool:
    if isinstance(value, tuple | list):
        return bool(value) and all(type(item) is int for item in value)
    return type(value) in (bool, int, float, str) or (value is None and name in _MAY_BE_NONE)


def _held(module: Any) -> Iterator[tuple[str, Any]]:
    for name, value in {**module._parameters, **module._buffers, **vars(module)}.items():
        if name not in (*_OF_EVERY_MODULE, *_FIXED) and (torch.is_tensor(value) or _is_plain(name, value)):
            yield name, value


def members_of(module: Any) -> dict[str, Member]:
    """By the name of the argument that would stand for each: norm.weight is norm_weight."""
    found, tensors = dict[str, Member](), dict[int, Member]()
    taken = {*_NAMESPACES, *inspect.signature(module.forward).parameters}
    for path, owner in module.named_modules():
        for own_name, value in _held(owner):
            if id(value) in tensors:
                tensors[id(value)].places.append((owner, own_name))
                continue
            name = "_".join(part.strip("_") for part in (*path.split("."), own_name) if part)
            name = f"layer_{name}" if name[:1].isdigit() else name
            if name in taken or fault_in_name(name):
                name = f"own_{name}"
            while name in found:
                name += "_"
            found[name] = Member(value, [(owner, own_name)])
            if found[name].is_tensor:
                tensors[id(value)] = found[name]
    return found


def _copy_with(module: Any, values: Mapping[Member, object], is_training: bool) -> Any:
    """It shares all else with the original, which stays as it is."""
    copies = {id(each): object.__new__(type(each)) for each in module.modules()}

    def moved(value: Any) -> Any:
        if isinstance(value, MethodType) and id(value.__self__) in copies:
            return MethodType(value.__func__, copies[id(value.__self__)])
        return copies.get(id(value), value)

    for original in module.modules():
        state = vars(copies[id(original)])
        state |= {name: _FIXED.get(name, moved(value)) for name, value in vars(original).items()}
        state |= {table: {name: moved(value) for name, value in state[table].items()} for table in _TABLES}
        state |= {"training": is_training, "_compiled_call_impl": None}
    for member, value in values.items():
        for owner, name in member.places:
            state = vars(copies[id(owner)])
            next((state[table] for table in _TABLES if name in state[table]), state)[name] = value
    return copies[id(module)]


class ModuleFunction:
    """Takes a schema's arguments. Those that name no member go to `forward`, in their order."""

    def __init__(self, module: Any, arguments: Sequence[Argument], is_training: bool = False) -> None:
        self.module, self.arguments, self.is_training = module, arguments, is_training
        self.members = members_of(module)
        self.forward = module.forward

    def __call__(self, *values: Any, **named: Any) -> Any:
        given = dict(zip((argument.name for argument in self.arguments), values, strict=False))
        own = {self.members[name]: value for name, value in (given | named).items() if name in self.members}
        return _copy_with(self.module, own, self.is_training)(
            *(value for name, value in given.items() if name not in self.members),
            **{name: value for name, value in named.items() if name not in self.members},
        )
