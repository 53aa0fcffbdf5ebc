// AscendC::Simt, the older way to write SIMT code, and division by multiplication.
#pragma once

#include "opgen_sim/simt/atomics.h"

namespace AscendC {

template <typename T>
void GetUintDivMagicAndShift(T& magic, T& shift, T divisor, OPGEN_SIM_SITE)
{
    OPGEN_SIM_REQUIRE_DTYPE(GetUintDivMagicAndShift, T, simt::kAtomicCounters);
    uint64_t wide_magic = 0, wide_shift = 0;
    opgen_sim::FindDivisionMagic(divisor, 8 * sizeof(T), wide_magic, wide_shift,
                                 {"GetUintDivMagicAndShift", site});
    magic = T(wide_magic);
    shift = T(wide_shift);
}

namespace Simt {

using Dim3 = opgen_sim::Dim3;

template <auto function, typename... Args>
void VF_CALL(Dim3 threads, Args... args)
{
    opgen_sim::StartThreads<function>(threads, "Simt::VF_CALL", args...);
}

template <int32_t axis = 0>
uint32_t GetThreadIdx()
{
    const Dim3& place = opgen_sim::thread_place.thread;
    return axis == 0 ? place.x : axis == 1 ? place.y : place.z;
}

template <int32_t axis = 0>
uint32_t GetThreadNum()
{
    const Dim3& size = opgen_sim::thread_place.threads;
    return axis == 0 ? size.x : axis == 1 ? size.y : size.z;
}

inline uint32_t GetBlockIdx() { return opgen_sim::thread_place.block.x; }
inline uint32_t GetBlockNum() { return opgen_sim::thread_place.blocks.x; }
constexpr int32_t GetWarpSize() { return 32; }

inline void ThreadBarrier(OPGEN_SIM_SITE) { opgen_sim::SyncThreads({"ThreadBarrier", site}); }
inline void ThreadFence() {}

OPGEN_SIM_ATOMICS(AtomicAdd, AtomicSub, AtomicMax, AtomicMin, AtomicExch, AtomicCas, AtomicInc, AtomicDec,
                  AtomicAnd, AtomicOr, AtomicXor)

template <typename T>
T MulHi(T a, T b)
{
    OPGEN_SIM_REQUIRE_DTYPE(MulHi, T, simt::kAtomicBits);
    using Wide = std::conditional_t<std::is_signed_v<T>, __int128, unsigned __int128>;
    return T(Wide(a) * Wide(b) >> 8 * sizeof(T));
}

// The sum wraps as on the chip, so a dividend with its top bit set can give a wrong quotient.
template <typename T>
T UintDiv(T dividend, T magic, T shift)
{
    OPGEN_SIM_REQUIRE_DTYPE(UintDiv, T, simt::kAtomicCounters);
    return T(MulHi(dividend, magic) + dividend) >> shift;
}

}  // namespace Simt
}  // namespace AscendC
