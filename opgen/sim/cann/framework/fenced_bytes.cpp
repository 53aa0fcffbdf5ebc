#include "fenced_bytes.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <new>

namespace opgen_sim::cann {
namespace {

constexpr size_t kFenceBytes = 64 << 20;  // address space only
constexpr size_t kKeptAlignment = 16;

// NaN in every float format but double, and never one byte repeated, which a memset could match.
uint8_t MarginByte(const uint8_t* address) { return uintptr_t(address) % 2 ? 0xFF : 0xA7; }

}  // namespace

FencedBytes::FencedBytes(const void* original, size_t bytes) : bytes_(bytes)
{
    const size_t page = sysconf(_SC_PAGESIZE);
    const size_t above = -(uintptr_t(original) + bytes) % kKeptAlignment;
    open_bytes_ = (bytes + above + page - 1) / page * page;
    void* pages = mmap(nullptr, open_bytes_ + 2 * kFenceBytes, PROT_NONE,
                       MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    open_ = static_cast<uint8_t*>(pages) + kFenceBytes;
    if (pages == MAP_FAILED || mprotect(open_, open_bytes_, PROT_READ | PROT_WRITE) != 0) {
        throw std::bad_alloc();
    }
    data_ = open_ + open_bytes_ - above - bytes;
    for (const auto& [begin, end] : Margins()) {
        std::for_each(begin, end, [](uint8_t& byte) { byte = MarginByte(&byte); });
    }
}

FencedBytes::~FencedBytes() { munmap(open_ - kFenceBytes, open_bytes_ + 2 * kFenceBytes); }

void FencedBytes::ForbidWrites() { mprotect(open_, open_bytes_, PROT_READ); }

std::optional<int64_t> FencedBytes::OffsetOf(const void* address) const
{
    const bool near = uintptr_t(address) - uintptr_t(open_ - kFenceBytes) < open_bytes_ + 2 * kFenceBytes;
    return near ? std::optional(static_cast<const uint8_t*>(address) - data_) : std::nullopt;
}

std::optional<int64_t> FencedBytes::StrayWrite() const
{
    for (const auto& [begin, end] : Margins()) {
        const uint8_t* changed =
            std::find_if(begin, end, [](const uint8_t& byte) { return byte != MarginByte(&byte); });
        if (changed != end) {
            return changed - data_;
        }
    }
    return std::nullopt;
}

}  // namespace opgen_sim::cann
