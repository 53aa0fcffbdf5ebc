"""What to tell of a name that a formula cannot use: why, and the nearest form that works."""

import math
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from opgen.errors import FormulaFault, did_you_mean
from opgen.frontend.library import public_names
from opgen.frontend.overloads import PREFIXES, overloads

_LISTED = "'opgen list --functions' has those that are"

# PyTorch functions that no tiling policy can schedule, each with the reason and the nearest form that works.
_REFUSALS = {
    "conv3d conv_transpose1d conv_transpose2d conv_transpose3d": (
        "it is work for the cube cores",
        "conv1d and conv2d take a depthwise convolution",
    ),
    "quantile nanquantile nanmedian mode": (
        "it looks for more than a rank that is known at the call",
        "write it with sort, kthvalue or median",
    ),
    "nonzero unique masked_select argwhere": (
        "its shape can depend on a tensor's values",
        "keep the shape, with where(mask, x, 0)",
    ),
    "item tolist": ("the host never reads a tensor's values", "use the 0-dim tensor itself"),
}
# Others that opgen lacks, with what to write.
_OTHER_FORMS = {
    "addmm addmv baddbmm addbmm tensordot inner": "write it with @ or einsum, as in bias + a @ b",
    "hstack vstack dstack": "use cat, and name the dimension",
    "as_tensor scalar_tensor": "use torch.tensor(number), or x.to(dtype)",
    "unsqueeze_ squeeze_ t_ transpose_ detach_": "assign the view to a name, as in h = h.unsqueeze(0)",
    "is_contiguous stride": "leave it out: an operator takes any strides",
    "contiguous_format preserve_format": "leave 'memory_format' out",
    "fill_diagonal_": "write x.diagonal().fill_(value)",
}
_HINTS = {name: hint for names, hint in _OTHER_FORMS.items() for name in names.split()}
_UNSCHEDULABLE = {name: refusal for names, refusal in _REFUSALS.items() for name in names.split()}


@cache
def torch_names() -> dict[str, frozenset[str]]:
    """By namespace. tools/torch_names.py writes the file, so that generating needs no torch."""
    sections = Path(__file__).with_name("torch.names").read_text().split("\n\n")[1:]
    return {words[0].rstrip(":"): frozenset(words[1:]) for words in map(str.split, sections)}


def unschedulable(name: str) -> FormulaFault:
    reason, nearest = _UNSCHEDULABLE[name.removesuffix("_")]
    return FormulaFault(f"no tiling policy can schedule '{name}': {reason}", nearest)


def unknown_function(name: str, helpers: Iterable[str]) -> FormulaFault:
    """Of a bare name."""
    if name in _UNSCHEDULABLE:
        return unschedulable(name)
    if ("Tensor", name) in overloads():
        return FormulaFault(f"'{name}' is a method", f"write x.{name}(...)")
    if hasattr(math, name) and not name.startswith("_"):
        return FormulaFault(f"unknown function '{name}'", f"did you mean 'math.{name}'?")
    if any(name in names for names in torch_names().values()):
        return FormulaFault(f"PyTorch's '{name}' is not supported", _HINTS.get(name, _LISTED))
    hint = did_you_mean(name, [*helpers, *public_names()]) or "'opgen list --functions' has them all"
    return FormulaFault(f"unknown function '{name}'", hint)


def unknown_attribute(namespace: str, name: str) -> FormulaFault:
    owner = "a tensor" if namespace == "Tensor" else PREFIXES.get(namespace, namespace).rstrip(".")
    spelling = name if namespace == "Tensor" else f"{owner}.{name}"
    real = frozenset(dir(math)) if namespace == "math" else torch_names()[namespace]
    if name in real and name.removesuffix("_") in _UNSCHEDULABLE and namespace != "math":
        return unschedulable(name)
    if name in real:
        return FormulaFault(f"'{spelling}' is not supported", _HINTS.get(name, _LISTED))
    missing = f"{owner} has no attribute '{name}'"
    if elsewhere := [prefix + name for other, prefix in PREFIXES.items() if (other, name) in overloads()]:
        return FormulaFault(missing, f"write {elsewhere[0]}(...)")
    return FormulaFault(missing, did_you_mean(name, real) or "'opgen list --functions' has the functions")
