// Events and barriers, within a core and across cores.
#pragma once

#include "opgen_sim/ascendc/tensor.h"
#include "opgen_sim/calls/sync.h"

namespace AscendC {

using TEventID = int8_t;

// The events of a vector core. Each value is 4 * from + to, in the order of opgen_sim::Pipe.
enum class HardEvent : uint8_t {
    S_V = 1, S_MTE2 = 2, S_MTE3 = 3,
    V_S = 4, V_V = 5, V_MTE2 = 6, V_MTE3 = 7,
    MTE2_S = 8, MTE2_V = 9, MTE2_MTE3 = 11,
    MTE3_S = 12, MTE3_V = 13, MTE3_MTE2 = 14,
};

enum class MemDsbT { ALL, DDR, UB, SEQ };
enum class CacheLine : uint64_t { SINGLE_CACHE_LINE, ENTIRE_DATA_CACHE };
enum class DcciDst : uint64_t { CACHELINE_ALL, CACHELINE_UB, CACHELINE_OUT, CACHELINE_ATOMIC };

}  // namespace AscendC

namespace opgen_sim {

constexpr Event EventOf(AscendC::HardEvent event)
{
    return {Pipe(int(event) / 4), Pipe(int(event) % 4)};
}

constexpr Pipe PipeOf(pipe_t pipe)
{
    return pipe == PIPE_V ? Pipe::kVector : pipe == PIPE_MTE2 ? Pipe::kMte2
         : pipe == PIPE_MTE3 ? Pipe::kMte3 : Pipe::kScalar;
}

}  // namespace opgen_sim

namespace AscendC {

template <HardEvent event>
void SetFlag(int32_t id, OPGEN_SIM_SITE)
{
    opgen_sim::SetEvent(opgen_sim::EventOf(event), id, {"SetFlag", site});
}

template <HardEvent event>
void WaitFlag(int32_t id, OPGEN_SIM_SITE)
{
    opgen_sim::WaitEvent(opgen_sim::EventOf(event), id, {"WaitFlag", site});
}

template <pipe_t from, pipe_t to>
class TQueSync {
public:
    void SetFlag(TEventID id, OPGEN_SIM_SITE) { opgen_sim::SetEvent(kEvent, id, {"SetFlag", site}); }
    void WaitFlag(TEventID id, OPGEN_SIM_SITE) { opgen_sim::WaitEvent(kEvent, id, {"WaitFlag", site}); }

private:
    static constexpr opgen_sim::Event kEvent{opgen_sim::PipeOf(from), opgen_sim::PipeOf(to)};
};

template <pipe_t pipe>
void PipeBarrier(OPGEN_SIM_SITE)
{
    static_assert(pipe != PIPE_S, "[event] the scalar pipe has no barrier: it already runs in order");
    if constexpr (pipe == PIPE_ALL) {
        opgen_sim::DrainAllPipes({"PipeBarrier", site});
    } else {
        opgen_sim::DrainPipe(opgen_sim::PipeOf(pipe), {"PipeBarrier", site});
    }
}

// Keeps only the compiler from moving code.
inline void Barrier() {}

// Waits for the scalar unit's own loads and stores, which the simulator finishes at once.
template <MemDsbT memory>
void DataSyncBarrier(OPGEN_SIM_SITE)
{
    opgen_sim::DrainPipe(opgen_sim::Pipe::kScalar, {"DataSyncBarrier", site});
}

template <typename T, CacheLine extent, DcciDst target = DcciDst::CACHELINE_OUT>
void DataCacheCleanAndInvalid(const GlobalTensor<T>& tensor, OPGEN_SIM_SITE)
{
    opgen_sim::FlushDataCache(extent == CacheLine::SINGLE_CACHE_LINE ? &tensor.ref : nullptr,
                              {"DataCacheCleanAndInvalid", site});
}

template <bool isAIVOnly = true>
void SyncAll(OPGEN_SIM_SITE)
{
    opgen_sim::HardwareSyncAll(isAIVOnly, {"SyncAll", site});
}

template <bool isAIVOnly = true>
void SyncAll(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t usedCores = 0,
             OPGEN_SIM_SITE)
{
    opgen_sim::SoftwareSyncAll({gm.ref, ub.ref}, usedCores, {"SyncAll", site});
}

template <bool isAIVOnly = true>
void IBSet(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t block, int32_t id,
           OPGEN_SIM_SITE)
{
    opgen_sim::SignalCore({gm.ref, ub.ref}, block, id, {"IBSet", site});
}

template <bool isAIVOnly = true>
void IBWait(const GlobalTensor<int32_t>& gm, const LocalTensor<int32_t>& ub, int32_t block, int32_t id,
            OPGEN_SIM_SITE)
{
    opgen_sim::AwaitCore({gm.ref, ub.ref}, block, id, {"IBWait", site});
}

inline void InitDetermineComputeWorkspace(GlobalTensor<int32_t>& gm, LocalTensor<int32_t>& ub, OPGEN_SIM_SITE)
{
    opgen_sim::ResetBlockTurns({gm.ref, ub.ref}, {"InitDetermineComputeWorkspace", site});
}

inline void WaitPreBlock(GlobalTensor<int32_t>& gm, LocalTensor<int32_t>& ub, OPGEN_SIM_SITE)
{
    opgen_sim::AwaitPreviousBlock({gm.ref, ub.ref}, {"WaitPreBlock", site});
}

inline void NotifyNextBlock(GlobalTensor<int32_t>& gm, LocalTensor<int32_t>& ub, OPGEN_SIM_SITE)
{
    opgen_sim::ReleaseNextBlock({gm.ref, ub.ref}, {"NotifyNextBlock", site});
}

// These let launches overlap inside a fused super kernel. Anywhere else they do nothing on the chip either.
inline void SetNextTaskStart() {}
inline void WaitPreTaskEnd() {}

}  // namespace AscendC
