// How buffers avoid each other's banks in the UB of a dav-2201.
//
// The bank groups repeat every 512 bytes, and an instruction takes 256 of each operand in a cycle. So a
// buffer lies on one of two sides, and two sources of an instruction should lie on different ones. A result
// on the other side from a source should also lie in another storey.
#pragma once

#include <algorithm>
#include <cstdint>

#include "_common/tiling/layout.h"

namespace opgen {

// The first offset from this one on that lies on the given side.
inline int64_t OnSide(int64_t offset, bool far)
{
    const int64_t side = far ? kSideBytes : 0;
    return (offset - side + kBankRowBytes - 1) / kBankRowBytes * kBankRowBytes + side;
}

// By what factor both sides could grow and still share no storey, with one at each end of UB.
inline float RoomApart(int64_t nearBytes, int64_t farBytes, int64_t border, int64_t budget)
{
    return std::min(static_cast<float>(border) / nearBytes, static_cast<float>(budget - border) / farBytes);
}

}  // namespace opgen
