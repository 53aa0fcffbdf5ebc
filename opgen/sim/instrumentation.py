"""Makes the compiler report each access through a plain pointer, which is how SIMT threads reach GM and UB.

The flags are AddressSanitizer's, cut down to its calls. runtime/simt/threads.cpp answers those itself.
"""

from collections.abc import Iterable, Sequence

_GCC = (
    "-fsanitize=kernel-address",
    "--param=asan-instrumentation-with-call-threshold=0",
    "--param=asan-stack=0",
    "--param=asan-globals=0",
)
# Under kernel-address, clang would leave copies of structs, and so of half, to the C library.
_CLANG_OPTIONS = (
    "instrumentation-with-call-threshold=0",
    "stack=0",
    "globals=0",
    "opt-same-temp=0",
    "guard-against-version-mismatch=0",
)
_CLANG = (
    "-fsanitize=address",
    "-fsanitize-recover=address",
    *(part for option in _CLANG_OPTIONS for part in ("-mllvm", f"-asan-{option}")),
)


def pointer_check_flags(texts: Iterable[bytes], flags: Sequence[str], is_clang: bool) -> tuple[str, ...]:
    """What to add to `flags` for a source made of `texts`. Only SIMT code pays for the checks."""
    if "-D__NPU_ARCH__=3510" not in flags or not any(b"__simt_vf__" in text for text in texts):
        return ()
    return ("-DOPGEN_SIM_CHECKS_POINTERS", *(_CLANG if is_clang else _GCC))
