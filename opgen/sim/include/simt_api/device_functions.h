// Conversions among float and the integers, with the rounding in their names.
#pragma once

#include "simt_api/common_functions.h"

namespace opgen_sim {

template <typename To, typename From>
To ConvertedInThread(From value, Rounding mode, bool asks_to_saturate = false)
{
    using Bits = std::conditional_t<sizeof(To) == 2, uint16_t,
                                    std::conditional_t<sizeof(To) == 4, uint32_t, uint64_t>>;
    return BitCast<To>(
        Bits(ConvertInThread(kDTypeOf<To>, kDTypeOf<From>, mode, asks_to_saturate, BitsOf(value))));
}

}  // namespace opgen_sim

#define OPGEN_SIM_CONVERSION(name, From, To, mode, saturates)                                                \
    inline To name(From x)                                                                                   \
    {                                                                                                        \
        return ::opgen_sim::ConvertedInThread<To>(x, ::opgen_sim::Rounding::mode, saturates);                \
    }

#define OPGEN_SIM_ROUNDINGS(name, suffix, From, To, saturates)        \
    OPGEN_SIM_CONVERSION(name##_rn##suffix, From, To, kRint, saturates)   \
    OPGEN_SIM_CONVERSION(name##_rd##suffix, From, To, kFloor, saturates)  \
    OPGEN_SIM_CONVERSION(name##_ru##suffix, From, To, kCeil, saturates)   \
    OPGEN_SIM_CONVERSION(name##_rna##suffix, From, To, kRound, saturates) \
    OPGEN_SIM_CONVERSION(name##_rz##suffix, From, To, kTrunc, saturates)

OPGEN_SIM_ROUNDINGS(__float2float, , float, float, false)
OPGEN_SIM_ROUNDINGS(__float2int, , float, int32_t, false)
OPGEN_SIM_ROUNDINGS(__float2uint, , float, uint32_t, false)
OPGEN_SIM_ROUNDINGS(__float2ll, , float, long long, false)
OPGEN_SIM_ROUNDINGS(__float2ull, , float, unsigned long long, false)
OPGEN_SIM_ROUNDINGS(__int2float, , int32_t, float, false)
OPGEN_SIM_ROUNDINGS(__uint2float, , uint32_t, float, false)
OPGEN_SIM_ROUNDINGS(__ll2float, , long long, float, false)
OPGEN_SIM_ROUNDINGS(__ull2float, , unsigned long long, float, false)

inline int32_t __float_as_int(float x) { return opgen_sim::BitCast<int32_t>(x); }
inline uint32_t __float_as_uint(float x) { return opgen_sim::BitCast<uint32_t>(x); }
inline float __int_as_float(int32_t x) { return opgen_sim::BitCast<float>(x); }
inline float __uint_as_float(uint32_t x) { return opgen_sim::BitCast<float>(x); }
