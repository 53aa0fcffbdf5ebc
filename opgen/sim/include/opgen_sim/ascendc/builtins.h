// The compiler's lower-case built-ins that older kernels use in place of Ascend C's calls.
#pragma once

#include "opgen_sim/ascendc/sync.h"

inline int64_t get_block_idx() { return block_idx; }
inline int64_t get_block_num() { return block_num; }

inline void pipe_barrier(pipe_t pipe, OPGEN_SIM_SITE)
{
    pipe == PIPE_ALL ? opgen_sim::DrainAllPipes({"pipe_barrier", site})
                     : opgen_sim::DrainPipe(opgen_sim::PipeOf(pipe), {"pipe_barrier", site});
}

inline void set_flag(pipe_t from, pipe_t to, int32_t id, OPGEN_SIM_SITE)
{
    opgen_sim::SetEvent({opgen_sim::PipeOf(from), opgen_sim::PipeOf(to)}, id, {"set_flag", site});
}

inline void wait_flag(pipe_t from, pipe_t to, int32_t id, OPGEN_SIM_SITE)
{
    opgen_sim::WaitEvent({opgen_sim::PipeOf(from), opgen_sim::PipeOf(to)}, id, {"wait_flag", site});
}
