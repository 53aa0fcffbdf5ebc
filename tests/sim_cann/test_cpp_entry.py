import subprocess
from pathlib import Path

from opgen.sim.cann_build import HOST_HEADERS, framework_objects
from opgen.sim.includes import IncludeGraph
from opgen.sim.recipes import Recipes


def test_a_program_calls_the_framework_without_python():
    recipes, source = Recipes(), Path(__file__).with_name("call_from_cpp.cpp")
    main = recipes.host_object(
        recipes.cache, source.stem, [source], IncludeGraph(HOST_HEADERS), ["-std=c++17"]
    )
    program = recipes.program(recipes.cache, source.stem, [main, *framework_objects(recipes)])
    recipes.make_shared([program], lambda done, total, step: None)
    printed = subprocess.run([program.output], capture_output=True).stdout
    assert printed == b"rank 2, n 7, status 0, y 42, shape 1 3 1, shape 3"
