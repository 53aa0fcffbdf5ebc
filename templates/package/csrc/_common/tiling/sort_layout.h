// The tiling data of the kernels that sort.
//
// A key is up to three floats, its digits, of which the first is its score. The chip sorts records of a score
// and an index, highest score first. The minor digits are zero but for NaN and integers beyond 2^24.
#pragma once

#include <cstdint>

namespace opgen::sorts {

constexpr uint32_t kMostDigits = 3;
constexpr uint32_t kGroupLanes = 32;    // that Sort32 takes at once
constexpr uint32_t kQueues = 4;         // that MrgSort takes at once
constexpr uint32_t kLongestRun = 4096;  // that is sorted in UB
constexpr uint32_t kRecordLanes = 2;
constexpr uint32_t kRecordBytes = 8;
// To share a shorter merge among cores takes longer than the merge.
constexpr int32_t kLongestUnsharedMerge = 32768;

// Of a row kernel that sorts between its two routines. Lengths are in floats.
struct RowTiling {
    uint16_t pitch;
    uint16_t first;  // the rank from which it keeps. Unless that is 0, it keeps one.
    uint16_t keptCols;
    uint16_t keptPitch;
    uint16_t sortedLength;  // of a buffer for what a tile keeps
    uint16_t batchLength;   // of the rows that are sorted together
};

// A row's runs, which lie one after another. All but the last have the same length.
struct Runs {
    int32_t count;
    int32_t length;
    int32_t lastLength;
};

}  // namespace opgen::sorts

namespace opgen {

// Of one launch of the shared kernel. The first sorts runs of keys, and each later one merges four into one.
struct SortTiling {
    int64_t rows;
    int32_t cols;
    int32_t first;  // as in RowTiling, for the last launch
    sorts::Runs in;
    sorts::Runs out;
    int32_t firstRuns;  // those of a row in the first launch
    int32_t firstRunsPerMerge;
    uint32_t cores;
    uint16_t batchRows;
    uint8_t digits;
    bool merges : 1;
    bool isLast : 1;  // it stores positions, and not records
};

}  // namespace opgen
