// What one block keeps where in UB, for the profile's details.
#pragma once

#include <algorithm>
#include <vector>

#include "opgen_sim/calls/types.h"

namespace opgen_sim::timing {

struct BufferUse {
    int64_t address;
    int64_t bytes;
    Position position;
    const char* kind;
    Site site;

    bool IsSameAs(const BufferUse& other) const { return address == other.address && bytes == other.bytes; }
    void Absorb(const BufferUse&) {}
};

// The copies between one place in UB and one tensor.
struct CopyUse {
    Pipe pipe;
    int64_t ub_address;
    int64_t ub_bytes;
    const void* tensor;
    const void* gm_address;  // of the first
    int64_t bytes;
    bool bypasses_l2;
    int64_t calls = 1;

    bool IsSameAs(const CopyUse& other) const
    {
        return pipe == other.pipe && ub_address == other.ub_address && tensor == other.tensor;
    }

    void Absorb(const CopyUse& later)
    {
        ub_bytes = std::max(ub_bytes, later.ub_bytes);
        bytes += later.bytes;
        ++calls;
    }
};

// A place that pipe V writes, with its first writer.
struct ResultUse {
    int64_t address;
    int64_t bytes;
    int64_t source;  // where that read its first operand, or -1
    Call call;

    bool IsSameAs(const ResultUse& other) const { return address == other.address; }
    void Absorb(const ResultUse& later) { bytes = std::max(bytes, later.bytes); }
};

template <typename Use>
struct Uses : std::vector<Use> {
    static constexpr size_t kKept = 256;

    void Add(const Use& use)
    {
        const auto known =
            std::find_if(this->begin(), this->end(), [&](const Use& other) { return other.IsSameAs(use); });
        if (known != this->end()) {
            known->Absorb(use);
        } else if (this->size() < kKept) {
            this->push_back(use);
        }
    }
};

struct UbMap {
    Uses<BufferUse> buffers;
    Uses<CopyUse> copies;
    Uses<ResultUse> results;
};

}  // namespace opgen_sim::timing
