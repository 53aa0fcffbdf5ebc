"""Whether PyTorch computes anything in integers from some tensors. Only then may an operator refuse them."""

import contextlib
from collections.abc import Collection, Mapping
from typing import Any

from torch import Tensor
from torch.utils._pytree import tree_leaves

from opgen.spec.model import Spec
from opgen.verify.aten_mode import AtenMode
from opgen.verify.reference import evaluate


def _storage(tensor: Tensor) -> int:
    return int(tensor.untyped_storage()._cdata)


class _Watcher(AtenMode):
    def __init__(self, tensors: Collection[Tensor]) -> None:
        super().__init__()
        self.storages, self.has_seen = set(map(_storage, tensors)), False

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        reads = any(
            isinstance(each, Tensor) and _storage(each) in self.storages for each in tree_leaves(args)
        )
        made = (each for each in tree_leaves(result) if isinstance(each, Tensor))
        self.has_seen |= reads and not op.is_view and not all(each.is_floating_point() for each in made)
        return result


def has_integer_step(spec: Spec, arguments: Mapping[str, Any], names: Collection[str]) -> bool:
    """On those of the named arguments that are tensors of integers or bools."""
    own = {name: value.clone() if isinstance(value, Tensor) else value for name, value in arguments.items()}
    whole = [
        own[name] for name in names if isinstance(own[name], Tensor) and not own[name].is_floating_point()
    ]
    with _Watcher(whole) as watcher, contextlib.suppress(RuntimeError, IndexError):
        evaluate(spec, own)
    return bool(watcher.has_seen)
