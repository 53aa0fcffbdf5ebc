#pragma once

#include <functional>

#include "cpu_context.h"

namespace aicpu {

class CpuKernelUtils {
public:
    // Calls work(begin, end) for uneven ranges that cover [0, total), in a shuffled order.
    static uint32_t ParallelFor(const CpuKernelContext& ctx, int64_t total, int64_t per_unit_size,
                                const std::function<void(int64_t, int64_t)>& work);
    static uint32_t GetCPUNum(const CpuKernelContext& ctx);
};

}  // namespace aicpu
