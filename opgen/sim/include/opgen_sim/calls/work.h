// What scalar_work.py puts into device functions, so that the timing model sees the C++ between calls.
#pragma once

#include <type_traits>

namespace opgen_sim {

// It tells one piece of code from another by the frames of its callers.
void CountWork(int operators, int divisions, int loops);

// A parameter that is a power of two is taken for a constant, by which the compiler shifts.
template <typename T>
constexpr int Divides(const T& divisor)
{
    if constexpr (std::is_integral_v<T>) {
        return (divisor & (divisor - 1)) != 0;
    } else {
        return 1;
    }
}

}  // namespace opgen_sim

#undef OPGEN_SIM_WORK
#ifdef __OPTIMIZE__  // then there are no frames to follow
#define OPGEN_SIM_WORK(...) void()
#else
#define OPGEN_SIM_WORK(...) (__builtin_is_constant_evaluated() ? void() : ::opgen_sim::CountWork(__VA_ARGS__))
#endif
#define OPGEN_SIM_DIVIDES(divisor) ::opgen_sim::Divides(divisor)
