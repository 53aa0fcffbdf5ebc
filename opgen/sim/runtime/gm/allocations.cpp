#include "allocations.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstdlib>
#include <deque>
#include <map>
#include <new>

#include "../chip/chip.h"
#include "../report/report.h"
#include "../sampling/sampling.h"

namespace opgen_sim {
namespace {

constexpr int64_t kMargin = 512;
constexpr int64_t kMapFrom = 256 * 1024;  // from this size on, freeing gives the pages back at once
constexpr size_t kFreedKept = 64;         // so that a stale pointer is not at once that of a new tensor

// Fresh memory reads as NaN in all three float formats. Huge allocations stay zero, and free until used.
constexpr uint16_t kFreshPattern = 0xFFA5;
constexpr int64_t kFillUpTo = int64_t(1) << 28;

struct Heap {
    std::map<const uint8_t*, Allocation> by_address;
    std::deque<const uint8_t*> freed;
};

// Never destroyed: tensors are still freed while the process exits.
Heap& TheHeap()
{
    static Heap& heap = *new Heap;
    return heap;
}

thread_local std::vector<ByteRange> launch_bounds;

int64_t Footprint(int64_t bytes) { return RoundUp(bytes, kMargin) + 2 * kMargin; }

uint8_t* Reserve(int64_t bytes)
{
    if (bytes < kMapFrom) {
        return static_cast<uint8_t*>(std::aligned_alloc(kMargin, Footprint(bytes)));
    }
    void* pages = mmap(nullptr, Footprint(bytes), PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (pages == MAP_FAILED) {
        return nullptr;
    }
    madvise(pages, Footprint(bytes), MADV_HUGEPAGE);
    return static_cast<uint8_t*>(pages);
}

void Release(const Allocation& allocation)
{
    if (!allocation.IsMapped()) {
        std::free(allocation.data - kMargin);
    } else {
        munmap(allocation.data - kMargin, Footprint(allocation.bytes));
    }
}

// Stores through a plain pointer go unseen, so a word that has lost its fresh value counts as written.
bool WordLooksFresh(const Allocation& allocation, int64_t word_start)
{
    const uint16_t pattern = allocation.is_filled ? kFreshPattern : 0;
    for (int64_t at = word_start; at < std::min(word_start + 4, allocation.bytes); ++at) {
        if (allocation.data[at] != uint8_t(pattern >> at % 2 * 8) && !allocation.written.Has(at)) {
            return false;
        }
    }
    return true;
}

struct HostRange {
    Allocation* allocation;
    int64_t begin;
    int64_t end;
};

HostRange ClipToAllocation(const void* pointer, size_t bytes)
{
    Allocation* allocation = AllocationNear(pointer);
    if (allocation == nullptr || allocation->freed) {
        return {};
    }
    const int64_t begin = static_cast<const uint8_t*>(pointer) - allocation->data;
    return {allocation, std::max<int64_t>(begin, 0), std::min(begin + int64_t(bytes), allocation->bytes)};
}

}  // namespace

std::recursive_mutex& DeviceMutex()
{
    static std::recursive_mutex& mutex = *new std::recursive_mutex;
    return mutex;
}

int64_t Allocation::FindUninitialised(int64_t begin, int64_t end) const
{
    int64_t at = written.Find(false, begin, end);
    while (at < end && !WordLooksFresh(*this, at - at % 4)) {
        at = written.Find(false, at - at % 4 + 4, end);
    }
    return at;
}

bool Allocation::IsMapped() const { return bytes >= kMapFrom; }

std::string Allocation::Describe() const
{
    return Format("the GM tensor of %ld bytes at %p", bytes, static_cast<void*>(data));
}

Allocation* AllocationNear(const void* address)
{
    auto& by_address = TheHeap().by_address;
    const uintptr_t place = reinterpret_cast<uintptr_t>(address);
    const auto next = by_address.upper_bound(reinterpret_cast<const uint8_t*>(place + kMargin));
    if (next == by_address.begin()) {
        return nullptr;
    }
    Allocation& allocation = std::prev(next)->second;
    const uintptr_t start = reinterpret_cast<uintptr_t>(allocation.data) - kMargin;
    return place - start < uint64_t(Footprint(allocation.bytes)) ? &allocation : nullptr;
}

void* AllocateDevice(size_t size)
{
    if (size == 0) {
        return nullptr;
    }
    const int64_t bytes = int64_t(size);
    uint8_t* start = size <= CurrentSoc().memory_bytes ? Reserve(bytes) : nullptr;
    if (start == nullptr) {
        throw std::bad_alloc();
    }
    uint8_t* data = start + kMargin;
    const bool is_filled =
        bytes < kMapFrom || (bytes <= kFillUpTo && sampling::Asked() == sampling::Computes::kAll);
    if (is_filled) {
        std::fill_n(reinterpret_cast<uint16_t*>(data), DivideUp(bytes, 2), kFreshPattern);
    }
    const std::lock_guard lock(DeviceMutex());
    TheHeap().by_address.emplace(data, Allocation{data, bytes, ByteSet(bytes), is_filled});
    return data;
}

void FreeDevice(void* pointer)
{
    if (pointer == nullptr) {
        return;
    }
    const std::lock_guard lock(DeviceMutex());
    Allocation* allocation = AllocationNear(pointer);
    if (allocation == nullptr || allocation->data != pointer || allocation->freed) {
        RaiseOnHost(rules::kHostFree, Format("the host frees %p, which is not a live allocation", pointer));
    }
    allocation->freed = true;
    allocation->written = ByteSet(0);
    if (allocation->IsMapped()) {
        madvise(allocation->data - kMargin, Footprint(allocation->bytes), MADV_DONTNEED);
    }
    Heap& heap = TheHeap();
    heap.freed.push_back(allocation->data);
    if (heap.freed.size() > kFreedKept) {
        Release(heap.by_address.at(heap.freed.front()));
        heap.by_address.erase(heap.freed.front());
        heap.freed.pop_front();
    }
}

void MarkHostWrite(const void* pointer, size_t bytes)
{
    const std::lock_guard lock(DeviceMutex());
    const HostRange range = ClipToAllocation(pointer, bytes);
    if (range.allocation != nullptr) {
        range.allocation->written.Add(range.begin, range.end);
    }
}

void CheckHostRead(const void* pointer, size_t bytes)
{
    const std::lock_guard lock(DeviceMutex());
    const auto [allocation, begin, end] = ClipToAllocation(pointer, bytes);
    if (allocation == nullptr || allocation->last_writer.file == nullptr ||
        sampling::Asked() != sampling::Computes::kAll) {
        return;
    }
    const int64_t first = allocation->FindUninitialised(begin, end);
    if (first < end) {
        RaiseOnHost(rules::kUnwrittenOutput,
                    Format("the host reads bytes %ld to %ld of this launch's output, which no core wrote",
                           first, allocation->written.Find(true, first, end) - 1),
                    allocation->Describe(), allocation->last_writer);
    }
}

const std::vector<ByteRange>& LaunchBounds() { return launch_bounds; }

ScopedLaunchBounds::ScopedLaunchBounds(std::vector<ByteRange> ranges)
    : outer_(std::exchange(launch_bounds, std::move(ranges)))
{
}

ScopedLaunchBounds::~ScopedLaunchBounds() { launch_bounds = std::move(outer_); }

}  // namespace opgen_sim
