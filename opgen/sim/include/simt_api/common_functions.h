// SIMT's built-in variables, its launch, and its barrier, atomics and cache hints.
#pragma once

#include "kernel_operator.h"

#if __NPU_ARCH__ != 3510
#error "[chip] SIMT needs dav-3510: pass --soc ascend950"
#endif

namespace opgen_sim {

// Between two 16-bit floats of one type, each operation rounds.
#define OPGEN_SIM_ROUNDED(op)                       \
    template <typename T>                           \
    Float16Only<T> operator op(T a, T b)            \
    {                                               \
        return float(a) op float(b);                \
    }                                               \
    template <typename T>                           \
    Float16Only<T>& operator op##=(T & a, T b)      \
    {                                               \
        return a = a op b;                          \
    }

OPGEN_SIM_ROUNDED(+)
OPGEN_SIM_ROUNDED(-)
OPGEN_SIM_ROUNDED(*)

#undef OPGEN_SIM_ROUNDED

}  // namespace opgen_sim

using dim3 = opgen_sim::Dim3;

static const dim3& threadIdx = opgen_sim::thread_place.thread;
static const dim3& blockDim = opgen_sim::thread_place.threads;
static const dim3& blockIdx = opgen_sim::thread_place.block;
static const dim3& gridDim = opgen_sim::thread_place.blocks;
constexpr int32_t warpSize = 32;

template <auto function, typename... Args>
void asc_vf_call(dim3 threads, Args... args)
{
    opgen_sim::StartThreads<function>(threads, "asc_vf_call", args...);
}

inline void asc_syncthreads(OPGEN_SIM_SITE) { opgen_sim::SyncThreads({"asc_syncthreads", site}); }

OPGEN_SIM_ATOMICS(asc_atomic_add, asc_atomic_sub, asc_atomic_max, asc_atomic_min, asc_atomic_exch,
                  asc_atomic_cas, asc_atomic_inc, asc_atomic_dec, asc_atomic_and, asc_atomic_or,
                  asc_atomic_xor)

// Memory has no cache here, and a thread's stores keep their order.
inline void asc_threadfence() {}
inline void asc_threadfence_block() {}
inline void asc_dcci_entire(const void*) {}
inline void asc_dcci_single(const void*) {}

template <typename T>
T asc_ldcg(const T* address)
{
    return *address;
}

template <typename T>
T asc_ldca(const T* address)
{
    return *address;
}

template <typename T>
void asc_stcg(T* address, std::common_type_t<T> value)
{
    *address = value;
}

template <typename T>
void asc_stwt(T* address, std::common_type_t<T> value)
{
    *address = value;
}
