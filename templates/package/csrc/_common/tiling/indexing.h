// How a tensor of indices picks from a table, for the host and the kernels alike.
#pragma once

#include "_common/tiling/dtype.h"

namespace opgen {

enum class Indexing : uint8_t {
    kRows,         // each index picks all that lies at that place of one dimension
    kWrappedRows,  // ... and a negative one counts from the end
    kMaskedRows,   // ... and a store skips a negative one
    kAlong,        // each picks one element, as in gather
    kFirstRows,    // the one index is a count: a store skips the rows from there on
};

// Which elements along a dimension each output takes, and what it makes of them.
enum class Windowing : uint8_t {
    kMax,
    kMean,
    kAdaptiveMax,
    kAdaptiveMean,
    kNearestOne,
    kLinear,
    kFilter,
    kGrid
};

// What a store does to the element that it finds.
enum class StoreMode : uint8_t { kSet, kAdd, kMul, kMax, kMin };

// What the kernels that scatter have in common. They take four tensors: the table, the one that it starts as,
// the indices and the values.
struct Scattered {
    int64_t number;  // the bits of a lane
    Dtype table;
    Dtype values;
    StoreMode mode;
    bool startsAsZeros : 1;
    bool isWhole : 1;   // all of the table is written, since it does not start as itself
    bool isNumber : 1;  // which stands for all the values
};

// Kernels hold an index in 32 bits, and add to it.
constexpr int64_t kMostTableRows = 1 << 30;

struct IndexRange {
    int32_t rows;
    bool isLong;
    Indexing indexing;
};

}  // namespace opgen
