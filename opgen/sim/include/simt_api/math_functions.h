// The float functions in which the chip's hardware differs from the host. All others are the host's own.
#pragma once

#include <math.h>

#include "simt_api/common_functions.h"

inline float opgen_sim_sqrtf(float x) { return opgen_sim::ComputeInThread(opgen_sim::VectorOp::kSqrt, x); }
inline float opgen_sim_expf(float x) { return opgen_sim::ComputeInThread(opgen_sim::VectorOp::kExp, x); }
inline float opgen_sim_logf(float x)
{
    return opgen_sim::ComputeInThread(opgen_sim::VectorOp::kLn, x, 0, true);
}
inline float fdividef(float x, float y)
{
    return opgen_sim::ComputeInThread(opgen_sim::VectorOp::kDiv, x, y);
}
inline float __fdividef(float x, float y) { return fdividef(x, y); }
inline float rsqrtf(float x) { return opgen_sim::ComputeInThread(opgen_sim::VectorOp::kRsqrt, x); }

inline float opgen_sim_rintf(float x) { return opgen_sim::RoundInThread(opgen_sim::Rounding::kRint, x); }
inline float opgen_sim_floorf(float x) { return opgen_sim::RoundInThread(opgen_sim::Rounding::kFloor, x); }
inline float opgen_sim_ceilf(float x) { return opgen_sim::RoundInThread(opgen_sim::Rounding::kCeil, x); }
inline float opgen_sim_roundf(float x) { return opgen_sim::RoundInThread(opgen_sim::Rounding::kRound, x); }
inline float opgen_sim_truncf(float x) { return opgen_sim::RoundInThread(opgen_sim::Rounding::kTrunc, x); }

// A NaN loses, and +0 is above -0.
inline float opgen_sim_fmaxf(float x, float y) { return x == y ? (signbit(x) ? y : x) : fmaxf(x, y); }
inline float opgen_sim_fminf(float x, float y) { return x == y ? (signbit(x) ? x : y) : fminf(x, y); }

inline float __saturatef(float x) { return opgen_sim_fminf(opgen_sim_fmaxf(x, 0), 1); }

#define sqrtf opgen_sim_sqrtf
#define expf opgen_sim_expf
#define logf opgen_sim_logf
#define rintf opgen_sim_rintf
#define floorf opgen_sim_floorf
#define ceilf opgen_sim_ceilf
#define roundf opgen_sim_roundf
#define truncf opgen_sim_truncf
#define fmaxf opgen_sim_fmaxf
#define fminf opgen_sim_fminf

// Not templates, so that they win over std::min and std::max where both are in sight.
#define OPGEN_SIM_MIN_MAX(T)                          \
    inline T min(T x, T y) { return y < x ? y : x; } \
    inline T max(T x, T y) { return y > x ? y : x; }

OPGEN_SIM_MIN_MAX(short)
OPGEN_SIM_MIN_MAX(int)
OPGEN_SIM_MIN_MAX(long)
OPGEN_SIM_MIN_MAX(long long)
OPGEN_SIM_MIN_MAX(unsigned char)
OPGEN_SIM_MIN_MAX(unsigned short)
OPGEN_SIM_MIN_MAX(unsigned)
OPGEN_SIM_MIN_MAX(unsigned long)
OPGEN_SIM_MIN_MAX(unsigned long long)
inline float min(float x, float y) { return fminf(x, y); }
inline float max(float x, float y) { return fmaxf(x, y); }

#undef OPGEN_SIM_MIN_MAX

inline uint32_t __umulhi(uint32_t x, uint32_t y) { return uint32_t(uint64_t(x) * y >> 32); }
inline int32_t __mulhi(int32_t x, int32_t y) { return int32_t(int64_t(x) * y >> 32); }
inline uint64_t __umul64hi(uint64_t x, uint64_t y) { return AscendC::Simt::MulHi(x, y); }
inline int64_t __mul64hi(int64_t x, int64_t y) { return AscendC::Simt::MulHi(x, y); }
inline int __clz(int x) { return x == 0 ? 32 : __builtin_clz(x); }
inline int __clz(long x) { return x == 0 ? 64 : __builtin_clzl(x); }
inline int __clz(long long x) { return __clz(long(x)); }
inline int __ffs(int x) { return __builtin_ffs(x); }
inline int __popc(unsigned x) { return __builtin_popcount(x); }
inline int __popc(unsigned long x) { return __builtin_popcountl(x); }
inline int __popc(unsigned long long x) { return __builtin_popcountll(x); }
