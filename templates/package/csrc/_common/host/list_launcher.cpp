#include "_common/host/list_launcher.h"

#include <ATen/ops/empty.h>

#include <algorithm>

#include "_common/host/task.h"

namespace opgen {
namespace {

// The bytes between a tensor's first element and its last.
struct Span {
    uintptr_t begin;
    uintptr_t end;
    size_t item;
    bool isWritten;
};

std::vector<Span> SpansOf(const std::deque<PartCall>& items)
{
    std::vector<Span> spans;
    for (size_t item = 0; item < items.size(); ++item) {
        const TorchCall& call = items[item].call;
        for (int argument : items[item].op.tensorArguments) {
            if (!call.IsTensor(argument) || call.Tensor(argument).numel() == 0) {
                continue;
            }
            const at::Tensor& tensor = call.Tensor(argument);
            int64_t last = 0;
            for (int64_t dim = 0; dim < tensor.dim(); ++dim) {
                last += (tensor.size(dim) - 1) * tensor.stride(dim);
            }
            const auto begin = reinterpret_cast<uintptr_t>(tensor.const_data_ptr());
            const uintptr_t end = begin + (last + 1) * tensor.element_size();
            spans.push_back({begin, end, item, IsWritten(call.Schema().arguments()[argument])});
        }
    }
    return spans;
}

// By item, whether memory that it or another writes may be read or written under another name.
std::vector<bool> FindConflicts(const std::deque<PartCall>& items)
{
    std::vector<bool> conflicts(items.size());
    const std::vector<c10::Argument>& declared = items.front().call.Schema().arguments();
    if (std::none_of(declared.begin(), declared.end(), IsWritten)) {
        return conflicts;
    }
    std::vector<Span> spans = SpansOf(items);
    std::sort(spans.begin(), spans.end(), [](const Span& a, const Span& b) { return a.begin < b.begin; });
    for (auto first = spans.begin(), last = first; first != spans.end(); first = last) {
        for (uintptr_t end = first->end; last != spans.end() && last->begin < end; ++last) {
            end = std::max(end, last->end);
        }
        if (last - first > 1 && std::any_of(first, last, std::mem_fn(&Span::isWritten))) {
            std::for_each(first, last, [&](const Span& span) { conflicts[span.item] = true; });
        }
    }
    return conflicts;
}

// A launch takes the elements in the order of memory, so all but single ones must lie as the model's do.
TensorView ViewOf(const at::Tensor& tensor, const at::Tensor& model)
{
    const std::optional<Dtype> dtype = FromTorch(tensor.scalar_type());
    if (tensor.is_cpu() || !dtype || !HasPlainFormat(tensor)) {
        return {};
    }
    const bool liesAlike = (tensor.is_contiguous() && model.is_contiguous()) ||
                           (tensor.strides() == model.strides() && model.is_non_overlapping_and_dense());
    const bool isFull = tensor.sizes() == model.sizes() && liesAlike;
    if (!isFull && tensor.numel() != 1) {
        return {};
    }
    return {static_cast<uint8_t*>(tensor.data_ptr()), *dtype, 0, {isFull || model.numel() == 1}};
}

// Without a row if no list kernel takes the item.
lists::Item Described(const PartCall& item, const lists::Kernels& kernels, lists::Choice& choice)
{
    c10::SmallVector<at::Tensor, 8> tensors;
    for (int argument : item.op.tensorArguments) {
        tensors.push_back(item.call.IsTensor(argument) ? item.call.Tensor(argument) : at::Tensor());
    }
    const auto isSmaller = [](const at::Tensor& a, const at::Tensor& b) {
        return (a.defined() ? a.numel() : -1) < (b.defined() ? b.numel() : -1);
    };
    const at::Tensor model = kernels.reduces ? *std::max_element(tensors.begin(), tensors.end(), isSmaller)
                                             : item.destinations.front().tensor;
    for (const Destination& destination : item.destinations) {
        if (destination.tensor.numel() != (kernels.reduces ? 1 : model.numel())) {
            return {};
        }
        tensors.push_back(destination.tensor);
    }
    c10::SmallVector<TensorView, 8> views;
    for (const at::Tensor& tensor : tensors) {
        views.push_back(tensor.defined() ? ViewOf(tensor, model) : TensorView());
    }
    const Problem problem{item.call, 1, {model.numel()}, views.data(), VectorCores()};
    if (model.numel() == 0 || !kernels.choose(problem, choice)) {
        return {};
    }
    return lists::ItemOf(problem, choice);
}

// Items that one kernel takes, with the same scalars.
struct Group {
    lists::Choice choice;
    std::vector<lists::Item> items;
    const PartCall* first;
};

void LaunchGroup(const Group& group, const lists::Kernels& kernels)
{
    const TorchCall& call = group.first->call;
    const auto workspace = [&, held = at::Tensor()](int64_t floats) mutable {
        held = at::empty({floats}, at::device(call.Device()).dtype(at::kFloat));
        return static_cast<uint8_t*>(held.data_ptr());
    };
    const auto launch = [&](const lists::Batch& batch) {
        Enqueue(call, kernels.prepare(group.choice, batch));
    };
    lists::DivideItems(group.choice, group.items, VectorCores(), workspace, launch);
}

}  // namespace

void LaunchItems(const std::deque<PartCall>& items, const lists::Kernels* kernels)
{
    const std::vector<bool> conflicts = FindConflicts(items);
    std::vector<Group> groups;
    std::vector<const PartCall*> alone;
    for (size_t at = 0; at < items.size(); ++at) {
        lists::Choice choice;
        lists::Item item = kernels && !conflicts[at] ? Described(items[at], *kernels, choice) : lists::Item();
        if (item.length == 0) {
            CheckOverlap(items[at].call, items[at].destinations);
            alone.push_back(&items[at]);
            continue;
        }
        const auto isAlike = [&](const Group& group) { return group.choice.SharesLaunchWith(choice); };
        auto group = std::find_if(groups.begin(), groups.end(), isAlike);
        if (group == groups.end()) {
            group = groups.insert(group, {std::move(choice), {}, &items[at]});
        }
        group->items.push_back(std::move(item));
    }
    for (const Group& group : groups) {
        if (group.items.size() == 1 && lists::IsQuickerAlone(group.choice, group.items.front())) {
            group.first->Launch();
        } else {
            LaunchGroup(group, *kernels);
        }
    }
    for (const PartCall* item : alone) {
        item->Launch();
    }
}

}  // namespace opgen
