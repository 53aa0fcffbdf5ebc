// Printing and assertions in a kernel.
#pragma once

#include <cassert>
#include <cstdio>

#include "opgen_sim/ascendc/tensor.h"
#include "opgen_sim/calls/trap.h"

namespace opgen_sim {

template <typename T>
auto Printable(T value)
{
    if constexpr (std::is_same_v<T, Half> || std::is_same_v<T, Bfloat16>) {
        return float(value);
    } else {
        return value;
    }
}

}  // namespace opgen_sim

namespace AscendC {

// A template, so that an unqualified printf under `using namespace AscendC` is not ambiguous.
template <typename... Args>
void printf(const char* format, Args... args)
{
    std::printf(format, opgen_sim::Printable(args)..., 0);  // the spare 0 keeps -Wformat-security quiet
}

template <typename... Args>
void PRINTF(const char* format, Args... args)
{
    AscendC::printf(format, args...);
}

template <typename T>
void DumpTensor(const LocalTensor<T>& tensor, uint32_t label, uint32_t count, OPGEN_SIM_SITE)
{
    opgen_sim::DumpUb(tensor.ref, opgen_sim::kDTypeOf<T>, label, count, {"DumpTensor", site});
}

template <typename T>
void DumpTensor(const GlobalTensor<T>& tensor, uint32_t label, uint32_t count, OPGEN_SIM_SITE)
{
    opgen_sim::DumpGm(tensor.ref, opgen_sim::kDTypeOf<T>, label, count, {"DumpTensor", site});
}

inline void Trap(OPGEN_SIM_SITE)
{
    opgen_sim::TrapCore({"Trap", site});
}

}  // namespace AscendC

#define OPGEN_SIM_ASSERT(name, condition) \
    ((condition) ? void() : ::opgen_sim::FailAssertion(#condition, {name, {__FILE__, __LINE__}}))
#define ascendc_assert(condition, ...) OPGEN_SIM_ASSERT("ascendc_assert", condition)
#define ASCENDC_ASSERT(condition, ...) OPGEN_SIM_ASSERT("ASCENDC_ASSERT", condition)
// In Ascend C, a message and its values may follow the condition.
#undef assert
#ifdef NDEBUG
#define assert(...) void()
#else
#define assert(condition, ...) \
    ((condition) ? void() : __assert_fail(#condition, __FILE__, __LINE__, __PRETTY_FUNCTION__))
#endif
#ifndef ASSERT
#define ASSERT(condition) OPGEN_SIM_ASSERT("ASSERT", condition)
#endif
