#include "pinned_memory.h"

#include <c10/core/impl/alloc_cpu.h>

#include "graph.h"

namespace opgen_sim::npu {
namespace {

struct PinnedMemory final : c10::Allocator {
    using Shared = std::shared_ptr<void>;

    c10::DataPtr allocate(size_t bytes) override {
        const Shared memory(c10::alloc_cpu(bytes), Unpin);
        MarkPinned(memory.get(), bytes);
        KeepInGraph(memory);
        const auto release = [](void* context) { delete static_cast<Shared*>(context); };
        return {memory.get(), new Shared(memory), release, c10::Device(c10::kCPU)};
    }
    void copy_data(void* to, const void* from, size_t bytes) const override {
        default_copy_data(to, from, bytes);
    }
    static void Unpin(void* pointer) {
        UnmarkPinned(pointer);
        c10::free_cpu(pointer);
    }
};

}  // namespace

c10::Allocator* PinnedAllocator() {
    static auto* allocator = new PinnedMemory;
    return allocator;
}

}  // namespace opgen_sim::npu
