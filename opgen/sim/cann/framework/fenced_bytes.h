#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

namespace opgen_sim::cann {

// Memory for one tensor between pages that cannot be touched. It ends within 16 bytes of the upper ones,
// and the bytes that are left over on either side hold a pattern.
class FencedBytes {
public:
    // The new address is aligned like `original`, up to 16 bytes.
    FencedBytes(const void* original, size_t bytes);
    ~FencedBytes();
    FencedBytes(const FencedBytes&) = delete;

    uint8_t* Data() const { return data_; }
    void ForbidWrites();

    // The offset from Data() of an address in the tensor or its fences.
    std::optional<int64_t> OffsetOf(const void* address) const;
    // The offset from Data() of a byte beside the tensor that has changed.
    std::optional<int64_t> StrayWrite() const;

private:
    std::array<std::pair<uint8_t*, uint8_t*>, 2> Margins() const
    {
        return {{{open_, data_}, {data_ + bytes_, open_ + open_bytes_}}};
    }

    size_t bytes_;
    size_t open_bytes_;
    uint8_t* open_;
    uint8_t* data_;
};

}  // namespace opgen_sim::cann
