"""How many SIMT threads a core runs. The more there are, the fewer registers each has."""

from opgen.ir.routine import Routine

# From the vendor's page on __launch_bounds__. 2048 threads would have 16, too few for the indices.
_REGISTERS_BY_THREADS = {1024: 32, 512: 64, 256: 127}
# The loop, the table, a division and what the math library holds meanwhile.
_OVERHEAD = 14
_FOR_AN_OFFSET = 2


def thread_count(routine: Routine) -> int:
    values = len(routine.planes) + routine.shared_planes.count(None) + routine.masks
    needed = _OVERHEAD + values + _FOR_AN_OFFSET * len(routine.operands)
    fitting = (threads for threads, registers in _REGISTERS_BY_THREADS.items() if needed <= registers)
    return next(fitting, min(_REGISTERS_BY_THREADS))
