// Choosing a row kernel's cores, tiles and buffers, whichever kernel it is.
#pragma once

#include <bitset>
#include <functional>
#include <optional>

#include "_common/tiling/options.h"
#include "_common/tiling/row_problem.h"
#include "_common/tiling/row_sizes.h"

namespace opgen::rows {

struct Split {
    int64_t parts;  // of a group of tiles that go into the same reduced values
    int32_t tileRows;
    int32_t tileCols;
    int32_t pitchStep;
    bool inPasses;
    bool holdsRows;  // a row stays in its queue for all passes, in its own dtype
    bool storesTiles;
    bool storesReduced;
};

struct Buffers {
    int in;
    int out;
};

// The shares of a tile's work during which it holds its buffer of inputs, and that of outputs.
struct Holding {
    float in;
    float out;
};

// In bytes. The queues' are those of one buffer.
struct UbUse {
    int64_t in;
    int64_t out;
    int64_t work;
    int64_t fixed;  // what does not grow with a tile's rows
    Holding holding;

    int64_t Total(const Buffers& buffers) const { return in * buffers.in + out * buffers.out + work + fixed; }
};

using UbUseOf = std::function<UbUse(const Split&)>;

struct Choice {
    Split split;
    Buffers buffers;
    int64_t cores;
    int64_t groups;
    bool outgrowsL2;
};

// When cores share the tiles that go into one reduced value, at the price of further launches.
enum class Sharing { kIfWorthIt, kNever, kEagerly };

// How a kernel takes rows that do not fit a tile.
struct PassWork {
    int count;      // none if it does not reduce
    Work reducing;  // of a tile, in all passes but those for totals
    Work merging;   // of two states, in all passes
    Work storing;   // of a tile
    // A scan needs its passes for totals only if cores share its rows.
    uint32_t totalsPasses = 0;  // a bit for each
    Work totals{};
    int mostRowsDown = kMaxTileRows;

    int TotalsCount() const { return static_cast<int>(std::bitset<32>(totalsPasses).count()); }
};

Choice ChooseTiles(const Problem&, const Work&, const PassWork&, const UbUseOf&, const TilingOptions&,
                   Sharing);

}  // namespace opgen::rows
