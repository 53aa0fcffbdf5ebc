// Tiling for a custom body that takes whole rows.
#pragma once

#include <algorithm>
#include <array>

#include "_common/tiling/body_layout.h"
#include "_common/tiling/call.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/ub_allocator.h"

namespace opgen::body {

using Kernel = GeneralKernel<Layout>;

struct Tensor {
    uint8_t* address;
    Dtype dtype;
    int64_t width;  // 0 for one that is absent
    bool isShared;  // all rows have the same
};

// One launch. It has at least one row.
struct Problem {
    const Call& call;
    int64_t rows;
    const Tensor* tensors;  // the tensor arguments, then the results
    int cores;

    template <size_t kCount>
    std::array<uint8_t*, kCount> Addresses() const
    {
        std::array<uint8_t*, kCount> addresses{};
        std::transform(tensors, tensors + kCount, addresses.begin(), [](auto& one) { return one.address; });
        return addresses;
    }
};

inline int64_t LanesFor(int64_t width) { return RoundUp(std::max<int64_t>(width, 1), kCompareLanes); }

inline void Place(UbAllocator& allocator, const OperandUse<Layout>& use, const Tensor& tensor,
                  UbAllocator::Region queue)
{
    Layout& layout = *use.layout;
    const int64_t lanes = LanesFor(tensor.width);
    layout.width = static_cast<uint16_t>(tensor.width);
    layout.isShared = tensor.isShared;
    layout.operand.stored = tensor.dtype;
    layout.operand.queued = allocator.Take(queue, lanes * ElementBytes(tensor.dtype));
    allocator.TakeLanes(layout.operand, use.form, UbAllocator::kLow, lanes);
    allocator.NeedHalves(ElementBytes(tensor.dtype) == 1 ? lanes : 0);
}

// Raises if a row does not fit in UB.
template <typename Plan>
void TileRows(Plan& plan, const Problem& problem, const Kernel& kernel, const TilingOptions& options)
{
    int64_t widest = 0;
    for (size_t at = 0; at < kernel.inputs.size() + kernel.outputs.size(); ++at) {
        widest = std::max(widest, problem.tensors[at].width);
    }
    const Lengths lengths{LanesFor(widest)};
    UbAllocator allocator(lengths, kernel.temporaries(lengths), /*outQueueIsHigh=*/false, kBlockBytes);
    for (const auto& use : kernel.inputs) {
        Place(allocator, use, problem.tensors[use.tensor], UbAllocator::kInQueue);
    }
    for (const auto& use : kernel.outputs) {
        Place(allocator, use, problem.tensors[use.tensor], UbAllocator::kOutQueue);
    }
    allocator.Finish(plan.ub);
    const int64_t room =
        options.ubBudget - allocator.Bytes(UbAllocator::kLow) - allocator.Bytes(UbAllocator::kStaging);
    const int64_t buffers = std::min(options.buffers, room / (allocator.Bytes(UbAllocator::kInQueue) +
                                                              allocator.Bytes(UbAllocator::kOutQueue)));
    if (buffers < 1) {
        problem.call.Refuse(
            "a row of " + std::to_string(problem.tensors[0].width) +
            " elements does not fit in UB with the rows of the other tensors and the scratch buffers");
    }
    plan.ub.inBuffers = plan.ub.outBuffers = static_cast<uint8_t>(buffers);
    plan.tiling.rows = problem.rows;
    plan.key = kernel.key;
    plan.cores = static_cast<uint32_t>(std::min({problem.rows, options.maxCores, int64_t{problem.cores}}));
}

}  // namespace opgen::body
