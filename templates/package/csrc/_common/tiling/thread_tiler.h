// Tiling for SIMT kernels: the cores, the width of an index, and the numbers that divide one.
#pragma once

#include <algorithm>
#include <vector>

#include "_common/tiling/problem.h"
#include "_common/tiling/thread_layout.h"
#include "_common/tiling/ub_allocator.h"

namespace opgen::simt {

// Below this, no sum of two 32-bit indices wraps.
constexpr int64_t kIndex32Limit = INT32_MAX;

// A dimension of the elements that threads visit.
struct Axis {
    int64_t size;
    std::vector<int64_t> strides;  // by operand
};

// Innermost first.
using Axes = std::vector<Axis>;

struct Use {
    int tensor;  // among the problem's
    Form form;
};

using Uses = std::initializer_list<Use>;

// What a thread reads or writes for an operand.
struct Element {
    uint32_t stored;
    int64_t bits;  // of a number, or of an iota's first value
};

// n / size is (high(n * magic) + n) >> shift, for any n that leaves the top bit of its index clear.
inline void DescribeDimension(uint64_t* words, uint64_t size, bool isWide)
{
    uint64_t shift = 0;
    while (uint64_t{1} << shift < size) {
        ++shift;
    }
    const unsigned __int128 excess = (uint64_t{1} << shift) - size;
    words[kSize] = size;
    words[kMagic] = static_cast<uint64_t>((excess << (isWide ? 64 : 32)) / size) + 1;
    words[kShift] = shift;
}

inline int64_t ElementsIn(const Axes& axes)
{
    int64_t elements = 1;
    for (const Axis& axis : axes) {
        elements *= axis.size;
    }
    return elements;
}

inline uint32_t Cores(int64_t elements, int available, const TilingOptions& options)
{
    const int64_t most = std::min<int64_t>(available, options.maxCores);
    return static_cast<uint32_t>(std::clamp<int64_t>(elements / options.minElemsPerCore, 1, most));
}

// The key after `key` is for indices of 64 bits.
template <typename Plan, typename LayoutType>
void FillTable(Plan& plan, uint32_t key, LayoutType& layout, const Axes& axes,
               const std::vector<Element>& operands)
{
    int64_t farthest = layout.count = ElementsIn(axes);
    for (size_t at = 0; at < operands.size(); ++at) {
        uint64_t* words = layout.table + kFirstOperandWord + at * kOperandWords;
        words[kStored] = operands[at].stored;
        words[kFillLow] = static_cast<uint32_t>(operands[at].bits);
        words[kFillHigh] = static_cast<uint32_t>(operands[at].bits >> 32);
        int64_t last = 0;
        for (size_t dim = 0; dim < axes.size(); ++dim) {
            words[kStrides + dim] = axes[dim].strides[at];
            last += (axes[dim].size - 1) * axes[dim].strides[at];
        }
        farthest = std::max(farthest, last);
    }
    const bool isWide = farthest > kIndex32Limit;
    layout.table[0] = axes.size();
    for (size_t dim = 0; dim < axes.size(); ++dim) {
        DescribeDimension(layout.table + kFirstDimWord + dim * kDimWords, axes[dim].size, isWide);
    }
    const uint32_t tableBytes = (sizeof(layout.table) + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
    plan.key = key + isWide;
    plan.dynamicUb = tableBytes + (layout.zeros.bytes > 0 ? kZeroBytes : 0);  // the rest is the data cache's
}

template <typename Plan, typename LayoutType>
void TileThreads(Plan& plan, uint32_t key, LayoutType& layout, const Problem& problem, Uses inputs,
                 Uses outputs, const TilingOptions& options)
{
    Axes axes(problem.rank);
    std::vector<Element> operands;
    for (const bool isOutput : {false, true}) {
        for (const Use& use : isOutput ? outputs : inputs) {
            const TensorView& view = problem.tensors[use.tensor];
            const bool moves = view.address != nullptr && !IsOtherForm(use.form, view.dtype, isOutput);
            operands.push_back({moves ? static_cast<uint32_t>(view.dtype) : kNoTensor,
                                NumberBits(use.form, view.number.Float(), view.number.Integer())});
            for (int dim = 0; dim < problem.rank; ++dim) {
                axes[dim].size = problem.shape[dim];
                axes[dim].strides.push_back(view.stride[dim]);
            }
        }
    }
    plan.cores = Cores(ElementsIn(axes), problem.cores, options);
    FillTable(plan, key, layout, axes, operands);
}

}  // namespace opgen::simt
