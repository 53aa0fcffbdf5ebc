// Tiling at call time: from a launch's tensors and a routine's needs to the layout that its kernel reads.
#pragma once

#include <initializer_list>

#include "_common/tiling/call.h"
#include "_common/tiling/costs.h"
#include "_common/tiling/layout.h"

namespace opgen {

struct TensorView {
    uint8_t* address = nullptr;  // none for an input that is one number, or a result that is not stored
    Dtype dtype = Dtype::kFloat32;
    Number number = 0;
    int64_t stride[kMaxRank] = {};
};

// One launch. It has at least one element.
struct Problem {
    const Call& call;
    int rank;
    int64_t shape[kMaxRank];
    TensorView* tensors;  // the tensor arguments, then the results
    int cores;

    bool Stores(int tensor) const { return tensors[tensor].address != nullptr; }
};

constexpr int64_t kNoLimit = INT32_MAX;
constexpr int64_t kByEstimate = 0;

// A bit for each of the first 64 places.
using Places = uint64_t;
inline bool Includes(Places places, int place) { return place < 64 && (places >> place & 1) != 0; }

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

// What a routine does to a usual tile of one call. The defaults stand for an unknown routine.
struct Work {
    int instructions = 8;
    int cycles = 8;  // for 64 lanes
    Places unused = 0;
    bool takesHalves = true;  // as far as its needs say so

    void Add(int moreInstructions, int moreCycles, Places used)
    {
        instructions += moreInstructions;
        cycles += moreCycles;
        unused &= ~used;
    }
};

struct TilingOptions {
    int64_t ubBudget;
    int64_t minElemsPerCore;  // or kByEstimate
    int64_t maxCores;
    int64_t buffers;
    int64_t tileElems;
    Costs costs = kCosts2201;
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

// Starts a kernel on a stream. It holds its tiling by value, since it runs after the call has returned.
// It is no std::function, because kernel files and host files may see different C++ libraries.
class Launch {
public:
    virtual ~Launch() = default;
    virtual void Start(void* stream) const = 0;
};

// The caller owns the result.
template <typename Callable>
const Launch* NewLaunch(const Callable& start)
{
    struct Holder final : Launch {
        explicit Holder(const Callable& held) : callable(held) {}
        void Start(void* stream) const override { callable(stream); }
        Callable callable;
    };
    return new Holder(start);
}

}  // namespace opgen
