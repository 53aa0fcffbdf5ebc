#pragma once

#include <functional>

#include "cpu_context.h"
#include "opgen_sim/calls/types.h"

namespace aicpu {

class CpuKernel {
public:
    virtual ~CpuKernel() = default;
    virtual uint32_t Compute(CpuKernelContext& ctx) = 0;
};

using KERNEL_CREATOR_FUN = std::function<std::shared_ptr<CpuKernel>()>;

bool RegistCpuKernel(const std::string& op, const KERNEL_CREATOR_FUN& create);

}  // namespace aicpu

namespace opgen_sim::cann {
bool AddCpuKernel(const std::string& op, const aicpu::KERNEL_CREATOR_FUN& create, Site site);
}

// As in CANN, `op` is pasted into a name, so it cannot be a string literal, and CpuKernel must be in scope.
#define REGISTER_CPU_KERNEL(op, Kernel)                                                            \
    [[maybe_unused]] static const bool opgen_sim_registers_##op = ::opgen_sim::cann::AddCpuKernel( \
        op, [] { return std::shared_ptr<CpuKernel>(new Kernel()); }, {__FILE__, __LINE__})
#define REGISTER_CPU_KERNELV2 REGISTER_CPU_KERNEL
