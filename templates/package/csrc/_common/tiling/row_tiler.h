// Tiling a row kernel at call time.
#pragma once

#include <algorithm>
#include <array>
#include <functional>
#include <optional>

#include "_common/tiling/row_layout.h"
#include "_common/tiling/tiler.h"

namespace opgen::rows {

// GM that lives until the launch has run.
class Workspace {
public:
    virtual uint8_t* Allocate(int64_t bytes) = 0;

protected:
    ~Workspace() = default;
};

// One launch, in the kernel's terms.
struct Problem {
    const Call& call;
    Space space;
    bool reduces;
    int inputs;
    int outputs;
    int tensorCount;
    // The tiler completes these. It gives each summed output its memory, and `tableRows` rows of sums in it.
    Tensor* tensors;
    uint8_t** addresses;
    Workspace& workspace;
    int cores;

    bool Loads(int input) const { return tensors[input].source == Source::kMemory; }
    bool Stores(int output) const { return tensors[inputs + output].source != Source::kNone; }
    bool CountsFar() const;  // whether a counter passes int32
    uint8_t* Address(int tensor) const { return tensor < tensorCount ? addresses[tensor] : nullptr; }

    template <int kCount>
    std::array<uint8_t*, kCount> Addresses() const
    {
        std::array<uint8_t*, kCount> first{};
        std::copy_n(addresses, std::min(kCount, tensorCount), first.begin());
        return first;
    }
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

    int64_t Total(int inBuffers, int outBuffers) const
    {
        return in * inBuffers + out * outBuffers + work + fixed;
    }
};

struct WholeRows {
    Split split;
    Buffers buffers;
    int64_t cores;
};

// None if the tiles had better be pieces of rows, or must be.
std::optional<WholeRows> ChooseWholeRows(const Problem&, const Work&,
                                         const std::function<UbUse(const Split&)>&, const TilingOptions&);

struct RoutineNeeds {
    // In steps.
    struct Lifetime {
        uint16_t first;
        uint16_t last;
        uint16_t lastShared;  // with the register that can take over its room
    };
    struct Input {
        int number;
        Form form;
        Lifetime lifetime = {};
        bool mayRepeat = false;  // its instructions can take one row for many
        Origin origin = Origin::kTensor;
    };
    struct Output {
        int number;
        Form form;
        int registers[2];
    };
    std::initializer_list<Input> inputs;  // the tensors last
    std::initializer_list<Output> outputs;
    std::initializer_list<int> registers;  // for each, the input plane whose room it can take over
    int masks;
    int narrowRegisters;
    int narrowMasks;
    int steps;
    Work work;
    // A bit for each register
    Places idleAcross;      // that only folds down the rows need
    Places onlyForSquares;  // that otherwise only holds squares for a fold
    Places far;             // on the second side of the banks
};

// An instance that takes whole rows, and its twin that takes them in passes.
struct Needs {
    RoutineNeeds whole;
    std::initializer_list<RoutineNeeds> inPasses;
    Places farInputs;
    Places farOutputs;
};

// When cores share the tiles that go into one narrow value, at the price of further launches.
enum class Sharing { kIfWorthIt, kNever, kEagerly };

// A Layout of any size.
struct LayoutView {
    Space& space;
    Split& split;
    UbMap& ub;
    Tensor* tensors;
    Routine* routines;
    Operand* operands;
    Place* places;
};

struct Grid {
    uint32_t cores;
    uint32_t lastCores;  // of the last launch
    uint8_t launches;
    uint8_t* workspace;

    uint32_t Cores(int launch) const { return launch + 1 < launches ? cores : lastCores; }
};

Grid TileInto(const LayoutView&, const Problem&, const Needs&, const TilingOptions&, Sharing);

template <typename LayoutType>
Grid Tile(LayoutType& layout, const Problem& problem, const Needs& needs, const TilingOptions& options,
          Sharing sharing)
{
    const LayoutView view{layout.space,    layout.split,    layout.ub,    layout.tensors,
                          layout.routines, layout.operands, layout.places};
    return TileInto(view, problem, needs, options, sharing);
}

using Prepare = const Launch* (*)(const Problem&);

}  // namespace opgen::rows
