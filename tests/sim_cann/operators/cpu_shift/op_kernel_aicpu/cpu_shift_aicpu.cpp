// y = x + shift over bytes. `mistake` picks one of the marked faults.
#include "cpu_kernel.h"
#include "cpu_kernel_utils.h"
#include "utils/kernel_util.h"

namespace aicpu {
namespace {

const char* const kCpuShift = "CpuShift";

void Misbehave(CpuKernelContext& ctx, const std::string& mistake, uint8_t* x, uint8_t* y, int64_t count)
{
    volatile int64_t sink = 0;
    if (mistake == "far_write") {
        // fault far_write: gm-bounds: touches byte 5000 of output 0, which has 1000 bytes
        y[5000] = 0;
    } else if (mistake == "far_read") {
        // fault far_read: gm-bounds: touches byte 1016 of input 0
        sink = x[count + 16];
    } else if (mistake == "writes_input") {
        // fault writes_input: const-input: writes byte 3 of input 0
        x[3] = 0;
    } else if (mistake == "no_unit") {
        // fault no_unit: parallel-for: a per-unit size of 0
        CpuKernelUtils::ParallelFor(ctx, count, count / 2000, [](int64_t, int64_t) {});
    } else if (mistake == "wrong_getter") {
        // fault wrong_getter: attribute-type: 'shift' is Int and is read with GetFloat
        sink = ctx.GetAttr("shift")->GetFloat();
    } else if (mistake == "past_the_rank") {
        // fault past_the_rank: shape-index: rank 1 has no dimension 1
        sink = ctx.Input(0)->GetTensorShape()->GetDimSize(1);
    } else if (mistake == "absent_input") {
        // fault absent_input: crash: the AI CPU kernel touches the invalid address
        sink = ctx.Input(1)->GetDataType();
    } else if (mistake == "one_after") {
        y[count] = 0;
    } else if (mistake == "one_before") {
        y[-1] = 0;
    } else if (mistake == "throws") {
        sink = std::stoi("");
    }
}

}  // namespace

class CpuShiftKernel : public CpuKernel {
    uint32_t Compute(CpuKernelContext& ctx) override
    {
        KERNEL_HANDLE_ERROR(NormalCheck(ctx, 1, 1, {"shift", "mistake"}), "bad arguments");
        const DataType dtype = ctx.Input(0)->GetDataType();
        KERNEL_CHECK_FALSE(dtype == DT_UINT8, KERNEL_STATUS_PARAM_INVALID, "no %s", DTypeStr(dtype).c_str());
        auto* x = static_cast<uint8_t*>(ctx.Input(0)->GetData());
        auto* y = static_cast<uint8_t*>(ctx.Output(0)->GetData());
        const std::string mistake = ctx.GetAttr("mistake")->GetString();
        const int64_t count = ctx.Input(0)->NumElements() - (mistake == "one_too_few");
        Misbehave(ctx, mistake, x, y, count);

        const int64_t shift = ctx.GetAttr("shift")->GetInt();
        int64_t cursor = 0;
        return CpuKernelUtils::ParallelFor(ctx, count, 10, [&](int64_t begin, int64_t end) {
            for (int64_t i = begin; i < end; ++i) {
                y[mistake == "expects_order" ? cursor++ : i] = x[i] + shift;
            }
        });
    }
};

// fault one_after: gm-bounds: writes byte 1000 of output 0
// fault one_before: gm-bounds: writes byte -1 of output 0
// fault one_too_few: unwritten-output: element 999 of the 1000 of output 0
REGISTER_CPU_KERNEL(kCpuShift, CpuShiftKernel);

}  // namespace aicpu
