// Tiling at call time: from a launch's tensors and a routine's needs to the layout that its kernel reads.
#pragma once

#include <initializer_list>

#include "_common/tiling/call.h"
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
};

constexpr int kOwnRoom = -1;
constexpr int64_t kNoLimit = INT32_MAX;

// When a register loop takes an operand as it is stored, and not in 32-bit lanes.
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
    std::initializer_list<Dtype> halves = {};  // the dtypes that it can take packed
};

struct TilingOptions {
    int64_t ubBudget;
    int64_t minElemsPerCore;
    int64_t maxCores;
    int64_t buffers;
    int64_t tileElems;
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
uint32_t TileInto(const LayoutView& layout, const Problem&, const RoutineNeeds&, const TilingOptions&);

template <typename LayoutType>
uint32_t Tile(LayoutType& layout, const Problem& problem, const RoutineNeeds& needs,
              const TilingOptions& options)
{
    const LayoutView view{layout.split,  layout.ub,         layout.inputs,     layout.outputs,
                          layout.places, layout.inputCount, layout.outputCount};
    return TileInto(view, problem, needs, options);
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
