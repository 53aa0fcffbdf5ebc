#include "captured_ops.h"

#include <ATen/CPUGeneratorImpl.h>
#include <ATen/EmptyTensor.h>
#include <ATen/ExpandUtils.h>
#include <ATen/core/LegacyTypeDispatch.h>
#include <c10/core/CPUAllocator.h>
#include <c10/util/ScopeExit.h>

#include <map>

#include "allocator.h"
#include "cpu_fallback.h"
#include "device.h"
#include "graph.h"
#include "host_view.h"
#include "task_queue.h"

namespace opgen_sim::npu {
namespace {

// The memory that one recorded op uses.
class Addresses {
public:
    // Each gives a CPU tensor over the same memory, which it does not own.
    at::Tensor Read(const at::Tensor& tensor) { return read_.emplace_back(View(tensor)); }
    at::Tensor Write(const at::Tensor& tensor) { return written_.emplace_back(View(tensor)); }

    void Record(const std::string& name, bool is_listed, std::function<void()> compute) const {
        DrainQueue();  // the launches that were queued come first
        OpenCapture()->Record(HandleOf(CurrentStream()), name, [*this, name, is_listed, compute] {
            for (const auto& [storage, is_there] : storages_) {
                TORCH_CHECK(is_there(), "an NPU graph replays ", name, " on a tensor that has been freed. ",
                            "Keep each tensor that was made before the capture for as long as the graph.");
            }
            for (const at::Tensor& tensor : read_) Footprint(tensor).CheckRead();
            const at::AutoDispatchBelowADInplaceOrView no_autograd;
            const c10::impl::ExcludeDispatchKeyGuard no_autocast(c10::autocast_dispatch_keyset);
            compute();
            for (const at::Tensor& tensor : written_) Footprint(tensor).MarkWritten();
            if (is_listed) RecordFallbackOp(name.c_str());
        });
    }

private:
    at::Tensor View(const at::Tensor& tensor) {
        CheckHasMemory(tensor);
        void* data = tensor.storage().mutable_data();
        for (const auto& [storage, is_there] : storages_) {
            if (storage.data() == data) return TensorOver(storage, c10::DispatchKey::CPU, tensor);
        }
        const c10::Storage storage(c10::Storage::use_byte_size_t(), tensor.storage().nbytes(),
                                   c10::DataPtr(data, c10::kCPU));
        const std::function<bool()> is_pinned = [data] { return IsPinned(data); };
        storages_.emplace_back(storage, tensor.is_cpu() ? is_pinned : WatchMemory(tensor.storage()));
        return TensorOver(storage, c10::DispatchKey::CPU, tensor);
    }

