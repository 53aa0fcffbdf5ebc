// Fills a tiling context, runs an AI CPU kernel and infers shapes with no Python, and prints the results.
#include <cstdio>

#include "op_common/op_host/infershape_reduce_util.h"
#include "opgen_sim/cann/aicpu/cpu_kernel.h"
#include "opgen_sim/cann/call.h"

namespace aicpu {

const char* const kDouble = "Double";

struct DoubleKernel : CpuKernel {
    uint32_t Compute(CpuKernelContext& ctx) override
    {
        *static_cast<float*>(ctx.Output(0)->GetData()) = 2 * *static_cast<float*>(ctx.Input(0)->GetData());
        return 0;
    }
};
REGISTER_CPU_KERNEL(kDouble, DoubleKernel);

}  // namespace aicpu

IMPL_OP_INFERSHAPE(Sum).InferShape(Ops::Base::InferShape4Reduce);

void PrintReducedShape(bool keeps_dims)
{
    int32_t axes[] = {-1, 0};
    opgen_sim::cann::OperatorCall call{
        "Sum", {{ge::DT_FLOAT, {2, 3, 4}}, {ge::DT_INT32, {2}, axes, true}}, {{}}, {{"keep", keeps_dims}}};
    InferShapes(call);
    std::printf(", shape");
    for (const int64_t size : call.outputs[0].shape) {
        std::printf(" %ld", size);
    }
}

int main()
{
    float x = 21, y = 0;
    const opgen_sim::cann::OperatorCall call{
        "Double", {{ge::DT_FLOAT, {1, 1}, &x}}, {{ge::DT_FLOAT, {1, 1}, &y}}, {{"n", int64_t(7)}}};
    opgen_sim::cann::TilingCall tiling(call);
    const gert::TilingContext* context = tiling.Context();
    const uint32_t status = RunCpuKernel(call);
    std::printf("rank %zu, n %ld, status %u, y %g", context->GetInputShape(0)->GetStorageShape().GetDimNum(),
                *context->GetAttrs()->GetInt(0), status, y);
    PrintReducedShape(true);
    PrintReducedShape(false);
}
