#include "allocator.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/Synchronized.h>
#include <torch/version.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "acl/acl.h"
#include "device.h"
#include "graph.h"
#include "opgen_sim/host.h"
#include "task_queue.h"

namespace opgen_sim::npu {
namespace {

struct Block {
    std::shared_ptr<void> memory;  // which a graph may share
    std::size_t bytes;
    int64_t format = kFormatNd;
};

auto& bytes_in_use = *new c10::Synchronized<c10::CachingAllocator::Stat>;

void ReleaseBlock(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    bytes_in_use.withLock([&](auto& stat) { stat.decrease(block->bytes); });
}

c10::DataPtr AllocateBlock(std::size_t bytes, c10::Device label) {
    if (bytes == 0) return {nullptr, label};
    MakeRoomFor(bytes);
    void* pointer = nullptr;
    try {
        pointer = AllocateDevice(bytes);
    } catch (const std::bad_alloc&) {
        TORCH_CHECK_WITH(OutOfMemoryError, false, "NPU out of memory. Tried to allocate ", bytes,
                         " bytes of the host's memory for the simulator.");
    }
    bytes_in_use.withLock([&](auto& stat) { stat.increase(bytes); });
    const std::shared_ptr<void> memory(pointer, FreeAfterQueuedWork);
    KeepInGraph(memory);
    return {pointer, new Block{memory, bytes}, &ReleaseBlock, label};
}

// torch.accelerator has memory statistics from 2.9 on.
#define HAS_DEVICE_ALLOCATOR (TORCH_VERSION_MINOR >= 9)
#if HAS_DEVICE_ALLOCATOR
using AllocatorBase = c10::DeviceAllocator;
#else
using AllocatorBase = c10::Allocator;
#endif

struct SimulatorAllocator final : AllocatorBase {
    explicit SimulatorAllocator(c10::Device label) : label(label) {}

    c10::DataPtr allocate(size_t bytes) override { return AllocateBlock(bytes, label); }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        DrainQueue();
        if (OpenCapture() != nullptr) {
            aclrtMemcpyAsync(to, bytes, from, bytes, ACL_MEMCPY_DEVICE_TO_DEVICE, HandleOf(CurrentStream()));
            return;
        }
        default_copy_data(to, from, bytes);
        MarkHostWrite(to, bytes);
    }

#if HAS_DEVICE_ALLOCATOR
    bool initialized() override { return true; }
    void emptyCache(c10::MempoolId_t) override { DrainQueue(); }
    void recordStream(const c10::DataPtr&, c10::Stream) override {}
    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override {
        c10::CachingDeviceAllocator::DeviceStats stats;
        stats.allocated_bytes[0] = stats.reserved_bytes[0] = BytesInUse();
        return stats;
    }
    void resetAccumulatedStats(c10::DeviceIndex) override {
        bytes_in_use.withLock([](auto& stat) { stat.reset_accumulated(); });
    }
    void resetPeakStats(c10::DeviceIndex) override { ResetPeakBytes(); }
#endif

    const c10::Device label;
};

Block* BlockOf(const c10::Storage& storage) { return storage.data_ptr().cast_context<Block>(&ReleaseBlock); }

}  // namespace

c10::CachingAllocator::Stat BytesInUse() {
    DrainQueue();  // queued work may hold tensors that the script has dropped
    return bytes_in_use.withLock([](auto& stat) { return stat; });
}

void ResetPeakBytes() {
    DrainQueue();
    bytes_in_use.withLock([](auto& stat) { stat.reset_peak(); });
}

c10::Allocator* DeviceAllocator() {
    static auto* allocator = new SimulatorAllocator(kDevice);
    return allocator;
}

c10::Allocator* HostViewAllocator() {
    static auto* allocator = new SimulatorAllocator(c10::kCPU);
    return allocator;
}

REGISTER_ALLOCATOR(c10::DeviceType::PrivateUse1, DeviceAllocator())

void ResizeStorage(const c10::Storage& storage, std::size_t bytes) {
    TORCH_CHECK(storage.resizable(), "Trying to resize storage that is not resizable");
    TORCH_CHECK(storage.data() != nullptr || storage.nbytes() == 0, "Trying to resize a ZeroTensor's storage");
    c10::DataPtr resized = DeviceAllocator()->allocate(bytes);
    if (const std::size_t kept = std::min(bytes, storage.nbytes()); kept != 0) {
        DeviceAllocator()->copy_data(resized.get(), storage.data(), kept);
    }
    storage.set_data_ptr_noswap(std::move(resized));
    storage.set_nbytes(bytes);
}

std::function<bool()> WatchMemory(const c10::Storage& storage) {
    const Block* block = BlockOf(storage);
    if (block == nullptr) return [] { return true; };
    return [memory = std::weak_ptr<void>(block->memory)] { return !memory.expired(); };
}

int64_t StorageFormat(const c10::Storage& storage) {
    const Block* block = BlockOf(storage);
    return block == nullptr ? kFormatNd : block->format;
}

void SetStorageFormat(const c10::Storage& storage, int64_t format) {
    if (Block* block = BlockOf(storage)) block->format = format;
}

}  // namespace opgen_sim::npu
