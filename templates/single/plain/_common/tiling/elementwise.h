// The kernels take contiguous tensors of one shape, in certain dtypes. Other tensors are copied.
#pragma once

#include "_common/tiling/blocks.h"
#include "_common/tiling/call.h"
#include "torch_npu/csrc/core/npu/NPUFormat.h"

namespace opgen {

constexpr int64_t kFormatNchw = 0;
constexpr int64_t kFormatNd = 2;

// In torch_npu's private formats, the strides do not say where an element is.
inline bool HasPlainFormat(const at::Tensor& tensor)
{
    const int64_t format = at_npu::native::get_npu_format(tensor);
    return format == kFormatNd || format == kFormatNchw;
}

// Whether a kernel computes the same from a converted copy. It would read any dtype into float32 alike.
inline bool Holds(Dtype to, Dtype from)
{
    return to == Dtype::kFloat32 || (Promote(from, to) == to && !PromotionRounds(from, to));
}

// Whether converting a stored result gives what a kernel for that dtype would.
inline bool Gives(Dtype stored, Dtype wanted)
{
    return stored == wanted ||
           (Holds(stored, wanted) && IsFloating(stored) == IsFloating(wanted) && wanted != Dtype::kBool);
}

struct Operand {
    at::Tensor tensor;
    Dtype dtype;
    std::optional<Dtype> inKernel{};  // none if the kernel does not touch it
    at::Tensor copy{};
};

class Problem {
public:
    Problem(const Call& described, std::initializer_list<int> inputs, const std::vector<at::Tensor>& results,
            int vectorCores)
        : call(described), cores(vectorCores), inputs_(inputs.size())
    {
        for (int input : inputs) {
            operands.push_back({call.Has(input) ? call.TensorAt(input) : at::Tensor(), call.DtypeOf(input)});
        }
        for (size_t index = 0; index < results.size(); ++index) {
            std::for_each(results.begin(), results.begin() + index,
                          [&](const at::Tensor& other) { at::assert_no_overlap(other, results[index]); });
            operands.push_back({results[index], call.ResultDtype(index)});
        }
    }

    int64_t Elements() const { return operands.back().tensor.numel(); }

    // Gives the address of each operand, or of its copy.
    std::vector<uint8_t*> MakeContiguous()
    {
        const at::Tensor& result = operands.back().tensor;
        std::vector<uint8_t*> addresses(operands.size());
        for (size_t slot = 0; slot < operands.size(); ++slot) {
            auto& [tensor, dtype, inKernel, copy] = operands[slot];
            if (!inKernel) {
                continue;
            }
            const at::ScalarType type = ToTorch(*inKernel);
            if (slot < inputs_) {
                const at::Tensor plain = tensor.is_cpu() ? tensor.to(type).to(result.device())
                                         : HasPlainFormat(tensor)
                                             ? tensor
                                             : at_npu::native::npu_format_cast(tensor, kFormatNd);
                copy = plain.to(type).expand(result.sizes()).contiguous();
            } else {
                const bool isFit = tensor.is_contiguous() && HasPlainFormat(tensor) && *inKernel == dtype &&
                                   tensor.scalar_type() == type;
                copy = isFit ? tensor : at::empty(result.sizes(), result.options().dtype(type));
            }
            addresses[slot] = static_cast<uint8_t*>(copy.data_ptr());
        }
        return addresses;
    }

    void CopyResultsBack() const
    {
        for (size_t slot = inputs_; slot < operands.size(); ++slot) {
            if (const Operand& result = operands[slot]; !result.copy.is_same(result.tensor)) {
                result.tensor.copy_(result.copy.to(ToTorch(result.dtype)));
            }
        }
    }

    const Call& call;
    const int cores;
    mutable std::vector<Operand> operands;  // the tensor arguments, then the results

private:
    const size_t inputs_;
};

// Takes the instance that needs the fewest conversions. False if none will do.
template <typename Plan>
bool TileElementwise(Plan& plan, const Problem& problem, std::vector<int> slots,
                     std::initializer_list<int> outputs, std::initializer_list<Instance> instances,
                     const Work& work, const TilingOptions& options)
{
    const size_t inputs = slots.size();
    slots.insert(slots.end(), outputs);
    const Instance* best = nullptr;
    size_t fewest = SIZE_MAX;
    for (const Instance& instance : instances) {
        size_t conversions = 0;
        bool serves = true;
        for (size_t index = 0; index < slots.size(); ++index) {
            const Dtype taken = instance.dtypes.begin()[index];
            const Dtype given = problem.operands[slots[index]].dtype;
            serves = serves && (index < inputs ? Holds(taken, given) : Gives(taken, given));
            conversions += taken != given;
        }
        if (serves && conversions < fewest) {
            best = &instance;
            fewest = conversions;
        }
    }
    if (best == nullptr) {
        return false;
    }
    for (size_t index = 0; index < slots.size(); ++index) {
        problem.operands[slots[index]].inKernel = best->dtypes.begin()[index];
    }
    SplitIntoBlocks(plan, *best, static_cast<int>(inputs), problem.Elements(), problem.cores, work, options);
    return true;
}

}  // namespace opgen
