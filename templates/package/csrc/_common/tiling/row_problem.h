// A launch of a row kernel, as the host's tiling is told of it. row_layout.h explains the terms.
#pragma once

#include <algorithm>
#include <array>

#include "_common/tiling/call.h"
#include "_common/tiling/indexing.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/row_layout.h"

namespace opgen::rows {

struct Space {
    int64_t cols;
    int64_t rows;
    int64_t outer;
    int64_t lineRows;         // those that go into one reduced value
    int64_t shape[kMaxRank];  // those of the rows and then the outer ones, each innermost first
    int32_t rowDims;
    int32_t dims;
    bool reducesDown;   // and otherwise across
    bool reducesOuter;  // as well as across
    bool scans;         // in the direction in which it reduces
};

// Those that a sort keeps of each row. Unless the first is 0, there is one.
struct Ranks {
    int64_t first;
    int64_t count;
};

constexpr int kNoTensor = -1;

// Strides and offsets in elements.
struct Tensor {
    int64_t stride[kMaxRank];
    int64_t colStride;
    int64_t run;     // this many rows follow each other by stride[0]
    int64_t origin;  // an iota's first value, or a number as an integer
    int64_t tableStride;
    int64_t tableRows;  // of indices: their number
    float real;         // a number as a float
    int indices;        // the tensor that picks its row of a table
    int partner;        // the output that takes the elements between its own
    int addsTo;         // the output that goes to the same place
    int elementBytes;
    Dtype stored;
    Source source;
    bool isReduced;    // it has one element for each reduced value
    bool followsSort;  // it has the columns that the sort keeps
    bool moves;        // an output that has copies of its own
    bool paired;       // those take both elements of each pair
    bool summed;       // an output whose rows are added up
    Indexing indexing;
};

// GM that lives until the launch has run.
class Workspace {
public:
    virtual uint8_t* Allocate(int64_t bytes) = 0;

protected:
    ~Workspace() = default;
};

struct Problem {
    const Call& call;
    Space space;
    bool reduces;
    int inputs;
    int outputs;
    // The inputs, the outputs, the indices of each, and the states that cores share. The tiler gives those
    // their memory, and each summed output `tableRows` rows of sums.
    Tensor* tensors;
    uint8_t** addresses;
    Workspace& workspace;
    int cores;
    LiveRows liveRows{};  // its count is in the place of the first output's indices
    Ranks ranks{};

    bool Sorts() const { return ranks.count > 0; }
    int StatesSlot() const { return 2 * (inputs + outputs); }
    bool Loads(int input) const { return tensors[input].source == Source::kMemory; }
    bool Stores(int output) const { return tensors[inputs + output].source != Source::kNone; }
    bool HasInt64Iota() const;  // whether an iota passes the int32s whose bits are finite floats
    // Whether an iota is 0 at the start of each line, and rises by 1 along it.
    bool CountsAlongLines(int input) const;
    uint8_t* Address(int slot) const { return slot <= StatesSlot() ? addresses[slot] : nullptr; }

    template <int kCount>
    std::array<uint8_t*, kCount> Addresses() const
    {
        std::array<uint8_t*, kCount> first{};
        std::copy_n(addresses, std::min(kCount, StatesSlot() + 1), first.begin());
        return first;
    }
};

inline bool Problem::HasInt64Iota() const
{
    constexpr int64_t kLargestFloatBits = 0x7F7FFFFF;
    return std::any_of(tensors, tensors + inputs, [&](const Tensor& input) {
        int64_t last = input.origin + (space.cols - 1) * input.colStride;
        for (int dim = 0; dim < space.dims; ++dim) {
            last += (space.shape[dim] - 1) * input.stride[dim];
        }
        return input.source == Source::kIota && last >= kLargestFloatBits;
    });
}

inline bool Problem::CountsAlongLines(int input) const
{
    const Tensor& iota = tensors[input];
    const int64_t along = space.reducesDown ? iota.stride[0] : iota.colStride;
    const int64_t across = space.reducesDown ? iota.colStride : iota.stride[0];
    return iota.origin == 0 && (along == 1 || (space.reducesDown ? space.rows : space.cols) == 1) &&
           across == 0 && std::count(iota.stride + 1, iota.stride + kMaxRank, 0) == kFurtherDims;
}

using Prepare = const Launch* (*)(const Problem&);

}  // namespace opgen::rows
