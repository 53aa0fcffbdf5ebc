"""Running Ascend C sources on the host: the simulator's sources, how they are built, and how they are run.

The sources in this folder:

- `include/opgen_sim/ascendc/`: The API's signatures and compile-time rules. They hold no loops, so kernels
  compile at `-O0`.
- `include/opgen_sim/{reg,simt}/`, `include/simt_api/`: The same for MicroAPI and SIMT.
- `include/opgen_sim/calls/`, `host.h`: What kernels and the host ask of the optimised library.
- `runtime/core/`: One core: UB and its undefined bits, buffers, queues, the pipes' clocks.
- `runtime/vector/`, `runtime/transfer/`: The instructions. Each starts with `Issue`; `Walk` checks and packs
  vector operands.
- `runtime/registers/`: MicroAPI. `Instruction` reads, masks and writes registers, and `UbAccess` checks loads
  and stores.
- `runtime/simt/`: Threads, and the checks on their pointers, for which `instrumentation.py` has the
  compiler's flags.
- `runtime/gm/`: Allocations, and who wrote which bytes during a launch.
- `runtime/launch/`: The scheduler, which gives each block a stack of its own; barriers; signals; the profile.
- `runtime/sampling/`: Which instructions a launch may skip when only its time is wanted.
- `runtime/timing/`: The timing model: what each block records, its replay, and the constants.
- `runtime/report/`, `runtime/chip/`, `runtime/host/`: Rules and reports; chip facts and settings; acl and
  platform calls.

For registry operators:

- `cann_build.py`, `cann_entry.py`, `cann_eigen.py`: The rounds of the build, and the source that wraps a
  kernel file.
- `cann_definition.py`, `cann_descriptor.py`, `cann_macros.py`, `cann_keys.py`, `cann_tiling_structs.py`: What
  the build reads from an operator, and its rules.
- `cann_operator.py`, `cann_library.py`: A call, from Python.
- `high_level_headers.py`: The vendor's header for each high-level function, as a forward to
  `kernel_operator.h`.
- `include/opgen_sim/cann/toolkit/`, `aicpu/`: The headers with the vendor's names. A direct launch does not
  see them.
- `include/opgen_sim/cann/dag/`: A graph's analysis, and the code that runs it on a tile.
- `cann/framework/`: Contexts, tiling, the two kinds of launch, and faults. Each operator's library has its
  own copy.
"""
