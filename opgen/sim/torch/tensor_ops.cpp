// The ATen ops that a device cannot leave to the CPU: allocation, views, resizing and copies.
#include <ATen/EmptyTensor.h>
#include <ATen/ops/_local_scalar_dense_native.h>
#include <ATen/ops/_reshape_alias_native.h>
#include <ATen/ops/as_strided_native.h>
#include <ATen/ops/is_set_to_native.h>
#include <ATen/ops/resize_native.h>
#include <ATen/ops/set_native.h>
#include <ATen/ops/unfold_native.h>
#include <ATen/ops/view_as_complex_native.h>
#include <ATen/ops/view_as_real_native.h>
#include <ATen/ops/view_native.h>
#include <torch/library.h>

#include <optional>

#include "allocator.h"
#include "captured_ops.h"
#include "device.h"
#include "graph.h"
#include "host_view.h"

namespace opgen_sim::npu {
namespace {

constexpr c10::DispatchKeySet kDeviceKeys(c10::DispatchKey::PrivateUse1);

void CheckPlacement(std::optional<at::Device> device, std::optional<bool> pin_memory) {
    CheckDeviceIndex(device.value_or(kDevice).index());
    TORCH_CHECK(!pin_memory.value_or(false), "Only dense CPU tensors can be pinned");
}

at::Tensor Empty(at::IntArrayRef size, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                 std::optional<at::Device> device, std::optional<bool> pin_memory,
                 std::optional<at::MemoryFormat> format) {
    CheckPlacement(device, pin_memory);
    return at::detail::empty_generic(size, DeviceAllocator(), kDeviceKeys, c10::dtype_or_default(dtype),
                                     format);
}

at::Tensor EmptyStrided(at::IntArrayRef size, at::IntArrayRef stride, std::optional<at::ScalarType> dtype,
                        std::optional<at::Layout>, std::optional<at::Device> device,
                        std::optional<bool> pin_memory) {
    CheckPlacement(device, pin_memory);
    return at::detail::empty_strided_generic(size, stride, DeviceAllocator(), kDeviceKeys,
                                             c10::dtype_or_default(dtype));
}

// Autograd's zeros that have a size and no memory. The dispatcher makes real ones wherever a kernel needs them.
at::Tensor ZeroTensor(at::IntArrayRef size, std::optional<at::ScalarType> dtype, std::optional<at::Layout>,
                      std::optional<at::Device> device, std::optional<bool> pin_memory) {
    struct NoMemory final : c10::Allocator {
        c10::DataPtr allocate(size_t) override { return {nullptr, kDevice}; }
        void copy_data(void*, const void*, size_t) const override {}
    };
    static auto* allocator = new NoMemory;
    CheckPlacement(device, pin_memory);
    return at::detail::empty_generic(size, allocator, kDeviceKeys.add(c10::DispatchKey::ZeroTensor),
                                     c10::dtype_or_default(dtype), std::nullopt);
}

// The CPU's resize_ and set_ serve any device, once the storage is too large for them to touch.
void GrowToHold(const c10::Storage& storage, at::IntArrayRef size, at::IntArrayRef stride, int64_t offset,
                std::size_t item_bytes) {
    at::detail::check_size_nonnegative(size);
    TORCH_CHECK(offset >= 0, "Tensor: invalid storage offset ", offset);
    if (c10::multiply_integers(size) == 0) return;
    const std::size_t bytes = stride.empty()
                                  ? at::detail::computeStorageNbytesContiguous(size, item_bytes, offset)
                                  : at::detail::computeStorageNbytes(size, stride, item_bytes, offset);
    if (bytes > storage.nbytes()) ResizeStorage(storage, bytes);
}

const at::Tensor& Resize(const at::Tensor& self, at::IntArrayRef size,
                         std::optional<at::MemoryFormat> format) {
    if (size != self.sizes() || format) {
        GrowToHold(self.storage(), size, {}, self.storage_offset(), self.itemsize());
    }
    return at::native::resize_(self, size, format);
}

at::Tensor& SetStorage(at::Tensor& self, at::Storage storage, int64_t offset, at::IntArrayRef size,
                       at::IntArrayRef stride) {
    if (storage.device() == kDevice) GrowToHold(storage, size, stride, offset, self.itemsize());
    return at::native::set_storage_cpu_(self, std::move(storage), offset, size, stride);
}

at::Tensor& SetEmpty(at::Tensor& self) {
    c10::Storage storage(c10::Storage::use_byte_size_t(), 0, DeviceAllocator(), /*resizable=*/true);
    return SetStorage(self, std::move(storage), 0, {0}, {});
}

at::Tensor CopyFrom(const at::Tensor& source, const at::Tensor& destination, bool non_blocking) {
    if (OpenCapture() != nullptr) {
        CaptureCopy(source, destination, non_blocking);
        return destination;
    }
    const bool within_device = source.is_privateuseone() && destination.is_privateuseone();
    HostAccess access(within_device ? HostAccess::kQueuedOp : HostAccess::kTransfer);
    const at::Tensor from = source.is_privateuseone() ? access.Read(source) : source;
    const at::Tensor to = destination.is_privateuseone() ? access.Write(destination) : destination;
    to.copy_(from);
    if (within_device) RecordFallbackOp("aten::copy_");
    access.Finish();
    return destination;
}

at::Scalar Item(const at::Tensor& self) {
    Synchronize("Reading a tensor's value, as item() does,");
    return at::native::_local_scalar_dense_cpu(HostAccess(HostAccess::kTransfer).Read(self));
}

// Lets `parameter.data` change its device, so that `module.npu()` keeps tied weights tied.
bool MayShareData(const at::Tensor& self, const at::Tensor& from) {
    constexpr c10::DispatchKeySet kCpuKeys(c10::DispatchKey::CPU);
    const auto is_dense = [&](const at::Tensor& tensor) {
        return tensor.key_set().has_all(kCpuKeys) || tensor.key_set().has_all(kDeviceKeys);
    };
    return (is_dense(self) && is_dense(from)) ||
           self.unsafeGetTensorImpl()->has_compatible_shallow_copy_type(from.key_set());
}

void RecordStream(at::Tensor&, at::Stream) {}

}  // namespace

TORCH_LIBRARY_IMPL(aten, PrivateUse1, m) {
    m.impl("empty.memory_format", Empty);
    m.impl("empty_strided", EmptyStrided);
    m.impl("_efficientzerotensor", ZeroTensor);
    m.impl("resize_", Resize);
    m.impl("set_", SetEmpty);
    m.impl("set_.source_Storage", static_cast<at::Tensor& (*)(at::Tensor&, at::Storage)>(at::native::set_));
    m.impl("set_.source_Storage_storage_offset", SetStorage);
    m.impl("set_.source_Tensor", at::native::set_tensor_);
    m.impl("is_set_to", at::native::is_set_to);
    m.impl("as_strided", at::native::as_strided_tensorimpl);
    m.impl("view", at::native::view);
    m.impl("_reshape_alias", at::native::_reshape_alias);
    m.impl("unfold", at::native::unfold);
    m.impl("view_as_real", at::native::view_as_real);
    m.impl("view_as_complex", at::native::view_as_complex);
    m.impl("_copy_from", CopyFrom);
    m.impl("_local_scalar_dense", Item);
    m.impl("record_stream", RecordStream);
    m.impl("_has_compatible_shallow_copy_type", MayShareData);
}

TORCH_LIBRARY_IMPL(aten, AutogradPrivateUse1, m) { m.impl("_has_compatible_shallow_copy_type", MayShareData); }

// Resolving a lazy conjugate or negation is itself a copy, which would never end.
TORCH_LIBRARY_IMPL(aten, Conjugate, m) { m.impl("_copy_from", torch::CppFunction::makeFallthrough()); }
TORCH_LIBRARY_IMPL(aten, Negative, m) { m.impl("_copy_from", torch::CppFunction::makeFallthrough()); }

}  // namespace opgen_sim::npu
