// Starting SIMT threads, and what function_bodies.py puts into their functions.
#pragma once

#include "opgen_sim/ascendc/dtypes.h"
#include "opgen_sim/calls/threads.h"

#define __simt_vf__
#define __simt_callee__
#define __callee__
#define __launch_bounds__(threads)
#define LAUNCH_BOUND(threads)

#define OPGEN_SIM_UNCHECKED __attribute__((no_sanitize_address))

#define OPGEN_SIM_ENTER_THREAD(bound)                                                                  \
    static_assert((bound) >= 1 && (bound) <= 2048, "[threads] a launch bound lies between 1 and 2048"); \
    ::opgen_sim::EnterThread(bound, {__FILE__, __LINE__});

namespace opgen_sim {

#ifdef OPGEN_SIM_CHECKS_POINTERS
constexpr bool kIsInstrumented = true;
#else
constexpr bool kIsInstrumented = false;
#endif

template <typename... Parameters>
constexpr bool SuitsThreads(void (*)(Parameters...))
{
    return (std::is_trivially_copyable_v<Parameters> && ...) && !(std::is_reference_v<Parameters> || ...);
}

template <auto function, typename... Args>
void StartThreads(Dim3 threads, const char* name, Args... args)
{
    static_assert(SuitsThreads(function), "[vector-function] a SIMT function takes no reference");
    const auto call = [=]() OPGEN_SIM_UNCHECKED { function(args...); };
    const auto body = [](const void* closure) { (*static_cast<decltype(&call)>(closure))(); };
    RunThreads({threads, body, &call, sizeof(call), kIsInstrumented}, {name, {}});
}

// `a / b` becomes `a / kThen / b`, and `a /= b` becomes `a /= kThen = b`, which group as the originals do.
template <typename T>
struct Dividend {
    T value;
};

template <typename T>
struct Divisor {
    T value;
};

struct DivisionMark {
    template <typename T>
    constexpr Divisor<T> operator=(T value) const
    {
        return {value};
    }
};
inline constexpr DivisionMark kThen;

template <typename T>
constexpr Dividend<T> operator/(T value, DivisionMark)
{
    return {value};
}

template <typename A, typename B>
constexpr auto operator/(Dividend<A> a, B b)
{
    if constexpr (std::is_same_v<A, B> && (std::is_same_v<A, Half> || std::is_same_v<A, Bfloat16>)) {
        return A(ComputeInThread(VectorOp::kDiv, a.value, b));
    } else if constexpr (std::is_same_v<decltype(a.value / b), float>) {
        return __builtin_is_constant_evaluated() ? a.value / b : ComputeInThread(VectorOp::kDiv, a.value, b);
    } else {
        return a.value / b;
    }
}

template <typename A, typename B>
constexpr A& operator/=(A& a, Divisor<B> b)
{
    return a = a / kThen / b.value;
}

}  // namespace opgen_sim
