// What the vendor's compiler builds in: qualifiers, the 16-bit floats, pipes and event ids.
#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "opgen_sim/calls/system.h"
#include "opgen_sim/calls/work.h"
#include "opgen_sim/float16.h"

#ifndef __NPU_ARCH__
#define __NPU_ARCH__ 2201
#endif
#if __NPU_ARCH__ == 2201
#define __CCE_AICORE__ 220
#elif __NPU_ARCH__ == 3510
#define __CCE_AICORE__ 310
#else
#error "the simulator models __NPU_ARCH__ 2201 and 3510"
#endif

#ifndef __global__  // a build may give kernels attributes
#define __global__
#endif
#define __aicore__
#define __host__
#define __vector__
#define __cube__
#define __mix__(cube, vector)
#define __schedmode__(mode)
#define __gm__
#define __ubuf__
#define GM_ADDR uint8_t*

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#endif
#ifndef unlikely
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define ASCEND_IS_AIV constexpr(true)
#define ASCEND_IS_AIC constexpr(false)
#define ASCEND_IS_NOT_AIV constexpr(false)
#define ASCEND_IS_NOT_AIC constexpr(true)

#define KERNEL_TYPE_AIV_ONLY kVector
#define KERNEL_TYPE_MIX_AIV_1_0 kMixVector
#define KERNEL_TYPE_AIC_ONLY kWithCube
#define KERNEL_TYPE_MIX_AIC_1_0 kWithCube
#define KERNEL_TYPE_MIX_AIC_1_1 kWithCube
#define KERNEL_TYPE_MIX_AIC_1_2 kWithCube
#define KERNEL_TASK_TYPE_DEFAULT(type)                            \
    ::opgen_sim::DeclareKernelKind(::opgen_sim::KernelKind::type, \
                                   {"KERNEL_TASK_TYPE_DEFAULT", {__FILE__, __LINE__}})

using half = opgen_sim::Half;
using bfloat16_t = opgen_sim::Bfloat16;
#if __NPU_ARCH__ == 3510
// Only Reg::Cast takes these.
enum class fp8_e4m3fn_t : uint8_t {};
enum class fp8_e5m2_t : uint8_t {};
#endif
using float32_t = float;
#ifndef __aarch64__  // where torch's headers bring in Arm's type of this name
using float16_t = half;
#endif

using opgen_sim::builtins::block_idx;
using opgen_sim::builtins::block_num;

enum pipe_t { PIPE_S, PIPE_V, PIPE_M, PIPE_MTE1, PIPE_MTE2, PIPE_MTE3, PIPE_ALL, PIPE_FIX = 10 };

enum event_t { EVENT_ID0, EVENT_ID1, EVENT_ID2, EVENT_ID3, EVENT_ID4, EVENT_ID5, EVENT_ID6, EVENT_ID7 };

namespace opgen_sim {

// For operators that are templates, so that a float on one side does not convert its way into them.
template <typename T>
using Float16Only = std::enable_if_t<std::is_same_v<T, Half> || std::is_same_v<T, Bfloat16>, T>;

#if __NPU_ARCH__ == 2201
// The scalar unit has no 16-bit float arithmetic: convert to float first.
template <typename T> Float16Only<T> operator+(T, T) = delete;
template <typename T> Float16Only<T> operator-(T, T) = delete;
template <typename T> Float16Only<T> operator*(T, T) = delete;
template <typename T> Float16Only<T> operator/(T, T) = delete;
#endif

}  // namespace opgen_sim

namespace AscendC {

constexpr int32_t MIX = 0;
constexpr int32_t AIC = 1;
constexpr int32_t AIV = 2;

constexpr int32_t ONE_BYTE_BIT_SIZE = 8;
constexpr int32_t ONE_BLK_SIZE = 32;
constexpr uint32_t ONE_BLK_HALF_NUM = 16;
constexpr uint32_t ONE_BLK_FLOAT_NUM = 8;
constexpr uint8_t B16_DATA_NUM_PER_BLOCK = 16;
constexpr uint8_t B32_DATA_NUM_PER_BLOCK = 8;
constexpr int32_t B16_DATA_NUM_PER_REPEAT = 128;
constexpr int32_t B32_DATA_NUM_PER_REPEAT = 64;
constexpr uint64_t FULL_MASK = UINT64_MAX;
constexpr int32_t DEFAULT_C0_SIZE = 32;
constexpr int32_t ONE_REPEAT_BYTE_SIZE = 256;
constexpr int32_t DEFAULT_BLK_NUM = 8;
constexpr int32_t DEFAULT_BLK_STRIDE = 1;
constexpr int32_t DEFAULT_REPEAT_STRIDE = 8;
constexpr int32_t MAX_REPEAT_TIMES = 255;
constexpr uint32_t TOTAL_UB_SIZE = (__NPU_ARCH__ == 2201 ? 192 : 248) * 1024;
constexpr uint32_t TOTAL_VEC_LOCAL_SIZE = (__NPU_ARCH__ == 2201 ? 184 : 248) * 1024;

template <typename T, typename U>
using IsSameType = std::is_same<T, U>;

template <typename T, typename... Types>
constexpr bool SupportType()
{
    return (std::is_same_v<T, Types> || ...);
}

template <bool condition, typename T, typename U>
using Conditional = std::conditional<condition, T, U>;

namespace Std {
using std::conditional;
using std::conditional_t;
using std::enable_if;
using std::enable_if_t;
using std::is_same;
using std::is_same_v;
}  // namespace Std

}  // namespace AscendC

constexpr int32_t g_coreType = AscendC::AIV;
