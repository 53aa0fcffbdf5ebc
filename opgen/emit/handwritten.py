"""The folder of a whole hand-written operator in the generated tree."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from opgen.chips import Arch
from opgen.emit.own_code import copies
from opgen.spec.source import Source

HOST_SUFFIX = "_torch.cpp"


@dataclass(frozen=True)
class Handwritten:
    name: str
    # The .asc file, then any host file and what they include. Under "" for all other architectures.
    by_arch: Mapping[str, tuple[Source, ...]]

    @property
    def path(self) -> str:
        return next(iter(self.by_arch.values()))[0].path


def handwritten_files(operator: Handwritten, archs: Sequence[Arch]) -> dict[str, str]:
    files: dict[str, str] = {}
    kernel, host = f"{operator.name}.asc", operator.name + HOST_SUFFIX
    for arch in archs:
        own = {kernel: f"// There is no source for {arch.name}, so that package lacks the operator.\n"}
        if sources := operator.by_arch.get(arch.name) or operator.by_arch.get(""):
            named = {source.path: host for source in sources[1:2] if source.path.endswith(f"/{host}")}
            own = copies(sources, operator.name, {sources[0].path: kernel, **named})
        files |= {f"csrc/{operator.name}/{arch.name}/{name}": text for name, text in own.items()}
    return files
