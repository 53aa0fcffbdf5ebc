#include "_common/host/destinations.h"

#include <ATen/ExpandUtils.h>
#include <ATen/native/Resize.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/empty_strided.h>

#include <algorithm>
#include <numeric>

namespace opgen {
namespace {

// A size that depends on data cannot be compared while compiling, and then counts as saying nothing.
bool IsKnown(const c10::SymBool& condition)
{
#ifdef TORCH_GUARD_OR_FALSE
    return TORCH_GUARD_OR_FALSE(condition);
#else
    return TORCH_GUARD_SIZE_OBLIVIOUS(condition);
#endif
}

using Inputs = c10::SmallVector<const at::Tensor*, 4>;

c10::SymDimVector BroadcastShape(const TorchCall& call, c10::ArrayRef<int> arguments)
{
    c10::SymDimVector shape;
    for (int argument : arguments) {
        if (argument >= kFirstSlot) {
            const Sizes sizes = call.SizesOf(argument);
            return {sizes.begin(), sizes.end()};
        }
        if (!call.IsTensor(argument)) {
            continue;
        }
        const c10::SymIntArrayRef sizes = call.Tensor(argument).sym_sizes();
        try {
            shape = at::infer_size_symdimvector(shape, sizes);
        } catch (const c10::Error&) {
            call.Refuse(c10::str("argument ", call.Named(argument), " has shape ", sizes,
                                 ", which does not broadcast with ", c10::SymIntArrayRef(shape)));
        }
    }
    return shape;
}

// Positive if the inputs have dimension `a` outside `b`, negative if inside. The first that can tell decides.
int CompareDimensions(const Inputs& inputs, c10::SymIntArrayRef shape, int64_t a, int64_t b)
{
    for (const at::Tensor* input : inputs) {
        const auto stride = [&](int64_t dim) {
            const int64_t own = dim - static_cast<int64_t>(shape.size()) + input->dim();
            const bool isBroadcast =
                own < 0 || (IsKnown(input->sym_size(own).sym_eq(1)) && !IsKnown(shape[dim].sym_eq(1)));
            return isBroadcast ? c10::SymInt(0) : input->sym_stride(own);
        };
        const c10::SymInt strideA = stride(a);
        const c10::SymInt strideB = stride(b);
        if (IsKnown(strideA.sym_eq(0)) || IsKnown(strideB.sym_eq(0))) {
            continue;
        }
        if (IsKnown(strideA.sym_lt(strideB))) {
            return -1;
        }
        if (IsKnown(strideA.sym_gt(strideB)) || IsKnown(shape[a].sym_gt(shape[b]))) {
            return 1;
        }
    }
    return 0;
}

// Dense, with its dimensions in the order that ATen would choose: that of the inputs.
at::Tensor NewTensor(const Inputs& inputs, c10::SymIntArrayRef shape, const at::TensorOptions& options)
{
    const auto isPlain = [](const at::Tensor* input) {
        return !input->unsafeGetTensorImpl()->has_symbolic_sizes_strides() && input->is_contiguous();
    };
    if (std::all_of(inputs.begin(), inputs.end(), isPlain)) {
        return at::empty_symint(shape, options);
    }
    at::DimVector innermostFirst(shape.size());
    std::iota(innermostFirst.rbegin(), innermostFirst.rend(), 0);
    for (int64_t next = 1; next < static_cast<int64_t>(shape.size()); ++next) {
        for (int64_t moving = next, inner = next - 1; inner >= 0; --inner) {
            const int order = CompareDimensions(inputs, shape, innermostFirst[inner], innermostFirst[moving]);
            if (order < 0) {
                break;
            }
            if (order > 0) {
                std::swap(innermostFirst[inner], innermostFirst[moving]);
                moving = inner;
            }
        }
    }
    c10::SymDimVector strides(shape.size());
    c10::SymInt stride = 1;
    for (int64_t dim : innermostFirst) {
        strides[dim] = stride;
        stride *= shape[dim].max(1);
    }
    return at::empty_strided_symint(shape, strides, options);
}

// For each result, the argument that it is written to.
c10::SmallVector<int, 2> WrittenArguments(const TorchCall& call)
{
    c10::SmallVector<int, 2> written;
    for (int argument = 0; argument < call.ArgumentCount(); ++argument) {
        if (IsWritten(call.Schema().arguments()[argument])) {
            written.push_back(argument);
        }
    }
    written.insert(written.begin(), call.Results().size() - written.size(), kNewTensor);
    return written;
}

void CheckWritable(const TorchCall& call, int argument, Dtype dtype, c10::SymIntArrayRef shape,
                   Variant variant)
{
    const at::Tensor& tensor = call.Tensor(argument);
    if (!c10::canCast(ToTorch(dtype), tensor.scalar_type())) {
        call.Refuse(c10::str("result type ", ToTorch(dtype), " can't be cast to the desired output type ",
                             tensor.scalar_type(), " of argument ", call.Named(argument)));
    }
    bool mustKeepShape = variant != Variant::kOut;
    for (int other = 0; other < call.ArgumentCount(); ++other) {
        mustKeepShape = mustKeepShape ||
                        (other != argument && call.IsTensor(other) && call.Tensor(other).is_same(tensor));
    }
    if (mustKeepShape && !tensor.sym_sizes().equals(shape)) {
        call.Refuse(c10::str("argument ", call.Named(argument), " is written, and its shape ",
                             tensor.sym_sizes(), " doesn't match the broadcast shape ", shape));
    }
}

// The usual call writes no argument, and its results follow from contiguous tensors of one shape.
const at::Tensor* CommonShape(const TorchCall& call)
{
    const at::Tensor* first = nullptr;
    for (const TorchCall::Result& result : call.Results()) {
        for (int argument : result.shapedBy) {
            const at::Tensor* tensor = call.IsTensor(argument) ? &call.Tensor(argument) : nullptr;
            if (tensor == nullptr || !tensor->is_contiguous() ||
                (first && first->sizes() != tensor->sizes())) {
                return nullptr;
            }
            first = tensor;
        }
        if (result.shapedBy.empty()) {
            return nullptr;
        }
    }
    const std::vector<c10::Argument>& declared = call.Schema().arguments();
    return std::any_of(declared.begin(), declared.end(), IsWritten) ? nullptr : first;
}

}  // namespace

Destinations MakeDestinations(const TorchCall& call, Variant variant, c10::ArrayRef<int> summedTo)
{
    const c10::ArrayRef<TorchCall::Result> results = call.Results();
    Destinations destinations;
    const at::Tensor* model = variant == Variant::kPlain && call.HasValues() ? CommonShape(call) : nullptr;
    if (model != nullptr) {
        for (const TorchCall::Result& result : results) {
            const at::TensorOptions options = at::device(call.Device()).dtype(ToTorch(result.dtype));
            destinations.push_back({at::empty(model->sizes(), options), kNewTensor});
        }
        return destinations;
    }

    const c10::SmallVector<int, 2> written = WrittenArguments(call);
    c10::SmallVector<c10::SymDimVector, 2> shapes;
    for (size_t at = 0; at < results.size(); ++at) {
        c10::SmallVector<int, 4> shapedBy = results[at].shapedBy;
        if (variant == Variant::kInplace) {
            shapedBy.push_back(written[at]);
        }
        shapes.push_back(BroadcastShape(call, shapedBy));
        if (written[at] != kNewTensor) {
            CheckWritable(call, written[at], results[at].dtype, shapes[at], variant);
        }
    }

    for (size_t at = 0; at < results.size(); ++at) {
        at::Tensor tensor;
        if (written[at] != kNewTensor) {
            tensor = call.Tensor(written[at]);
            at::native::resize_output_symint(tensor, shapes[at]);
        } else if (variant != Variant::kBackward || call.AsksForGradient(at)) {
            Inputs inputs;
            for (int argument : results[at].shapedBy) {
                if (call.IsTensor(argument)) {
                    inputs.push_back(&call.Tensor(argument));
                }
            }
            const bool isSummed =
                !summedTo.empty() && !call.Tensor(summedTo[at]).sym_sizes().equals(shapes[at]);
            const at::ScalarType type = isSummed ? at::kFloat : ToTorch(results[at].dtype);
            tensor = NewTensor(inputs, shapes[at], at::device(call.Device()).dtype(type));
        }
        destinations.push_back({std::move(tensor), written[at]});
    }
    return destinations;
}

ReturnValues Returns(const TorchCall& call, Variant variant, Destinations&& destinations)
{
    if (variant == Variant::kBackward) {
        std::vector<at::Tensor> wanted;
        for (const Destination& destination : destinations) {
            if (destination.tensor.defined()) {
                wanted.push_back(destination.tensor);
            }
        }
        return {c10::IValue(wanted)};
    }
    ReturnValues returns;
    for (size_t at = 0, made = 0; at < call.Schema().returns().size(); ++at) {
        if (IsWritten(call.Schema().returns()[at])) {
            returns.push_back(call.Argument(ReturnedArgument(call.Schema(), at)));
        } else {
            returns.emplace_back(std::move(destinations[made++].tensor));
        }
    }
    return returns;
}

}  // namespace opgen
