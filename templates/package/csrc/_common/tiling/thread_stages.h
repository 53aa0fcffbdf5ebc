// Tiling a stage for SIMT threads. It neither reduces nor looks rows up.
#pragma once

#include "_common/tiling/row_problem.h"
#include "_common/tiling/thread_tiler.h"

namespace opgen::simt {

// A routine whose one result is the same wherever two of its inputs, both indices, differ.
struct Diagonal {
    int first;
    int second;
    bool isZeroElsewhere;
};

// The one dimension along which an index counts from 0, or -1.
inline int CountedDimension(const Axes& axes, const std::vector<Element>& operands, int index)
{
    const auto varies = [index](const Axis& axis) { return axis.strides[index] != 0; };
    const auto axis = std::find_if(axes.begin(), axes.end(), varies);
    const bool counts = std::count_if(axes.begin(), axes.end(), varies) == 1 && axis->strides[index] == 1;
    return counts && operands[index].bits == 0 ? static_cast<int>(axis - axes.begin()) : -1;
}

// Makes one dimension of the two, if the result is dense and its diagonal then comes in the order of memory.
inline bool KeepDiagonal(Axes& axes, const std::vector<Element>& operands, const Diagonal& diagonal)
{
    const int first = CountedDimension(axes, operands, diagonal.first);
    const int second = CountedDimension(axes, operands, diagonal.second);
    int64_t run = 1;
    for (const Axis& axis : axes) {
        run = axis.strides.back() == run ? run * axis.size : -1;
    }
    if (run < 0 || first < 0 || second < 0 || std::abs(first - second) != 1) {
        return false;
    }
    axes[first].size = std::min(axes[first].size, axes[second].size);
    for (size_t at = 0; at < operands.size(); ++at) {
        axes[first].strides[at] += axes[second].strides[at];
    }
    axes.erase(axes.begin() + second);
    return true;
}

template <typename Plan, typename LayoutType>
void TileThreads(Plan& plan, uint32_t key, LayoutType& layout, const rows::Problem& problem, Uses inputs,
                 Uses outputs, const TilingOptions& options, Diagonal diagonal = {})
{
    Axes axes(1 + problem.space.dims);
    std::vector<Element> operands;
    for (const bool isOutput : {false, true}) {
        for (const Use& use : isOutput ? outputs : inputs) {
            const rows::Tensor& tensor = problem.tensors[use.tensor];
            const bool moves =
                tensor.source == Source::kMemory && !IsOtherForm(use.form, tensor.stored, isOutput);
            operands.push_back({moves ? static_cast<uint32_t>(tensor.stored) : kNoTensor,
                                NumberBits(use.form, tensor.real, tensor.origin)});
            for (size_t dim = 0; dim < axes.size(); ++dim) {
                axes[dim].size = dim == 0 ? problem.space.cols : problem.space.shape[dim - 1];
                axes[dim].strides.push_back(dim == 0 ? tensor.colStride : tensor.stride[dim - 1]);
            }
        }
    }
    // Neighbouring threads should write neighbouring elements, and a dimension of 1 needs no division.
    std::stable_sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
        return std::make_pair(a.size == 1, a.strides.back()) < std::make_pair(b.size == 1, b.strides.back());
    });
    while (axes.size() > 1 && axes.back().size == 1) {
        axes.pop_back();
    }

    const int64_t elements = ElementsIn(axes);
    plan.cores = Cores(elements, problem.cores, options);
    if (diagonal.isZeroElsewhere && KeepDiagonal(axes, operands, diagonal)) {
        Zeros& zeros = layout.zeros;
        zeros.elementBytes = problem.tensors[outputs.begin()->tensor].elementBytes;
        zeros.bytes = elements * zeros.elementBytes;
        zeros.bytesPerCore = ((zeros.bytes - 1) / kGmLineBytes / plan.cores + 1) * kGmLineBytes;
        plan.cores = static_cast<uint32_t>((zeros.bytes - 1) / zeros.bytesPerCore + 1);
    }
    FillTable(plan, key, layout, axes, operands);
}

}  // namespace opgen::simt
