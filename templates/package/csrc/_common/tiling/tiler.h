// Tiling a general pointwise kernel: from a launch's tensors and a routine's needs to the layout that its
// kernel reads.
#pragma once

#include "_common/tiling/launch.h"
#include "_common/tiling/layout.h"
#include "_common/tiling/problem.h"

namespace opgen {

// When a routine takes an operand as it is stored, and not in 32-bit lanes.
enum class Packing : uint8_t {
    kNever,
    kFirst,   // when all of this group are dense, in one 16-bit float dtype
    kOthers,  // when that holds for both groups together
    kTruth,   // always
};

// What one instance of a kernel reads, writes and keeps in between.
struct RoutineNeeds {
    struct Input {
        int tensor;
        Form form;
        Packing packing = Packing::kNever;
    };
    struct Output {
        int tensor;
        Form form;
        int registers[2];
        Packing packing = Packing::kNever;
    };
    std::initializer_list<Input> inputs;
    std::initializer_list<Output> outputs;
    std::initializer_list<int> registers;  // for each, the input plane whose room it can take over
    int masks;
    Places far = 0;                            // on the second side of the banks
    Places idle = 0;                           // in no instruction of a usual tile
    std::initializer_list<Dtype> halves = {};  // the dtypes that it can take packed
};

// A Layout of any size.
struct LayoutView {
    Split& split;
    UbMap& ub;
    Operand* inputs;
    Operand* outputs;
    Place* places;
    int32_t& inputCount;
    int32_t& outputCount;
};

// `unused` is its access if the launch has no such tensor.
Operand DescribeOperand(const Problem& problem, int tensor, Form form, Access unused);

// Returns the number of cores to launch.
uint32_t TileInto(const LayoutView& layout, const Problem&, const RoutineNeeds&, const TilingOptions&,
                  const Work&);

template <typename LayoutType>
uint32_t Tile(LayoutType& layout, const Problem& problem, const RoutineNeeds& needs,
              const TilingOptions& options, const Work& work = {})
{
    const LayoutView view{layout.split,  layout.ub,         layout.inputs,     layout.outputs,
                          layout.places, layout.inputCount, layout.outputCount};
    return TileInto(view, problem, needs, options, work);
}

}  // namespace opgen
