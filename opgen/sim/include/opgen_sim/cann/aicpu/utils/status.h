#pragma once

#include <cstdint>

namespace aicpu {

using KernelStatus = uint32_t;
constexpr uint32_t KERNEL_STATUS_OK = 0;
constexpr uint32_t KERNEL_STATUS_PARAM_INVALID = 1;
constexpr uint32_t KERNEL_STATUS_INNER_ERROR = 2;

}  // namespace aicpu
