// Tiling for a custom body that takes whole rows. Each tensor is dense, and a row is its last dimension.
#pragma once

#include <algorithm>

#include "_common/tiling/tiler.h"

namespace opgen::body {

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
};

struct Operand {
    uint32_t width;
    uint32_t queueOffset;
    uint16_t place;
    uint8_t bytes;  // of an element
    bool isShared;
    Dtype stored;
    Form form;
};

template <int kInputCount, int kOutputCount, int kPlaceCount>
struct Layout {
    static constexpr int kInputs = kInputCount;
    static constexpr int kOperands = kInputCount + kOutputCount;
    static constexpr int kPlaces = kPlaceCount;

    int64_t rows;
    uint32_t buffers;
    uint32_t inQueue;
    uint32_t outQueue;
    uint32_t work;
    uint32_t halves;           // in `work`: where 8-bit types pass through float16
    uint32_t places[kPlaces];  // in `work`: the operands' planes, the scratch buffers, and then the masks
    Operand operands[kOperands];
};

// Returns the number of cores to launch, or 0 if a row does not fit in UB.
template <typename LayoutType>
uint32_t Tile(LayoutType& layout, const Problem& problem, std::initializer_list<Form> forms, int masks,
              const TilingOptions& options)
{
    const auto take = [](int64_t& used, int64_t elements, int64_t bits) {
        const int64_t lanes =
            std::max<int64_t>(1, (elements + kCompareLanes - 1) / kCompareLanes) * kCompareLanes;
        const int64_t start = used;
        used += (lanes * bits / 8 + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
        return static_cast<uint32_t>(start);
    };
    int64_t inQueue = 0, outQueue = 0, work = 0, widest = 0, widestBytes = 0;
    uint16_t place = 0;
    for (int at = 0; at < LayoutType::kOperands; ++at) {
        const Tensor& tensor = problem.tensors[at];
        if (tensor.width > options.ubBudget) {
            return 0;
        }
        const auto bytes = static_cast<uint8_t>(ElementBytes(tensor.dtype));
        const uint32_t offset = take(at < LayoutType::kInputs ? inQueue : outQueue, tensor.width, 8 * bytes);
        const Form form = forms.begin()[at];
        layout.operands[at] = {
            static_cast<uint32_t>(tensor.width), offset, place, bytes, tensor.isShared, tensor.dtype, form};
        for (int plane = 0; plane < (form == Form::kInt64 ? 2 : 1); ++plane) {
            layout.places[place++] = take(work, tensor.width, 32);
        }
        widest = std::max(widest, tensor.width);
        widestBytes = bytes == 1 ? std::max(widestBytes, tensor.width) : widestBytes;
    }
    for (; place < LayoutType::kPlaces; ++place) {
        layout.places[place] = take(work, widest, place < LayoutType::kPlaces - masks ? 32 : 1);
    }
    layout.halves = take(work, widestBytes, 16);

    const int64_t buffers = std::min(options.buffers, (options.ubBudget - work) / (inQueue + outQueue));
    if (buffers < 1) {
        return 0;
    }
    layout.rows = problem.rows;
    layout.buffers = static_cast<uint32_t>(buffers);
    layout.inQueue = static_cast<uint32_t>(inQueue);
    layout.outQueue = static_cast<uint32_t>(outQueue);
    layout.work = static_cast<uint32_t>(work);
    return static_cast<uint32_t>(std::min({problem.rows, options.maxCores, int64_t{problem.cores}}));
}

}  // namespace opgen::body
