// Declares what the reference's sqrt_aicpu.cpp defines.
#pragma once

#include "cpu_kernel.h"

namespace aicpu {

struct SqrtCpuKernel : CpuKernel {
    uint32_t Compute(CpuKernelContext& context) override;
    template <typename Real>
    uint32_t DoComputeReal(const CpuKernelContext& context);
    template <typename Complex>
    uint32_t DoComputeComplex(const CpuKernelContext& context);
};

}  // namespace aicpu
