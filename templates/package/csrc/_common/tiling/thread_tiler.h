// Tiling for SIMT kernels: the cores, the width of an index, and the numbers that divide one.
#pragma once

#include <algorithm>

#include "_common/tiling/thread_layout.h"
#include "_common/tiling/tiler.h"

namespace opgen::simt {

// Below this, no sum of two 32-bit indices wraps.
constexpr int64_t kNarrowIndexLimit = INT32_MAX;

struct Grid {
    uint32_t cores;
    bool isWide;  // indices need 64 bits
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

inline uint32_t Cores(int64_t elements, int available, const TilingOptions& options)
{
    const int64_t most = std::min<int64_t>(available, options.maxCores);
    return static_cast<uint32_t>(std::clamp<int64_t>(elements / options.minElemsPerCore, 1, most));
}

template <typename LayoutType>
Grid Tile(LayoutType& layout, const Problem& problem, const RoutineNeeds& needs, const TilingOptions& options)
{
    int64_t elements = 1;
    for (int dim = 0; dim < problem.rank; ++dim) {
        elements *= problem.shape[dim];
    }
    int64_t farthest = elements;
    uint64_t* words = layout.table + kFirstOperandWord;
    const auto add = [&](const Operand& operand) {
        words[kStored] = operand.access == Access::kDense ? static_cast<uint64_t>(operand.stored) : kNoTensor;
        words[kFillLow] = static_cast<uint32_t>(operand.fill[0]);
        words[kFillHigh] = static_cast<uint32_t>(operand.fill[1]);
        int64_t last = 0;
        for (int dim = 0; dim < problem.rank; ++dim) {
            words[kStrides + dim] = operand.stride[dim];
            last += (problem.shape[dim] - 1) * operand.stride[dim];
        }
        farthest = std::max(farthest, last);
        words += kOperandWords;
    };
    for (const RoutineNeeds::Input& input : needs.inputs) {
        add(DescribeOperand(problem, input.tensor, input.form, Access::kFill));
    }
    for (const RoutineNeeds::Output& output : needs.outputs) {
        add(DescribeOperand(problem, output.tensor, output.form, Access::kSkip));
    }

    const bool isWide = farthest > kNarrowIndexLimit;
    layout.count = elements;
    layout.table[0] = problem.rank;
    for (int dim = 0; dim < problem.rank; ++dim) {
        DescribeDimension(layout.table + kFirstDimWord + dim * kDimWords, problem.shape[dim], isWide);
    }
    return {Cores(elements, problem.cores, options), isWide};
}

}  // namespace opgen::simt
