// How a tensor of indices picks from a table, for the host and the kernels alike.
#pragma once

#include <cstdint>

namespace opgen {

enum class Indexing : uint8_t {
    kRows,         // each index picks all that lies at that place of one dimension
    kWrappedRows,  // ... and a negative one counts from the end
    kMaskedRows,   // ... and a store skips a negative one
    kAlong,        // each picks one element, as in gather
    kFirstRows,    // the one index is a count: a store skips the rows from there on
};

// What a store does to the element that it finds.
enum class StoreMode : uint8_t { kSet, kAdd, kMul, kMax, kMin };

// Kernels hold an index in 32 bits, and add to it.
constexpr int64_t kMostTableRows = 1 << 30;

struct IndexRange {
    int32_t rows;
    bool isLong;
    Indexing indexing;
};

}  // namespace opgen
