// Vector functions, outside which no register exists, and the order of UB accesses inside one.
#pragma once

#include "opgen_sim/calls/sampling.h"
#include "opgen_sim/reg/types.h"

namespace opgen_sim {

struct VectorScope {
    explicit VectorScope(const char* name, Site site = {}) { BeginVectorFunction({name, site}); }
    ~VectorScope() { EndVectorFunction(); }
    VectorScope(const VectorScope&) = delete;
};

template <typename T>
constexpr bool kIsLocalTensor = false;
template <typename T>
constexpr bool kIsLocalTensor<AscendC::LocalTensor<T>> = true;

template <typename T>
constexpr bool kIsPlainValue = std::is_arithmetic_v<T> || std::is_enum_v<T> || std::is_same_v<T, Half> ||
                               std::is_same_v<T, Bfloat16> ||
                               (std::is_pointer_v<T> && !std::is_function_v<std::remove_pointer_t<T>>);

template <typename... Parameters>
constexpr bool SuitsVectorFunction(void (*)(Parameters...))
{
    return ((kIsPlainValue<Parameters> || kIsLocalTensor<Parameters>) && ...);
}

}  // namespace opgen_sim

#define __simd_vf__
#define __simd_callee__
#define __local_mem__
#define __VEC_SCOPE__                                                                                        \
    if (::opgen_sim::VectorScope opgen_sim_scope("__VEC_SCOPE__", {__FILE__, __LINE__}); true)

// What function_bodies.py puts into vector functions.
#define OPGEN_SIM_SOFTWARE_LOOP(flaw) ::opgen_sim::NoteSoftwareLoop(flaw, {__FILE__, __LINE__})
#define OPGEN_SIM_COUNTED_LOOP(counter)                                                                      \
    (std::is_same_v<decltype(counter), uint16_t> ? void()                                                    \
                                                 : OPGEN_SIM_SOFTWARE_LOOP("its counter is not a uint16_t"))
#define OPGEN_SIM_REFUSE_STATEMENT(word)                                                                     \
    static_assert(                                                                                           \
        false, "[vector-function] this block has a " #word ", but a vector function has only for and if");

template <auto function, typename... Args>
void asc_vf_call(Args... args)
{
    static_assert(
        opgen_sim::SuitsVectorFunction(function),
        "[vector-function] a vector function takes pointers and scalars, and no reference or struct");
    const opgen_sim::VectorScope scope("asc_vf_call");
    if constexpr ((opgen_sim::kIsPlainValue<Args> && ...)) {
        const uint64_t words[] = {uint64_t(function), opgen_sim::SteeringWord(args)...};
        if (opgen_sim::RepeatVectorFunction(words, 1 + sizeof...(Args))) {
            return;
        }
    }
    function(args...);
}

namespace AscendC {

template <auto function, typename... Args>
void VF_CALL(Args&&... args)
{
    const opgen_sim::VectorScope scope("VF_CALL");
    function(args...);
}

namespace Reg {

enum class MemType { VEC_STORE, VEC_LOAD, SCALAR_STORE, SCALAR_LOAD, VEC_ALL, SCALAR_ALL };

template <MemType src, MemType dst>
void LocalMemBar(OPGEN_SIM_SITE)
{
    using opgen_sim::UbStream;
    constexpr auto is_vector = [](MemType type) {
        return type <= MemType::VEC_LOAD || type == MemType::VEC_ALL;
    };
    constexpr auto loads = [](MemType type) {
        return type == MemType::VEC_LOAD || type == MemType::SCALAR_LOAD;
    };
    static_assert((is_vector(src) || is_vector(dst)) && !(loads(src) && loads(dst)) &&
                      (src >= MemType::VEC_ALL) == (dst >= MemType::VEC_ALL),
                  "[mode] LocalMemBar does not take this pair of MemTypes");
    if constexpr (is_vector(src) && is_vector(dst)) {
        if constexpr (src != MemType::VEC_LOAD && dst != MemType::VEC_STORE) {
            opgen_sim::OrderUbStreams(UbStream::kStores, UbStream::kLoads, {"LocalMemBar", site});
        }
        if constexpr (src != MemType::VEC_LOAD && dst != MemType::VEC_LOAD) {
            opgen_sim::OrderUbStreams(UbStream::kStores, UbStream::kStores, {"LocalMemBar", site});
        }
        if constexpr (src != MemType::VEC_STORE) {
            opgen_sim::OrderUbStreams(UbStream::kLoads, UbStream::kStores, {"LocalMemBar", site});
        }
    }
}

}  // namespace Reg
}  // namespace AscendC
