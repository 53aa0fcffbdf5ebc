// SIMT's conversions to and from half.
#pragma once

#include "simt_api/device_functions.h"

OPGEN_SIM_CONVERSION(__float2half, float, half, kRint, false)
OPGEN_SIM_CONVERSION(__float2half_ro, float, half, kOdd, false)
OPGEN_SIM_ROUNDINGS(__float2half, , float, half, false)
OPGEN_SIM_ROUNDINGS(__float2half, _sat, float, half, true)
OPGEN_SIM_ROUNDINGS(__half2int, , half, int32_t, false)
OPGEN_SIM_ROUNDINGS(__half2uint, , half, uint32_t, false)

inline float __half2float(half x) { return x; }
inline half __ushort_as_half(uint16_t x) { return opgen_sim::BitCast<half>(x); }
