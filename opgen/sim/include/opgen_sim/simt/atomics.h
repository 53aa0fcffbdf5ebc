// Atomics of SIMT threads, under the C names and those of AscendC::Simt.
#pragma once

#include "opgen_sim/simt/threads.h"

namespace opgen_sim::dtypes::simt {

constexpr Set kAtomicBits = kInt32s | kInt64s;
constexpr Set kAtomicWords = kAtomicBits | kOf<float>;
constexpr Set kAtomicNumbers = kAtomicWords | kOf<half> | kBf16;
constexpr Set kAtomicCounters = kOf<uint32_t, uint64_t>;

}  // namespace opgen_sim::dtypes::simt

// The chip returns no usable old value for the 16-bit floats, so here they return nothing.
#define OPGEN_SIM_ATOMIC(Name, set, updated, ...)                                                          \
    template <typename T>                                                                                  \
    OPGEN_SIM_UNCHECKED auto Name(T* address, ##__VA_ARGS__, std::common_type_t<T> value, OPGEN_SIM_SITE) \
    {                                                                                                      \
        OPGEN_SIM_REQUIRE_DTYPE(Name, T, simt::set);                                                       \
        ::opgen_sim::NoteAtomic(address, sizeof(T), {#Name, site});                                        \
        const T old = *address, next = T(updated);                                                         \
        *address = next;                                                                                   \
        if constexpr (sizeof(T) > 2) {                                                                     \
            return old;                                                                                    \
        }                                                                                                  \
    }

#define OPGEN_SIM_ATOMICS(Add, Sub, Max, Min, Exch, Cas, Inc, Dec, And, Or, Xor)                           \
    OPGEN_SIM_ATOMIC(Add, kAtomicNumbers, old + value)                                                     \
    OPGEN_SIM_ATOMIC(Sub, kAtomicWords, old - value)                                                       \
    OPGEN_SIM_ATOMIC(Max, kAtomicNumbers, value > old ? value : old)                                       \
    OPGEN_SIM_ATOMIC(Min, kAtomicNumbers, value < old ? value : old)                                       \
    OPGEN_SIM_ATOMIC(Exch, kAtomicWords, value)                                                            \
    OPGEN_SIM_ATOMIC(Cas, kAtomicWords, old == expected ? value : old, std::common_type_t<T> expected)     \
    OPGEN_SIM_ATOMIC(Inc, kAtomicCounters, old >= value ? 0 : old + 1)                                     \
    OPGEN_SIM_ATOMIC(Dec, kAtomicCounters, old == 0 || old > value ? value : old - 1)                      \
    OPGEN_SIM_ATOMIC(And, kAtomicBits, old & value)                                                        \
    OPGEN_SIM_ATOMIC(Or, kAtomicBits, old | value)                                                         \
    OPGEN_SIM_ATOMIC(Xor, kAtomicBits, old ^ value)
