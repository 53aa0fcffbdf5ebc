// The part of the tiling data that every row kernel has. The host fills it in at each call.
//
// A launch sees its domain as columns, which are contiguous in GM, as rows, which flatten some more
// dimensions, and as an outer index, which flattens the rest. A tile is some rows by some columns.
// Reductions run across the columns or down the rows, and leave narrow values: one for each row, or column.
#pragma once

#include "_common/tiling/layout.h"
#include "_common/tiling/row_sizes.h"

namespace opgen::rows {

// Results of 8 bits pass through float16 in pieces of this many.
constexpr uint32_t kBytePiece = 4096;
// Two planes are interleaved in pieces of this many lanes.
constexpr uint32_t kJoinLanes = 512;

struct Space {
    int64_t cols;
    int64_t rows;
    int64_t outer;
    int64_t shape[kMaxRank];  // those of the rows and then the outer ones, each innermost first
    int32_t rowDims;
    int32_t dims;
    bool reducesDown;   // and otherwise across
    bool reducesOuter;  // as well as across
};

// Each core takes one run of units. A unit is a tile or, where there are passes, a part of a group: of the
// tiles that go into the same narrow values.
struct Split {
    int64_t units;
    int64_t parts;       // if there are several, each pass is a launch, and so are the stores
    int64_t keptPeriod;  // the kept inputs are the same for this many units
    int32_t tileRows;
    int32_t tileCols;
    int32_t pitchStep;
    int32_t sumsPerCore;  // how many partial sums a core stores of a summed output
    uint8_t abreast;      // how many parts' states lie side by side in a narrow plane, and merge at once
    uint8_t passes;
    uint8_t launch;
    bool holdsRows;  // a row stays in its queue for all passes, in its own dtype
    bool storesWide;
    bool storesNarrow;
};

enum class Source : uint8_t {
    kNone,     // an output that this launch does not store
    kNumber,   // the same in every lane
    kCounter,  // each element is its own offset
    kMemory,
};

constexpr int8_t kNoTensor = -1;

// Strides and offsets in elements.
struct Tensor {
    int64_t stride[kMaxRank];
    int64_t colStride;
    int64_t run;     // this many rows follow each other by stride[0]
    int64_t origin;  // a counter's first value, or a number as an integer
    int64_t tableStride;
    int64_t tableRows;
    float real;      // a number as a float
    uint32_t raw;    // where it lies in its queue
    uint32_t sum;    // in `work`: the sum so far of a summed output
    int8_t indices;  // the tensor that picks its row of a table
    int8_t partner;  // the output that takes the elements between its own
    int8_t addsTo;   // the output that goes to the same place
    uint8_t phase;   // of an input with a column stride of 2: which of each pair it takes
    uint8_t elementBytes;
    Dtype stored;
    Source source;
    bool narrow;
    bool moves;   // it has copies of its own
    bool paired;  // those take both elements of each pair
    bool kept;    // in a queue of its own, from unit to unit
    bool summed;  // an output whose rows are added up
    bool bypassesL2;
    bool wraps;  // a negative index counts from the end of its table
};

enum class Origin : uint8_t {
    kTensor,
    kState,    // of a reduction, over the tiles so far
    kPartial,  // the same, over the next tile or part alone
};

// What an input's plane holds, if instructions take it again and again.
enum class Repetition : uint8_t {
    kNone,
    kRows,  // one row for each run
    kBand,  // the one row that there is, up to kWeightLanes
};

// What a routine reads or writes.
struct Operand {
    uint16_t place[2];  // by plane
    uint8_t number;     // of a tensor, or of a plane of state
    Form form;
    Dtype stored;
    Source source;
    bool inQueue;  // computed on where it lies in its queue
    Repetition repeats;
};

enum class Region : uint8_t { kInQueue, kKeptQueue, kOutQueue, kWork };

struct Place {
    uint16_t block : 14;
    uint16_t region : 2;
};

constexpr uint16_t kAtEnd = UINT16_MAX;

struct Routine {
    uint64_t copies;  // the inputs that it needs in the queue
    uint16_t firstOperand;
    uint16_t firstPlace;
    uint16_t needsKept;   // from this step on
    uint16_t freesQueue;  // the step that no longer needs the buffer of inputs
    uint8_t inputs;
    uint8_t outputs;
    bool writesQueue;  // it computes in its buffer of outputs
};

// Sizes and offsets in bytes. The offsets are in `work`.
struct UbMap {
    uint64_t queuedInputs;  // a bit for each that has copies of its own
    uint64_t keptInputs;
    uint32_t inQueue;
    uint32_t keptQueue;
    uint32_t outQueue;
    uint32_t work;
    uint32_t plane;
    uint32_t narrowPlane;
    uint32_t slabs;   // a block for each 64 lanes of a tile's row
    uint32_t blocks;  // one for each 512
    uint32_t halves;  // where 8-bit types pass through float16
    uint32_t staging;
    uint32_t stagedPlane;
    uint32_t join;    // two pieces of planes, those interleaved, and the table that does it
    uint32_t states;  // then as many partials
    uint32_t statePlanes;
    uint8_t inBuffers;
    uint8_t outBuffers;
    bool joins;
};

// The counts are the most that any instance of the kernel has.
template <int kTensorCount, int kRoutineCount, int kOperandCount, int kPlaceCount>
struct Layout {
    Space space;
    Split split;
    UbMap ub;
    Tensor tensors[kTensorCount];  // inputs, outputs, then indices
    // Without passes there is one. Otherwise each pass has one for a tile's state and one that merges two
    // states, and the last two store what is wide and what is narrow.
    Routine routines[kRoutineCount];
    Operand operands[kOperandCount];
    Place places[kPlaceCount];  // by routine: input planes, registers, masks, narrow registers, narrow masks
};

}  // namespace opgen::rows
