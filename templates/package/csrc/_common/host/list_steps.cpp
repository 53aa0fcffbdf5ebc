#include "_common/host/list_steps.h"

#include <ATen/ExpandUtils.h>
#include <ATen/ops/broadcast_tensors.h>
#include <ATen/ops/empty.h>
#include <ATen/ops/stack.h>

#include <algorithm>

#include "_common/host/copy.h"
#include "_common/host/list_launcher.h"

namespace opgen {
namespace {

size_t CountItems(const Composite& call, const Stack& arguments, bool isStrict)
{
    std::optional<size_t> count;
    for (const c10::IValue& argument : arguments) {
        if (!argument.isTensorList()) {
            continue;
        }
        const size_t own = argument.toListRef().size();
        if (isStrict && own != count.value_or(own)) {
            call.Whole().Refuse(c10::str("zip() has lists of ", *count, " and of ", own, " tensors"));
        }
        count = std::min(own, count.value_or(own));
    }
    return count.value_or(0);
}

Stack ItemOf(Stack arguments, size_t item)
{
    for (c10::IValue& argument : arguments) {
        if (argument.isTensorList()) {
            argument = c10::IValue(argument.toListRef()[item]);
        }
    }
    return arguments;
}

at::Tensor NewStack(size_t count, c10::SymIntArrayRef shape, const at::TensorOptions& options)
{
    c10::SymDimVector sizes{c10::SymInt(static_cast<int64_t>(count))};
    sizes.append(shape.begin(), shape.end());
    return at::empty_symint(sizes, options);
}

// Makes one result of each item a row of a new stack. Undefined unless they are alike.
at::Tensor GatherInStack(std::deque<PartCall>& items, size_t result)
{
    const at::Tensor first = items.front().destinations[result].tensor;
    const auto isAlike = [&](const PartCall& item) {
        const at::Tensor& own = item.destinations[result].tensor;
        return own.is_contiguous() && own.sizes() == first.sizes() && own.dtype() == first.dtype();
    };
    if (!std::all_of(items.begin(), items.end(), isAlike)) {
        return {};
    }
    const at::Tensor stack = NewStack(items.size(), first.sym_sizes(), first.options());
    for (size_t at = 0; at < items.size(); ++at) {
        items[at].destinations[result].tensor = stack.select(0, static_cast<int64_t>(at));
    }
    return stack;
}

c10::SymDimVector StackedShape(const TorchCall& call, const std::vector<at::Tensor>& tensors, bool broadcasts)
{
    c10::SymDimVector shape(tensors.front().sym_sizes());
    for (const at::Tensor& tensor : tensors) {
        if (broadcasts) {
            shape = at::infer_size_symdimvector(shape, tensor.sym_sizes());
        } else if (!tensor.sym_sizes().equals(shape)) {
            call.Refuse(c10::str("stack expects each tensor to be equal size, but got ",
                                 c10::SymIntArrayRef(shape), " and ", tensor.sym_sizes()));
        }
    }
    return shape;
}

}  // namespace

void ForEach(Composite& call, const Part& part, const lists::Kernels* kernels, Variables inputs,
             std::initializer_list<MadeList> outputs, bool isStrict)
{
    const Stack arguments = call.ArgumentsOf(part, inputs);
    const size_t count = CountItems(call, arguments, isStrict);
    std::deque<PartCall> items;
    std::vector<Stack> made;
    for (size_t item = 0; item < count; ++item) {
        try {
            if (part.name == nullptr) {
                const Stack own = ItemOf(arguments, item);
                TorchCall checked(part.schema, own, false);
                part.op.infer(checked);
            } else if (call.IsRecorded()) {
                made.push_back(call.Call(part, ItemOf(arguments, item)));
            } else {
                items.emplace_back(part, ItemOf(arguments, item), call.Device());
            }
        } catch (c10::Error& error) {
            TORCH_RETHROW(error, "at item ", item, " of the lists");
        }
    }
    if (!items.empty() && !call.IsMeta()) {
        for (const MadeList& output : outputs) {
            const size_t result = &output - outputs.begin();
            const at::Tensor stack =
                output.stack == kNotStacked ? at::Tensor() : GatherInStack(items, result);
            if (stack.defined()) {
                call[output.stack] = stack;
            }
        }
        LaunchItems(items, kernels);
    }
    std::transform(items.begin(), items.end(), std::back_inserter(made), std::mem_fn(&PartCall::Made));
    for (const MadeList& output : outputs) {
        c10::List<at::Tensor> tensors;
        for (const Stack& own : made) {
            tensors.push_back(own[&output - outputs.begin()].toTensor());
        }
        call[output.items] = tensors;
    }
}

void StackItems(Composite& call, int items, int stack, bool broadcasts)
{
    if (call[stack].isTensor()) {
        return;
    }
    const std::vector<at::Tensor> tensors = call[items].toTensorVector();
    if (tensors.empty()) {
        call.Whole().Refuse(broadcasts ? "a sum over a list needs at least one tensor"
                                       : "stack expects a non-empty list of tensors");
    }
    const c10::SymDimVector shape = StackedShape(call.Whole(), tensors, broadcasts);
    std::vector<Type> types;
    for (const at::Tensor& tensor : tensors) {
        types.push_back(
            {*FromTorch(tensor.scalar_type()), tensor.dim() > 0 ? Rank::kDimensioned : Rank::kZeroDim});
    }
    const at::ScalarType dtype = ToTorch(Promote(types.data(), types.size()));
    if (call.IsRecorded()) {
        call[stack] = at::stack(at::broadcast_tensors(tensors)).to(dtype);
        return;
    }
    const at::Tensor stacked = NewStack(tensors.size(), shape, tensors.front().options().dtype(dtype));
    for (size_t at = 0; !call.IsMeta() && at < tensors.size(); ++at) {
        CopyInto(call.Whole(), stacked.select(0, static_cast<int64_t>(at)), tensors[at].expand_symint(shape));
    }
    call[stack] = stacked;
}

}  // namespace opgen
