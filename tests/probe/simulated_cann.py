"""A CANN install whose chip is the simulator. Its compiler plants differences by replacing calls."""

import json
import shlex
import shutil
import sys
from pathlib import Path

from toolchain.stand_in_cann import StandInCann

from opgen.chips import SOCS
from opgen.probe.machines import Simulator
from opgen.sim.recipes import Recipes
from opgen.toolchain.request import no_progress

BISHENG = """#!/bin/sh
echo "$*" | sed "s|$(pwd -P)|HERE|g" >>{root}/commands.txt
case "$*" in
    --version) echo "clang version 15.0.5 (built by someone)"; echo "InstalledDir: $0" ;;
    *"probe.o -o "*) cp "$1" "$3" ;;
    *) PYTHONPATH={tests}:$PYTHONPATH exec {python} {script} {root} "$@" ;;
esac
"""


def install(root, version="8.5.0", plants=None, refuses=()):
    """`plants` maps text to what replaces it. The compiler refuses a source with any text of `refuses`."""
    cann = StandInCann(root, version)
    places = {"root": root, "tests": Path(__file__).parents[1], "python": sys.executable, "script": __file__}
    cann.compiler.write_text(BISHENG.format(**{key: shlex.quote(str(path)) for key, path in places.items()}))
    (root / "plants.json").write_text(json.dumps([plants or {}, list(refuses)]))
    recipes = Recipes()
    recipes.make_shared([recipes.runtime], no_progress)
    (root / "lib64/libascendcl.so").symlink_to(recipes.runtime.output)


def compile_here(root, arguments):
    plants, refuses = json.loads((root / "plants.json").read_text())
    source = Path(arguments[-1]).resolve().relative_to(Path.cwd())
    files = {path: path.read_bytes() for path in [source, *Path().rglob("*.h")]}
    if refused := [text for text in refuses if text.encode() in files[source]]:
        sys.exit(
            f"{source.resolve()}:7:1: error: {refused[0]} is not allowed\n{root}/include/a.h:1: note: here"
        )
    original = dict(files)
    for name in (source, Path("program.h")):
        for old, new in plants.items():
            files[name] = files[name].replace(old.encode(), new.encode())
    if files != original:
        files[source] = Path(__file__).with_name("planted.h").read_bytes() + files[source]
    soc = next(soc for soc in SOCS if f"--npu-arch={soc.arch.name}" in arguments)
    shutil.copy(Simulator(soc).build(files, Path()), arguments[arguments.index("-o") + 1])


if __name__ == "__main__":
    compile_here(Path(sys.argv[1]), sys.argv[2:])
