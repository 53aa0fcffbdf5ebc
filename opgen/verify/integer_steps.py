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


def _is_whole(value: object) -> bool:
    return isinstance(value, Tensor) and not value.is_floating_point()


class _IntegerSteps(AtenMode):
    def __init__(self, watched: Collection[Tensor]) -> None:
        super().__init__()
        self.storages = set(map(_storage, watched))
        self.count, self.reads_watched = 0, False

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        result = op(*args, **kwargs)
        if not op.is_view and any(map(_is_whole, tree_leaves(result))):
            read = {_storage(each) for each in tree_leaves(args) if isinstance(each, Tensor)}
            self.count += 1
            self.reads_watched |= bool(read & self.storages)
        return result


def _steps(spec: Spec, arguments: Mapping[str, Any], names: Collection[str]) -> _IntegerSteps:
    own = {name: value.clone() if isinstance(value, Tensor) else value for name, value in arguments.items()}
    steps = _IntegerSteps([own[name] for name in names])
    with steps, contextlib.suppress(RuntimeError, IndexError):
        evaluate(spec, own)
    return steps


def has_integer_step(spec: Spec, arguments: Mapping[str, Any], names: Collection[str]) -> bool:
    """On those of the named arguments that are tensors of integers or bools, or in their dtype."""
    whole = [name for name in names if _is_whole(arguments[name])]
    given = _steps(spec, arguments, whole)
    # `h.to(x.dtype)` does not read x, and is a step in integers only because of it.
    as_floats = _steps(spec, {**arguments, **{name: arguments[name].float() for name in whole}}, ())
    return given.reads_watched or given.count > as_floats.count
