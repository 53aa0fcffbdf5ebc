"""Where PyTorch leaves a value open or autograd gives up, and an operator has an answer."""

import ast
import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch.overrides import TorchFunctionMode

_EMPTY = ("empty", "empty_like", "new_empty")
_SCATTERS = ("scatter", "scatter_add", "scatter_reduce")
_PIECES = ("chunk", "split", "split_with_sizes", "unbind")


def needs_settling(tree: ast.AST) -> bool:
    """Whether the code may write a tensor, scatter, or make an empty one."""
    for node in ast.walk(tree):
        match node:
            case ast.AugAssign() | ast.Subscript(ctx=ast.Store()) | ast.keyword("inplace"):
                return True
            case ast.Attribute(attr=name) | ast.Name(name) if name.endswith("_") or name in (
                *_EMPTY,
                *_SCATTERS,
            ):
                return True
    return False


def _read_part(index: torch.Tensor, source: Any) -> Any:
    """Autograd gives up on a scatter that leaves some of its source out."""
    if not isinstance(source, torch.Tensor) or max(source.dim(), 1) != max(index.dim(), 1):
        return source
    part = torch.atleast_1d(source)[tuple(map(slice, index.shape or (1,)))]
    return part.view(index.shape) if part.numel() == index.numel() else source


class _Settling(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func.__name__.rstrip("_") in _SCATTERS and args[3:]:
            args = (*args[:3], _read_part(*args[2:4]), *args[4:])
        if args and isinstance(args[0], torch.Tensor):
            _ = args[0].grad_fn  # or a view whose base has gained a gradient would still pass for a leaf
        result = func(*args, **(kwargs or {}))
        if func.__name__ in _EMPTY:
            result.zero_()
        for piece in result if func.__name__ in _PIECES and torch.is_grad_enabled() else ():
            # So that it can be written, as any other view can.
            torch._C._autograd._set_creation_meta(piece, torch._C._autograd.CreationMeta.DEFAULT)
        return result


@contextlib.contextmanager
def settled() -> Iterator[None]:
    """An empty tensor holds zeros. Autograd saves copies, so a later write leaves the derivative as it is."""
    with _Settling(), torch.autograd.graph.saved_tensors_hooks(lambda saved: saved.detach().clone(), _same):
        yield


def _same(saved: torch.Tensor) -> torch.Tensor:
    return saved
