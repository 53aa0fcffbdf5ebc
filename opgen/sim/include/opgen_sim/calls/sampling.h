// What a kernel tells the simulator, so that a launch can be timed with only a sample of it computed.
#pragma once

#include <type_traits>

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

// What a scalar's type says about its use. Unsigned words are taken for masks.
enum class ScalarKind : uint8_t { kFloat, kMask, kInteger };

template <typename T>
constexpr ScalarKind kScalarKind = !std::is_integral_v<T>  ? ScalarKind::kFloat
                                   : std::is_unsigned_v<T> ? ScalarKind::kMask
                                                           : ScalarKind::kInteger;

void LoadUbScalar(void* value, const UbRef& tensor, int64_t index, int bytes, ScalarKind kind, Call call);

// Call inside the vector function's scope, with its address and its arguments. If this gives true, an earlier
// call with the same words has stood in for it, and it must not run.
bool RepeatVectorFunction(const uint64_t* words, int count);

// A float steers no loop of a vector function, so it is left out.
template <typename T>
uint64_t SteeringWord(T argument)
{
    if constexpr (std::is_integral_v<T> || std::is_enum_v<T> || std::is_pointer_v<T>) {
        return uint64_t(argument);
    } else {
        return 0;
    }
}

}  // namespace opgen_sim
