// What CANN's build puts before the kernel file of a registry operator. A direct launch has none of it.
//
// With ASCENDC_TPL_PRE the macros stay undefined, so that the build finds them in the preprocessed text.
#pragma once

#include <cstring>
#include <initializer_list>
#include <limits>
#include <utility>

#include "kernel_operator.h"
#include "opgen_sim/cann/kernel_binary.h"

// Macros, for `#if ORIG_DTYPE_X == DT_FLOAT`.
#define DT_FLOAT 0
#define DT_FLOAT16 1
#define DT_INT8 2
#define DT_INT32 3
#define DT_UINT8 4
#define DT_INT16 6
#define DT_UINT16 7
#define DT_UINT32 8
#define DT_INT64 9
#define DT_UINT64 10
#define DT_DOUBLE 11
#define DT_BOOL 12
#define DT_COMPLEX64 16
#define DT_COMPLEX128 17
#define DT_BF16 27
#define DT_INT4 29
#define DT_COMPLEX32 33
#define FORMAT_NCHW 0
#define FORMAT_NHWC 1
#define FORMAT_ND 2

#undef KERNEL_TASK_TYPE_DEFAULT
#undef __global__

#ifndef ASCENDC_TPL_PRE

using float16_t = half;

#if __NPU_ARCH__ == 2201
// The compiler's own. With the empty pack, any other function of the name wins over these.
template <typename A, typename B, typename... None>
constexpr std::common_type_t<A, B> min(A a, B b, None...) { return b < a ? b : a; }
template <typename A, typename B, typename... None>
constexpr std::common_type_t<A, B> max(A a, B b, None...) { return a < b ? b : a; }
#endif

namespace opgen_sim::cann {

inline LaunchState launch_state;

constexpr size_t Largest(std::initializer_list<size_t> sizes)
{
    size_t largest = 0;
    for (const size_t size : sizes) {
        largest = size > largest ? size : largest;
    }
    return largest;
}

template <typename T>
const T* TilingAt(const uint8_t* tiling, const char* type, Site site)
{
    static_assert(std::is_trivially_copyable_v<T> && std::is_standard_layout_v<T>,
                  "[tiling-data] tiling data must be a plain struct: its bytes are copied to the device");
    if (sizeof(T) > launch_state.tiling_bytes) {
        launch_state.fail_tiling_read(site, type, sizeof(T), launch_state.tiling_bytes);
    }
    return reinterpret_cast<const T*>(tiling);
}

}  // namespace opgen_sim::cann

namespace AscendC {

constexpr size_t RESERVED_WORKSPACE = 16 << 20;

// The entry's `workspace` already points past the system's part, and these ignore their argument.
inline GM_ADDR GetUserWorkspace(GM_ADDR) { return opgen_sim::cann::launch_state.user_workspace; }
inline void SetSysWorkspace(GM_ADDR) {}

}  // namespace AscendC

#define __global__
#define __tiling_data_ptr__
#define KERNEL_TASK_TYPE_DEFAULT(type)
#define KERNEL_TASK_TYPE(key, type)
#define REGISTER_TILING_DEFAULT(type)
#define REGISTER_TILING_FOR_TILINGKEY(condition, type)
#define REGISTER_NONE_TILING
#define TILING_KEY_IS(value) (::opgen_sim::cann::launch_state.key == uint64_t(value))

#define OPGEN_SIM_TILING_AT(type, tiling) \
    ::opgen_sim::cann::TilingAt<type>(tiling, #type, {__FILE__, __LINE__})
#define GET_TILING_DATA_WITH_STRUCT(type, name, tiling) type name = *OPGEN_SIM_TILING_AT(type, tiling)
#define GET_TILING_DATA_PTR_WITH_STRUCT(type, name, tiling) \
    const type* name = OPGEN_SIM_TILING_AT(type, tiling)
#define COPY_TILING_WITH_STRUCT(type, source, name) \
    const type opgen_sim_copy_##name = *(source);   \
    const type* name = &opgen_sim_copy_##name
#define GET_TILING_DATA_MEMBER(type, member, name, tiling) \
    auto name = OPGEN_SIM_TILING_AT(type, tiling)->member
// The build defines OPGEN_SIM_DEFAULT_TILING as the struct that the kernel or the host registers.
#define GET_TILING_DATA(name, tiling) GET_TILING_DATA_WITH_STRUCT(OPGEN_SIM_DEFAULT_TILING, name, tiling)

#endif
