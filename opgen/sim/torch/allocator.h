// Tensors' memory, which comes from the simulator so that it can check what kernels do with it.
#pragma once

#include <c10/core/Allocator.h>
#include <c10/core/CachingDeviceAllocator.h>
#include <c10/core/Storage.h>

#include <cstddef>
#include <cstdint>
#include <functional>

namespace opgen_sim::npu {

c10::Allocator* DeviceAllocator();

// Device memory labelled as the CPU's, so that an output which a CPU kernel grows needs no copy.
c10::Allocator* HostViewAllocator();

// Keeps the contents, as far as they fit.
void ResizeStorage(const c10::Storage& storage, std::size_t bytes);

// Tells later whether the memory that the storage has now is still allocated.
std::function<bool()> WatchMemory(const c10::Storage& storage);

constexpr int64_t kFormatNd = 2;

// torch_npu's format is a property of the storage, which all its views share.
int64_t StorageFormat(const c10::Storage& storage);
void SetStorageFormat(const c10::Storage& storage, int64_t format);

c10::CachingAllocator::Stat BytesInUse();
void ResetPeakBytes();

}  // namespace opgen_sim::npu
