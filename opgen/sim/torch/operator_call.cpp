#include "operator_call.h"

#include <ATen/record_function.h>

#include <algorithm>
#include <atomic>
#include <string_view>

#include "host_view.h"

namespace opgen_sim::npu {
namespace {

struct Call {
    CallId id;
    std::vector<at::Tensor> arguments;
};

struct Entered final : at::ObserverContext {};

thread_local std::vector<Call> active_calls;

std::unique_ptr<at::ObserverContext> EnterCall(const at::RecordFunction& function) {
    static std::atomic<CallId> last_id = kNoCall;
    if (std::string_view(function.name()).starts_with("aten::") || !function.operator_name()) return nullptr;
    Call call{++last_id, {}};
    for (const c10::IValue& input : function.inputs()) {
        ForEachTensor(input, [&](const at::Tensor& tensor) {
            if (tensor.is_privateuseone()) call.arguments.push_back(tensor);
        });
    }
    active_calls.push_back(std::move(call));
    return std::make_unique<Entered>();
}

void LeaveCall(const at::RecordFunction&, at::ObserverContext* entered) {
    if (entered == nullptr) return;
    // Dropping an argument may free its memory, and the allocator then looks at this list.
    const Call finished = std::move(active_calls.back());
    active_calls.pop_back();
}

[[maybe_unused]] const at::CallbackHandle call_observer = at::addGlobalCallback(
    at::RecordFunctionCallback(EnterCall, LeaveCall).needsInputs(true).scopes({at::RecordScope::FUNCTION}));

}  // namespace

CallId InnermostCall() { return active_calls.empty() ? kNoCall : active_calls.back().id; }

bool IsInsideCall(CallId id) {
    return std::any_of(active_calls.begin(), active_calls.end(),
                       [&](const Call& call) { return call.id == id; });
}

std::vector<ByteRange> ArgumentRanges() {
    std::vector<ByteRange> ranges;
    if (active_calls.empty()) return ranges;
    for (const at::Tensor& tensor : active_calls.back().arguments) {
        // Subclasses that wrap another tensor, as under torch.compile, and ZeroTensors have no memory.
        if (tensor.has_storage() && !tensor.unsafeGetTensorImpl()->is_python_dispatch() &&
            !tensor.key_set().has(c10::DispatchKey::Functionalize) && !tensor._is_zerotensor() &&
            tensor.numel() != 0) {
            ranges.push_back(Footprint(tensor).Span());
        }
    }
    return ranges;
}

}  // namespace opgen_sim::npu
