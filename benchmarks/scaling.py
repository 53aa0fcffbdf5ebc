"""How time and memory grow with the specs and the formulas, and how soon what is past a limit is refused.

Each figure is of a whole command. CPU seconds include its workers', and depend little on the machine's load.
"""

import os
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import yaml

from opgen.project.catalog import catalog

REPEATS = 3
TWO_TENSORS = "op(Tensor x, Tensor y) -> Tensor"


def spec(compute: str, schema: str = TWO_TENSORS, **keys: object) -> str:
    return yaml.safe_dump({"schema": schema, "dtypes": ["float32"], "compute": compute, **keys}, width=10**6)


def copies_of_the_catalog(count: int) -> list[str]:
    """The same fifty, so that each count has the same mix."""
    fifty = list(catalog().items())[::3][:50]
    return [
        re.sub(rf"(?m)^(schema: .{name})\(", rf"\1_{number}(", path.read_text(encoding="utf-8"))
        for number in range(count // 50)
        for name, path in fifty
    ]


def chain(step: str, operations: int, last: str = "h", **keys: object) -> Callable[[int], list[str]]:
    def specs(count: int) -> list[str]:
        lines = [step.format(n=n + 2) for n in range(count // operations)]
        return [spec("\n".join(["h = x", *lines, f"return {last}"]), **keys)]

    return specs


GROWING = {
    "specs": (copies_of_the_catalog, 100, 1000),
    "operations, arithmetic": (chain("h = h * y + {n}", 2, backward="none"), 50, 500),
    "operations, with the gradient": (chain("h = h * y + {n}", 2), 50, 500),
    "operations, a fifth of them tanh": (chain("h = tanh(h * {n} + y) - x * y", 5), 50, 500),
    "operations, then a reduction": (chain("h = h * y + {n}", 2, "h - h.mean(-1, True)"), 50, 500),
    "operations, in registers": (chain("h = h * y + {n}", 2, kernel="reg"), 50, 500),
}
_HELPERS = "".join(f"def f{n + 1}(v):\n  return f{n}(f{n}(v))\n" for n in range(40))
_ALIASES = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(30))
PAST_A_LIMIT = {
    "file size": spec("x") + "#" * 10**6,
    "YAML nesting": spec("x") + "checks: " + "[" * 60_000,
    "YAML values": spec("x") + "checks: [" + "a," * 30_000 + "]",
    "alias expansion": f"{spec('x')}a0: &a0 [x]\n{_ALIASES}",
    "arguments": spec("x", f"op({', '.join(f'Tensor x{n}' for n in range(4000))}) -> Tensor"),
    "formula nesting": spec("x" + "+x" * 30_000),
    "formula steps, by its length": spec("x=x*y+y*y+y\n" * 4000 + "x"),
    "formula steps, by helpers": spec(f"def f0(v):\n  return gelu(v) + 1\n{_HELPERS}f40(x)"),
    "paths": spec(
        " + ".join(f"(x if c{n} else -x)" for n in range(40)),
        f"op(Tensor x, {', '.join(f'bool c{n}' for n in range(40))}) -> Tensor",
    ),
    "a list's items": spec("t = (1, 1)\n" + "t = t + t\n" * 60 + "x.view(t)"),
    "reductions": spec("x = x - x.mean(-1, True)\n" * 1000 + "x"),
}


def measure(specs: list[str], status: int = 0) -> tuple[float, float]:
    """The least CPU seconds of `opgen generate` into an empty folder, and its largest process in MiB."""
    found = []
    for _ in range(REPEATS if len(specs) < 100 else 1):
        with tempfile.TemporaryDirectory() as root:
            socs = "ascend950" if "kernel: reg" in "".join(specs[:1]) else "ascend910b"
            Path(root, "opgen.yaml").write_text(f"socs: [{socs}]\n")
            Path(root, "op_specs").mkdir()
            for number, text in enumerate(specs):
                Path(root, f"op_specs/{number}.yaml").write_text(text, encoding="utf-8")
            command = [sys.executable, "-m", "opgen", "generate"]
            process = subprocess.Popen(command, cwd=root, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
            message = process.stderr.read().decode() if process.stderr else ""
            _, code, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(code) != status or (status and "limit" not in message):
            sys.exit(f"unexpected outcome:\n{message[:2000]}")
        found.append((usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024))
    return min(found)


def main(wanted: str = "") -> None:
    seconds, memory = measure([spec("x + y")])
    print(f"The baseline, one spec of one operation: {seconds:.2f} s, {memory:.0f} MiB\n")
    print("| what grows | sizes | CPU seconds | MiB |\n|---|---|---|---|")
    for what, (specs, *sizes) in GROWING.items():
        if wanted in what:
            (t0, m0), (t1, m1) = (measure(specs(size)) for size in sizes)
            print(
                f"| {what} | {sizes[0]}, {sizes[1]} | {t0:.2f}, {t1:.2f} | {m0:.0f}, {m1:.0f} |", flush=True
            )
    print("\n| past the limit on | CPU seconds to the refusal |\n|---|--:|")
    for what, text in PAST_A_LIMIT.items():
        if wanted in f"limit on {what}":
            print(f"| {what} | {measure([text], status=2)[0]:.2f} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as bytecode:  # an installed opgen has its bytecode
        os.environ |= {"PYTHONPYCACHEPREFIX": bytecode, "PYTHONDONTWRITEBYTECODE": ""}
        main(*sys.argv[1:])
