// SIMT's conversions to and from bfloat16_t.
#pragma once

#include "simt_api/device_functions.h"

OPGEN_SIM_CONVERSION(__float2bfloat16, float, bfloat16_t, kRint, false)
OPGEN_SIM_ROUNDINGS(__float2bfloat16, , float, bfloat16_t, false)
OPGEN_SIM_ROUNDINGS(__float2bfloat16, _sat, float, bfloat16_t, true)
OPGEN_SIM_ROUNDINGS(__bfloat162int, , bfloat16_t, int32_t, false)
OPGEN_SIM_ROUNDINGS(__bfloat162uint, , bfloat16_t, uint32_t, false)

inline float __bfloat162float(bfloat16_t x) { return x; }
inline bfloat16_t __ushort_as_bfloat16(uint16_t x) { return opgen_sim::BitCast<bfloat16_t>(x); }
