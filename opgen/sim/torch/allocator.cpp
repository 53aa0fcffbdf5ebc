#include "allocator.h"

#include <c10/core/CachingDeviceAllocator.h>
#include <c10/util/Synchronized.h>

#include <algorithm>
#include <cstring>
#include <new>

#include "device.h"
#include "operator_call.h"
#include "opgen_sim/host.h"
#include "task_queue.h"

namespace opgen_sim::npu {
namespace {

struct Block {
    void* pointer;
    std::size_t bytes;
    CallId allocated_in;
    int64_t format = kFormatNd;
};

auto& bytes_in_use = *new c10::Synchronized<c10::CachingAllocator::Stat>;

void ReleaseBlock(void* context) {
    const std::unique_ptr<Block> block(static_cast<Block*>(context));
    bytes_in_use.withLock([&](auto& stat) { stat.decrease(block->bytes); });
    // An operator's own temporary goes at once, so that a queued launch which holds only its address faults.
    // What the caller drops stays until the queue has passed, as kernels written for torch_npu expect.
    if (block->allocated_in != kNoCall && block->allocated_in == InnermostCall()) {
        FreeNow(block->pointer);
    } else {
        FreeAfterQueuedWork(block->pointer);
    }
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
    return {pointer, new Block{pointer, bytes, InnermostCall()}, &ReleaseBlock, label};
}

struct SimulatorAllocator final : c10::DeviceAllocator {
    explicit SimulatorAllocator(c10::Device label) : label(label) {}

    c10::DataPtr allocate(size_t bytes) override { return AllocateBlock(bytes, label); }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        DrainQueue();
        default_copy_data(to, from, bytes);
        MarkHostWrite(to, bytes);
    }

    bool initialized() override { return true; }
    void emptyCache(c10::MempoolId_t) override { DrainQueue(); }
    void recordStream(const c10::DataPtr&, c10::Stream) override {}
    c10::CachingDeviceAllocator::DeviceStats getDeviceStats(c10::DeviceIndex) override {
        DrainQueue();  // queued work holds tensors that the script has dropped
        c10::CachingDeviceAllocator::DeviceStats stats;
        stats.allocated_bytes[0] = stats.reserved_bytes[0] = bytes_in_use.withLock([](auto& s) { return s; });
        return stats;
    }
    void resetAccumulatedStats(c10::DeviceIndex) override {
        bytes_in_use.withLock([](auto& stat) { stat.reset_accumulated(); });
    }
    void resetPeakStats(c10::DeviceIndex) override {
        DrainQueue();
        bytes_in_use.withLock([](auto& stat) { stat.reset_peak(); });
    }

    const c10::Device label;
};

Block* BlockOf(const c10::Storage& storage) { return storage.data_ptr().cast_context<Block>(&ReleaseBlock); }

}  // namespace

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

int64_t StorageFormat(const c10::Storage& storage) {
    const Block* block = BlockOf(storage);
    return block == nullptr ? kFormatNd : block->format;
}

void SetStorageFormat(const c10::Storage& storage, int64_t format) {
    if (Block* block = BlockOf(storage)) block->format = format;
}

}  // namespace opgen_sim::npu
