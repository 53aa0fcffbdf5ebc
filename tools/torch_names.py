"""Prints opgen/frontend/torch.names, the public names of the PyTorch that is installed."""

import textwrap
from types import ModuleType

import torch

NAMESPACES = {
    "torch": torch,
    "nn": torch.nn,
    "F": torch.nn.functional,
    "special": torch.special,
    "linalg": torch.linalg,
    "Tensor": torch.Tensor,
}


def is_own(value: object) -> bool:
    """Not what a module merely imports."""
    if isinstance(value, ModuleType):
        return value.__name__.startswith("torch.")
    return not str(getattr(value, "__module__", "")).startswith(("typing", "collections"))


def main() -> None:
    print("# The public names of PyTorch, for error messages: python tools/torch_names.py")
    for title, owner in NAMESPACES.items():
        names = [n for n in dir(owner) if not n.startswith("_") and is_own(getattr(owner, n))]
        print(f"\n{title}:\n{textwrap.fill(' '.join(names), 110)}")


if __name__ == "__main__":
    main()
