// The tiling data of a general row kernel.
//
// A launch sees its domain as columns, which are contiguous in GM, as rows, which flatten some more
// dimensions, and as an outer index, which flattens the rest. A tile is some rows by some columns.
// Reductions run across the columns or down the rows, and leave one value for each line. A line is a column,
// a row, or several rows that follow each other, as a group's channels do in a group norm.
#pragma once

#include "_common/tiling/operand.h"
#include "_common/tiling/row_sizes.h"

namespace opgen::rows {

constexpr int kFurtherDims = kMaxRank - 1;
// An input has a bit for each pass that reads it, and the last bit stands for all later ones.
constexpr int kLastPassBit = 7;

// A summed output's rounding errors grow with the tiles that go into one partial sum.
constexpr int64_t kTilesPerSum = 32;

template <int kOperands>
using Further = FurtherDims<kOperands * kFurtherDims>;

// Each core takes one run of units. A unit is a tile or, where there are passes, a part of a group: of the
// tiles that go into the same reduced values.
struct Tiling {
    int64_t cols;
    int64_t rows;
    int64_t outer;
    uint32_t lineRows;   // the rows of a line, which a tile holds several of or a part of
    uint32_t innerRows;  // the first dimension of the rows, for a call that passes no FurtherDims
    uint16_t tileRows;
    uint16_t tileCols;
    uint16_t parts;   // if there are several, each pass is a launch, and so are the stores
    uint16_t batch;   // how many parts' states come in one copy
    uint8_t abreast;  // how many states, of tiles or of parts, merge at once
    uint8_t pitchStep;
    uint8_t rowDims;
    uint8_t dims;  // those of the rows and then the outer ones, each innermost first
    uint8_t passes;
    uint8_t launch;
    uint8_t idleCores;      // launched ones that take no part, in an exported operator's step
    bool reducesDown : 1;   // and otherwise across
    bool reducesOuter : 1;  // as well as across
    bool holdsRows : 1;     // a row stays in its queue for all passes, in its own dtype
    bool colsFirst : 1;     // a tile's neighbour follows it, while L2 has the sectors that they share
    bool storesTiles : 1;
    bool storesReduced : 1;
};

// What an input's lanes hold, if instructions take them again and again.
enum class Repetition : uint8_t {
    kNone,
    kRows,    // one row for each run
    kBand,    // the one row that there is, up to kWeightLanes
    kColumn,  // one value for each row
    kSlabs,   // the same, but each fills a register
};

struct Layout {
    union {
        int64_t stride;  // from row to row, in elements
        int64_t bits;    // of a number
    };
    uint32_t nextStride;  // of the second dimension, for a call that passes no FurtherDims
    Operand operand;
    uint8_t elementBytes;
    union {
        uint8_t passes;   // those in which an input has copies of its own
        uint8_t partner;  // the output that takes the elements between its own, or that it is added to
    };
    Repetition repeats;
    uint8_t colStride : 2;
    uint8_t runDims : 3;  // so many dimensions of the rows follow each other by `stride`
    uint8_t phase : 1;    // with a column stride of 2: which of each pair it takes
    bool isReduced : 1;   // it has one element for each reduced value
    bool isOneRun : 1;    // all rows follow each other by `stride`
    bool isPaired : 1;    // its copies take both elements of each pair
    bool isKept : 1;      // in the queue that stays from tile to tile
    bool isCopied : 1;    // an output that has copies of its own
    bool isAdded : 1;     // to its partner
    bool isSummed : 1;    // an output whose rows are added up
};

struct Iota {
    int64_t origin;
    int64_t colStride;
};

// How indices pick an input's rows from a table.
struct Lookup {
    int64_t tableRows;
    int64_t tableStride;
    int64_t indexStride;
    uint8_t number;  // of the indices, in FurtherDims
    bool hasIndices;
    bool hasLongIndices;
    bool wraps;  // a negative index counts from the end
};

enum class Along : uint8_t { kCols, kRows, kOuter };

// The dimension that a count on the device cuts short.
struct LiveRows {
    int64_t most;
    Along along;
    bool isLong;
};

}  // namespace opgen::rows
