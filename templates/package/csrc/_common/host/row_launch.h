// Queueing one row kernel over views of tensors.
#pragma once

#include "_common/host/row_space.h"
#include "_common/host/torch_call.h"

namespace opgen {

// A view, with the tensors that keep its memory alive.
struct TensorPart : rows::View {
    TensorPart() = default;
    explicit TensorPart(const at::Tensor& tensor);
    static TensorPart Skipped();

    TensorPart Expanded(const Integers& sizes) const;
    at::Tensor Tensor() const;

    at::Tensor owner;
    at::Tensor indexOwner;
    // Of a table that is scattered into and not yet written: the elements that it starts as, or null for
    // zeros.
    std::optional<uint8_t*> start;
    std::optional<int> copyOf;  // of an output: the input that it equals, if that has its dtype
};

// They have the same sizes and dtype.
void CopyPart(const TorchCall& call, const TensorPart& target, const TensorPart& source);

// RemapInto, for an operator that has it.
using RemapFunction = void (*)(const TorchCall&, const Remapping&, const TensorPart& target,
                               const TensorPart& source);

// Either may be a lookup.
struct PlainCopy {
    const TensorPart& source;
    const TensorPart& target;
};

// If that is all that a launch does.
std::optional<PlainCopy> PlainCopyAmong(const std::vector<TensorPart>& inputs,
                                        const std::vector<TensorPart>& outputs);

// Returns, for each output that is `summed`, the float32 rows that are still to be added up, in its shape
// behind one more dimension.
std::vector<TensorPart> LaunchRows(rows::Prepare prepare, const TorchCall& call, const rows::Domain& domain,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs);

}  // namespace opgen
