// Tiling a stage for SIMT threads. It neither reduces nor looks rows up.
#pragma once

#include "_common/tiling/lane.h"
#include "_common/tiling/row_tiler.h"
#include "_common/tiling/thread_tiler.h"

namespace opgen::simt {

struct StageOperand {
    int number;  // among the stage's inputs, or among its outputs
    Form form;
};

// A routine whose one result is the same wherever two of its inputs, both indices, differ.
struct Diagonal {
    int first;
    int second;
    bool isZeroElsewhere;
};

// The one dimension along which an index counts from 0, or -1.
inline int CountedDimension(const Axes& axes, const std::vector<Source>& operands, int index)
{
    const auto varies = [index](const Axis& axis) { return axis.strides[index] != 0; };
    const auto axis = std::find_if(axes.begin(), axes.end(), varies);
    const bool counts = std::count_if(axes.begin(), axes.end(), varies) == 1 && axis->strides[index] == 1;
    return counts && operands[index].fill[0] == 0 ? static_cast<int>(axis - axes.begin()) : -1;
}

// Makes one dimension of the two, if the result is dense and its diagonal then comes in the order of memory.
inline bool KeepDiagonal(Axes& axes, const std::vector<Source>& operands, const Diagonal& diagonal)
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

template <typename LayoutType>
Grid Tile(LayoutType& layout, const rows::Problem& problem, std::initializer_list<StageOperand> inputs,
          std::initializer_list<StageOperand> outputs, const TilingOptions& options, Diagonal diagonal = {})
{
    Axes axes(1 + problem.space.dims);
    std::vector<Source> operands;
    const auto add = [&](const rows::Tensor& tensor, Form form, bool isOutput) {
        // A routine for mixed dtypes names a tensor in both forms, and uses the one that its dtype calls for.
        const bool isOtherForm =
            IsFloating(tensor.stored) ? form != Form::kFloat : form == Form::kFloat && isOutput;
        const bool moves = tensor.source == rows::Source::kMemory && !isOtherForm;
        const Number whole = tensor.origin;
        const int32_t low = form == Form::kFloat ? lane::Bitcast<int32_t>(tensor.real) : whole.Low();
        operands.push_back({moves ? static_cast<uint32_t>(tensor.stored) : kNoTensor, {low, whole.High()}});
        for (size_t dim = 0; dim < axes.size(); ++dim) {
            axes[dim].size = dim == 0 ? problem.space.cols : problem.space.shape[dim - 1];
            axes[dim].strides.push_back(dim == 0 ? tensor.colStride : tensor.stride[dim - 1]);
        }
    };
    for (const StageOperand& input : inputs) {
        add(problem.tensors[input.number], input.form, false);
    }
    for (const StageOperand& output : outputs) {
        add(problem.tensors[problem.inputs + output.number], output.form, true);
    }
    // Neighbouring threads should write neighbouring elements, and a dimension of 1 needs no division.
    std::stable_sort(axes.begin(), axes.end(), [](const Axis& a, const Axis& b) {
        return std::make_pair(a.size == 1, a.strides.back()) < std::make_pair(b.size == 1, b.strides.back());
    });
    while (axes.size() > 1 && axes.back().size == 1) {
        axes.pop_back();
    }

    const int64_t elements = ElementsIn(axes);
    uint32_t cores = Cores(elements, problem.cores, options);
    if (diagonal.isZeroElsewhere && KeepDiagonal(axes, operands, diagonal)) {
        constexpr uint64_t kGmLineBytes = 512;
        Zeros& zeros = layout.zeros;
        zeros.elementBytes = problem.tensors[problem.inputs + outputs.begin()->number].elementBytes;
        zeros.bytes = elements * zeros.elementBytes;
        zeros.bytesPerCore = ((zeros.bytes - 1) / kGmLineBytes / cores + 1) * kGmLineBytes;
        cores = static_cast<uint32_t>((zeros.bytes - 1) / zeros.bytesPerCore + 1);
    }
    return FillTable(layout, axes, operands, cores);
}

}  // namespace opgen::simt