    std::vector<std::pair<c10::Storage, std::function<bool()>>> storages_;  // and whether each is still there
    std::vector<at::Tensor> read_;
    std::vector<at::Tensor> written_;
};

void RefuseWhatSynchronises(const c10::OperatorHandle& op, const std::vector<c10::IValue>& arguments) {
    const c10::FunctionSchema& schema = op.schema();
    bool reads_values = op.hasTag(at::Tag::dynamic_output_shape) || op.hasTag(at::Tag::data_dependent_output);
    for (size_t i = 0; i < arguments.size(); ++i) {
        const std::string& name = schema.arguments()[i].name();
        const bool indexes = name == "indices" && arguments[i].isList();
        if (indexes || (name == "output_size" && !arguments[i].isNone())) reads_values = false;
        ForEachTensor(arguments[i], [&](const at::Tensor& tensor) {
            reads_values |= indexes && (tensor.scalar_type() == at::kBool || tensor.scalar_type() == at::kByte);
            if (tensor.is_cpu() && tensor.dim() > 0) {
                OpenCapture()->Refuse(schema.name(), "it would transfer its indices from the CPU, and wait");
            }
        });
    }
    if (reads_values) OpenCapture()->Refuse(schema.name(), "the host would wait for a tensor's values");
}

at::Tensor StandIn(const at::Tensor& tensor, int value) {
    if (tensor.is_cpu()) return tensor;
    const at::Tensor made =
        at::detail::empty_strided_cpu(tensor.sizes(), tensor.strides(), tensor.scalar_type());
    made.as_strided({static_cast<int64_t>(made.storage().nbytes() / made.itemsize())}, {1}).fill_(value);
    return made;
}

struct Rehearsal {
    torch::jit::Stack arguments;
    torch::jit::Stack results;
};

// The CPU kernel on stand-ins gives the very dtypes and strides of a replay, which a Meta kernel may not.
Rehearsal Rehearse(const c10::OperatorHandle& op, const std::vector<c10::IValue>& arguments, int value) {
    Rehearsal rehearsal;
    for (const c10::IValue& argument : arguments) {
        rehearsal.arguments.push_back(
            argument.isDevice() ? c10::IValue(c10::Device(c10::kCPU))
            : argument.isGenerator()
                ? c10::IValue(at::detail::createCPUGenerator())
                : MapTensors(argument, [&](const at::Tensor& each) { return StandIn(each, value); }));
    }
    if (op.schema().name() == "aten::repeat_interleave") {  // its repeats must add up to its output_size
        const at::Tensor& repeats = rehearsal.arguments[0].toTensor();
        repeats.slice(0, 0, 1).fill_(rehearsal.arguments[1].toInt());
    }
    at::Generator generator = at::detail::getDefaultCPUGenerator();
    const auto restore =
        c10::make_scope_exit([&, state = generator.get_state()] { generator.set_state(state); });
    rehearsal.results = rehearsal.arguments;
    op.redispatchBoxed(c10::DispatchKeySet(c10::DispatchKey::CPU), &rehearsal.results);
    return rehearsal;
}

// Zero is an index into every table, but no divisor.
Rehearsal Rehearse(const c10::OperatorHandle& op, const std::vector<c10::IValue>& arguments) {
    try {
        return Rehearse(op, arguments, 0);
    } catch (const std::exception&) {
        return Rehearse(op, arguments, 1);
    }
}

std::vector<at::Tensor> TensorsIn(c10::ArrayRef<c10::IValue> values) {
    std::vector<at::Tensor> tensors;
    for (const c10::IValue& value : values) {
        ForEachTensor(value, [&](const at::Tensor& tensor) { tensors.push_back(tensor); });
    }
    return tensors;
}

// An `out` argument gets the shape that the kernel gave its stand-in.
void ResizeOutputs(const std::vector<at::Tensor>& tensors, const std::vector<at::Tensor>& stand_ins) {
    for (size_t i = 0; i < tensors.size(); ++i) {
        if (tensors[i].sizes() == stand_ins[i].sizes()) continue;
        tensors[i].resize_(stand_ins[i].sizes());
        tensors[i].unsafeGetTensorImpl()->set_sizes_and_strides(stand_ins[i].sizes(), stand_ins[i].strides());
    }
}

// Some kernels grow an output on their way, which must not move the graph's own memory.
torch::jit::Stack Resizable(const torch::jit::Stack& recorded) {
    std::map<void*, c10::Storage> storages;
    const auto resizable = [&](const at::Tensor& tensor) {
        const c10::Storage& fixed = tensor.storage();
        if (fixed.resizable()) return tensor;  // a number
        c10::Storage& storage = storages[fixed.mutable_data()];
        if (!storage) {
            storage = c10::Storage(c10::Storage::use_byte_size_t(), fixed.nbytes(),
                                   c10::DataPtr(fixed.mutable_data(), c10::kCPU), c10::GetCPUAllocator(), true);
        }
        return TensorOver(storage, c10::DispatchKey::CPU, tensor);
    };
    torch::jit::Stack stack;
    for (const c10::IValue& value : recorded) stack.push_back(MapTensors(value, resizable));
    return stack;
}

// Some kernels point an output at memory of their own, and all make their new tensors there.
void Deliver(const std::vector<at::Tensor>& values, const std::vector<at::Tensor>& places) {
    TORCH_INTERNAL_ASSERT(values.size() == places.size());
    for (size_t i = 0; i < values.size(); ++i) {
        TORCH_CHECK(values[i].sizes() == places[i].sizes(), "a result's shape has changed since the capture");
        if (values[i].const_data_ptr() != places[i].const_data_ptr()) places[i].copy_(values[i]);
    }
}

}  // namespace

void CaptureOp(const c10::OperatorHandle& op, const std::vector<c10::IValue>& arguments,
               torch::jit::Stack& results) {
    const c10::FunctionSchema& schema = op.schema();
    RefuseWhatSynchronises(op, arguments);
    const Rehearsal rehearsal = Rehearse(op, arguments);
    ResizeOutputs(TensorsIn(arguments), TensorsIn(rehearsal.arguments));

    Addresses addresses;
    torch::jit::Stack recorded;
    for (size_t i = 0; i < arguments.size(); ++i) {
        recorded.push_back(MapTensors(arguments[i], [&](const at::Tensor& tensor) {
            if (tensor.is_cpu()) {  // a number, which goes by value
                return tensor.unsafeGetTensorImpl()->is_wrapped_number() ? tensor : tensor.clone();
            }
            return MayBeWritten(schema.arguments()[i]) ? addresses.Write(tensor) : addresses.Read(tensor);
        }));
    }
    torch::jit::Stack places;
    for (size_t i = 0; i < rehearsal.results.size(); ++i) {
        if (const std::optional<size_t> returned = ReturnedArgument(schema, i)) {
            results.push_back(arguments[*returned]);
            places.push_back(recorded[*returned]);
            continue;
        }
        results.push_back(MapTensors(rehearsal.results[i], [](const at::Tensor& like) {
            return like.new_empty_strided(like.sizes(), at::infer_dense_strides(like.sizes(), like.strides()),
                                          like.options().device(kDevice));
        }));
        places.push_back(
            MapTensors(results.back(), [&](const at::Tensor& made) { return addresses.Write(made); }));
    }
    addresses.Record(schema.name(), /*is_listed=*/true, [op, recorded, places] {
        // Older releases of torch drop the stack's `out` tensors before they return them.
        const torch::jit::Stack given = Resizable(recorded);
        torch::jit::Stack stack = given;
        CallCpuKernel(op, stack);
        Deliver(TensorsIn(stack), TensorsIn(places));
    });
}

void CaptureCopy(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    const at::Tensor& host = source.is_cpu() ? source : destination;
    if (host.is_cpu() && !(non_blocking && IsPinned(host.storage().data()))) {
        OpenCapture()->Refuse(source.is_cpu() ? "A transfer to the NPU" : "A transfer to the CPU",
                              "the host would wait for it. It needs pinned memory and non_blocking=True");
    }
    Addresses addresses;
    const at::Tensor from = addresses.Read(source), to = addresses.Write(destination);
    addresses.Record("aten::copy_", /*is_listed=*/!host.is_cpu(), [from, to] { to.copy_(from); });
}

}  // namespace opgen_sim::npu
