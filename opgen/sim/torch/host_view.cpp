#include "host_view.h"

#include <ATen/EmptyTensor.h>

#include <algorithm>
#include <cstring>

#include "allocator.h"
#include "device.h"
#include "task_queue.h"

namespace opgen_sim::npu {
namespace {

// Beyond this many runs, telling the simulator about each would take far longer than the operation.
constexpr std::size_t kMaxTrackedRuns = 1 << 20;

// Holding a write back takes a copy of what it replaces, which large tensors are spared.
constexpr std::size_t kMaxHeldBackBytes = 16 << 20;

}  // namespace

at::Tensor TensorOver(c10::Storage storage, c10::DispatchKey key, const at::Tensor& like) {
    at::Tensor tensor =
        at::detail::make_tensor<c10::TensorImpl>(std::move(storage), c10::DispatchKeySet(key), like.dtype());
    tensor.unsafeGetTensorImpl()->set_sizes_and_strides(like.sizes(), like.strides(), like.storage_offset());
    tensor._set_conj(like.is_conj());
    tensor._set_neg(like.is_neg());
    return tensor;
}

void CheckHasMemory(const at::Tensor& tensor) {
    if (tensor.numel() == 0) return;
    const c10::Storage& storage = tensor.storage();
    const std::size_t held = storage.data() == nullptr ? 0 : storage.nbytes();
    const std::size_t needed = at::detail::computeStorageNbytes(tensor.sizes(), tensor.strides(),
                                                                tensor.itemsize(), tensor.storage_offset());
    TORCH_CHECK(needed <= held, "this tensor needs ", needed, " bytes of storage, and has ", held);
}

Footprint::Footprint(const at::Tensor& tensor) {
    if (tensor.numel() == 0) return;
    const std::size_t item_bytes = tensor.itemsize();
    begin_ = static_cast<const char*>(tensor.const_data_ptr());
    run_bytes_ = item_bytes;
    std::vector<std::pair<std::size_t, std::size_t>> dimensions;
    for (int64_t d = 0; d < tensor.dim(); ++d) {
        dimensions.emplace_back(tensor.stride(d) * item_bytes, tensor.size(d));
    }
    std::sort(dimensions.begin(), dimensions.end());
    for (const auto& [stride_bytes, count] : dimensions) {
        if (stride_bytes <= run_bytes_) {
            run_bytes_ += stride_bytes * (count - 1);
        } else if (count > 1) {
            repeats_.push_back({stride_bytes, count});
        }
    }
}

ByteRange Footprint::Span() const {
    std::size_t bytes = run_bytes_;
    for (const Repeat& repeat : repeats_) bytes += repeat.stride_bytes * (repeat.count - 1);
    return {begin_, bytes};
}

void Footprint::CheckRead() const {
    if (run_bytes_ != 0 && !TooScattered()) ForEachRun(begin_, repeats_.size(), CheckHostRead);
}

void Footprint::MarkWritten() const {
    if (TooScattered()) {
        MarkHostWrite(begin_, Span().bytes);
    } else if (run_bytes_ != 0) {
        ForEachRun(begin_, repeats_.size(), MarkHostWrite);
    }
}

bool Footprint::TooScattered() const {
    std::size_t runs = 1;
    for (const Repeat& repeat : repeats_) runs *= repeat.count;
    return runs > kMaxTrackedRuns;
}

void Footprint::ForEachRun(const char* begin, std::size_t depth,
                           void (*visit)(const void*, std::size_t)) const {
    if (depth == 0) return visit(begin, run_bytes_);
    const Repeat& repeat = repeats_[depth - 1];
    for (std::size_t i = 0; i < repeat.count; ++i)
        ForEachRun(begin + i * repeat.stride_bytes, depth - 1, visit);
}

HostAccess::HostAccess(Kind kind) : kind_(kind) { DrainQueue(); }

at::Tensor HostAccess::Read(const at::Tensor& tensor) {
    CheckHasMemory(tensor);
    Footprint(tensor).CheckRead();
    return View(tensor);
}

at::Tensor HostAccess::Write(const at::Tensor& tensor) {
    CheckHasMemory(tensor);
    Output output{tensor, View(tensor), Footprint(tensor).Span(), {}};
    if (kind_ == kQueuedOp && output.span_before.bytes <= kMaxHeldBackBytes) {
        const auto* begin = static_cast<const char*>(output.span_before.begin);
        output.bytes_before.assign(begin, begin + output.span_before.bytes);
    }
    return outputs_.emplace_back(std::move(output)).host;
}

at::Tensor HostAccess::View(const at::Tensor& tensor) {
    const c10::Storage& storage = tensor.storage();
    for (const auto& [device, host] : storages_) {
        if (device.is_alias_of(storage)) return TensorOver(host, c10::DispatchKey::CPU, tensor);
    }
    c10::Storage host(c10::Storage::use_byte_size_t(), storage.nbytes(),
                      c10::DataPtr(storage.mutable_data(), c10::kCPU), HostViewAllocator(),
                      storage.resizable());
    storages_.emplace_back(storage, host);
    return TensorOver(std::move(host), c10::DispatchKey::CPU, tensor);
}

void HostAccess::AdoptLayout(const Output& output) {
    const c10::Storage& from = output.host.storage();
    const c10::Storage& to = output.device.storage();
    if (from.data() != to.data()) {
        const std::size_t bytes_before = to.nbytes();
        if (from.allocator() == HostViewAllocator() && from.data_ptr().get_context() != nullptr) {
            c10::DataPtr grown = from.set_data_ptr(c10::DataPtr(from.mutable_data(), c10::kCPU));
            grown.unsafe_set_device(kDevice);
            to.set_data_ptr_noswap(std::move(grown));
        } else {  // the kernel pointed the output at a storage of its own
            to.set_data_ptr_noswap(DeviceAllocator()->clone(from.data(), from.nbytes()));
        }
        to.set_nbytes(from.nbytes());
        MarkHostWrite(to.data(), std::min(bytes_before, to.nbytes()));
    }
    const at::Tensor& host = output.host;
    if (host.sizes() != output.device.sizes() || host.strides() != output.device.strides() ||
        host.storage_offset() != output.device.storage_offset()) {
        output.device.unsafeGetTensorImpl()->set_sizes_and_strides(host.sizes(), host.strides(),
                                                                   host.storage_offset());
    }
}

void HostAccess::Finish() {
    for (const Output& output : outputs_) AdoptLayout(output);
    if (kind_ == kQueuedOp) return HoldWritesBack();
    for (const Output& output : outputs_) Footprint(output.device).MarkWritten();
}

void HostAccess::HoldWritesBack() {
    // Outputs may overlap, so every result is saved before any old contents go back.
    std::vector<LateWrite> writes;
    std::vector<const Output*> held_back;
    for (const Output& output : outputs_) {
        const Footprint footprint(output.device);
        auto* begin = static_cast<char*>(const_cast<void*>(footprint.Span().begin));
        std::vector<char> result;
        if (begin == output.span_before.begin) {
            result.assign(begin, begin + output.bytes_before.size());
            held_back.push_back(&output);
        }
        writes.push_back([footprint, begin, result = std::move(result)] {
            std::copy(result.begin(), result.end(), begin);
            footprint.MarkWritten();
        });
    }
    for (const Output* output : held_back) {
        auto* begin = static_cast<char*>(const_cast<void*>(output->span_before.begin));
        std::copy(output->bytes_before.begin(), output->bytes_before.end(), begin);
    }
    for (LateWrite& write : writes) EnqueueWrite(std::move(write));
}

at::Tensor QueuedResult(const at::Tensor& host) {
    TORCH_CHECK_NOT_IMPLEMENTED(host.layout() == c10::kStrided && !host.is_quantized() && !host.is_nested(),
                                "the simulated device has no sparse, quantised, nested or MKL-DNN tensors");
    if (host._is_zerotensor()) return QueuedResult(host.new_zeros(host.sizes()));
    const std::size_t bytes = host.storage().nbytes();
    c10::Storage storage(c10::Storage::use_byte_size_t(), bytes, DeviceAllocator(), /*resizable=*/true);
    const auto write = [to = storage.mutable_data(), bytes](const void* from) {
        MarkHostWrite(std::memcpy(to, from, bytes), bytes);
    };
    const auto* result = static_cast<const char*>(host.storage().data());
    if (bytes > kMaxHeldBackBytes) {
        write(result);
    } else if (bytes != 0) {
        EnqueueWrite([write, saved = std::vector<char>(result, result + bytes)] { write(saved.data()); });
    }
    return TensorOver(std::move(storage), c10::DispatchKey::PrivateUse1, host);
}

}  // namespace opgen_sim::npu
