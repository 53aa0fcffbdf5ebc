// The library's side of the sort instructions. A record is 8 bytes: a score, and then a 32-bit index.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

// Each repeat sorts 32 scores. Given a temporary, the repeats are then merged into one queue.
void SortScores(DType type, const UbRef& dst, const UbRef& scores, const UbRef& indices, int64_t repeats,
                const UbRef* temporary, Call call);

struct Merge {
    UbRef queues[4];
    int64_t lengths[4];  // in records
    int64_t valid_bits;
    int64_t repeats;
    bool stops_when_exhausted;
};
void MergeQueues(DType type, const UbRef& dst, const Merge& merge, Call call);

// The records that the last merge took from one of its queues, before it stopped.
int64_t MergedCount(int queue, Call call);

void ExtractRecords(DType type, const UbRef& scores, const UbRef& indices, const UbRef& records,
                    int64_t repeats, Call call);

// Concat moves nothing on these chips.
void CheckConcat(DType type, const UbRef& src, int64_t repeats, Call call);

}  // namespace opgen_sim
