"""Standing between PyTorch's dispatcher and its CPU kernels."""

from typing import Any

from torch.utils._python_dispatch import TorchDispatchMode


class AtenMode(TorchDispatchMode):  # type: ignore[misc]
    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """Nothing here is compiled, and guarding against it imports the compiler, which takes seconds."""
        return False

    def call(self, name: str, op: Any, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        """`name` is that of the operator, and for one that works in place, that of the one that does not."""
        raise NotImplementedError

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        return self.call(func.overloadpacket.__name__.removesuffix("_"), func, args, kwargs or {})
