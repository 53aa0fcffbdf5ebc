#include "_common/tiling/strided_tiler.h"

#include <algorithm>
#include <stdexcept>

#include "_common/host/strided_operands.h"

namespace opgen::strided {
namespace {

// CANN 8.5's Gather counts its repeats in 8 bits.
constexpr int64_t kMaxGatherLanes = 255 * kCompareLanes;
constexpr int kGatherCycles = 13;  // for 64 lanes
// How much of a transposed input's own rows a tile takes.
constexpr int64_t kTransposedRun = 64;
// Each bank of a group serves a stretch of this length.
constexpr float kBankBytes = 64 << 10;

class Tiler {
public:
    Tiler(UbSizes& ub, const Problem& problem, const Kernel& kernel, const TilingOptions& options)
        : ub_(ub), problem_(problem), kernel_(kernel), options_(options)
    {
        for (int dim = 0; dim < problem.rank; ++dim) {
            elements_ *= problem.shape[dim];
        }
        ub.inBuffers = ub.outBuffers = static_cast<uint8_t>(options.buffers);
        for (const Use& use : kernel.inputs) {
            Note(use, /*isOutput=*/false, demand_.bytesIn, demand_.loads);
        }
        for (const Use& use : kernel.outputs) {
            Note(use, /*isOutput=*/true, demand_.bytesOut, demand_.stores);
        }
        demand_.instructions = kernel.work.instructions + conversions_;
        demand_.cycles = static_cast<float>(elements_) / kCompareLanes *
                         static_cast<float>(kernel.work.cycles + conversions_ + gathers_ * kGatherCycles);
        const Division division = DivideElements(elements_, demand_, problem.cores, options);
        cores_ = division.cores;
        tilesPerCore_ = division.tilesPerCore;
    }

    uint32_t Run(Tiling& tiling, const FurtherDimsView& further)
    {
        const int64_t units = problem_.rank == 1 ? TileLine() : TileBox();
        cores_ = std::min(cores_, units);
        std::copy_n(problem_.shape, kFirstDims, tiling.shape);
        std::copy_n(problem_.shape, kMaxRank, further.shape);
        std::copy_n(box_.tile, kMaxRank, tiling.tile);
        tiling.rank = static_cast<uint8_t>(problem_.rank);
        tiling.unitElems = static_cast<uint16_t>(lineElems_);
        tiling.unitsPerCore = units / cores_;
        tiling.coresWithOneMore = static_cast<uint8_t>(units % cores_);
        for (const auto& uses : {kernel_.inputs, kernel_.outputs}) {
            for (const Use& use : uses) {
                std::copy_n(StrideOf(use) + kFirstDims, kFurtherDims,
                            further.strides + use.layout->operand.number * kFurtherDims);
            }
        }
        // Other tiles read a broadcast input again.
        for (const Use& use : kernel_.inputs) {
            const bool isReadOnce = std::count(StrideOf(use), StrideOf(use) + problem_.rank, 0) == 0;
            use.layout->operand.bypassesL2 = isReadOnce && OutgrowsL2(options_.costs, demand_);
        }
        return static_cast<uint32_t>(cores_);
    }

private:
    const int64_t* StrideOf(const Use& use) const { return problem_.tensors[use.tensor].stride; }

    void Note(const Use& use, bool isOutput, float& bytesMoved, int& copies)
    {
        if (!IsMoved(problem_, use, isOutput)) {
            return;
        }
        int64_t bytes = ElementBytes(problem_.tensors[use.tensor].dtype);
        lineElems_ = std::max(lineElems_, kGmLineBytes / bytes);
        conversions_ += bytes != kLaneBytes;
        gathers_ += StrideOf(use)[0] > 1;
        for (int dim = 0; dim < problem_.rank; ++dim) {
            bytes *= StrideOf(use)[dim] == 0 ? 1 : problem_.shape[dim];
        }
        bytesMoved += static_cast<float>(bytes);
        ++copies;
    }

    int64_t TileLine()
    {
        const int64_t units = DivideUp(elements_, lineElems_);
        const bool isGiven = options_.tileElems != kNoLimit;
        Fit(isGiven ? options_.tileElems : DivideUp(units, cores_ * tilesPerCore_) * lineElems_);
        return units;
    }

    int64_t TileBox()
    {
        const int64_t perTile = DivideUp(elements_, cores_ * tilesPerCore_);
        transposedDim_ = TransposedDim();
        Fit(perTile);
        // Rows that end within a block cannot be stored side by side, so such a tile takes fewer dimensions.
        while (!StoresDensely()) {
            if (transposedDim_ == 0) {
                --tileDims_;
            }
            transposedDim_ = 0;
            Fit(perTile);
        }
        Balance();
        return Tiles();
    }

    // The dimension along which a transposed input is contiguous, or 0.
    int TransposedDim() const
    {
        for (const Use& use : kernel_.inputs) {
            const int64_t* stride = StrideOf(use);
            const int64_t* unit = std::find(stride, stride + problem_.rank, 1);
            if (IsMoved(problem_, use, /*isOutput=*/false) && stride[0] > 1 &&
                unit != stride + problem_.rank) {
                return static_cast<int>(unit - stride);
            }
        }
        return 0;
    }

    // Places the operands, and returns the factor by which the tile could grow.
    float Place()
    {
        const UbAllocator used = PlaceOperands(ub_, problem_, kernel_, box_);
        const float in = static_cast<float>(used.Bytes(UbAllocator::kInQueue));
        const float out = static_cast<float>(used.Bytes(UbAllocator::kOutQueue));
        const float buffers = static_cast<float>(options_.buffers);
        const bool outIsHigh = kernel_.outputs.begin()->Is(kHigh);
        const float low =
            static_cast<float>(used.Bytes(UbAllocator::kLow)) + buffers * (outIsHigh ? in : in + out);
        const float high =
            static_cast<float>(used.Bytes(UbAllocator::kHighSide)) + (outIsHigh ? buffers * out : 0);
        const float budget = static_cast<float>(options_.ubBudget);
        const float room = budget / (low + static_cast<float>(used.Bytes(UbAllocator::kStaging)) + high);
        fits_ = room >= 1;
        // The size that a spec asks for comes before the banks.
        if (options_.tileElems != kNoLimit || high <= kBankRowBytes ||
            !MindsBanks(options_.costs, demand_, cores_)) {
            return room;
        }
        // A result on the other side from a source should lie in other banks, so the sides meet at a border.
        const auto apart = [budget](float lowBytes, float highBytes, float border) {
            return std::min(border / lowBytes, (budget - border) / highBytes);
        };
        // The two queues turn in step. Side by side, they may meet at the first border and the second in
        // turn.
        const float inTurn =
            outIsHigh && options_.buffers == 2
                ? std::min(apart(low - in, high, kBankBytes), apart(low, high - out, 2 * kBankBytes))
                : 0;
        return std::min(room,
                        std::max({apart(low, high, kBankBytes), apart(low, high, 2 * kBankBytes), inTurn}));
    }

    // The largest tile of at most this many elements that UB holds.
    void Fit(int64_t limit)
    {
        limit = std::min({limit, options_.tileElems, options_.ubBudget});
        for (;;) {
            const int64_t taken = Shape(limit);
            const float room = Place();
            const int64_t gatherLimit = IsAnyGathered(kernel_.inputs) ? kMaxGatherLanes : taken;
            if (taken <= gatherLimit && (room >= 1 || (taken <= kBankRowLanes && fits_))) {
                return;
            }
            if (taken == 1) {
                throw std::runtime_error("the operands of this call do not fit in UB");
            }
            const auto guess = static_cast<int64_t>(static_cast<float>(taken) * room);
            limit = std::clamp<int64_t>(std::min(guess, gatherLimit), 1, taken - 1);
        }
    }

    // Takes whole dimensions from the innermost out, then part of the next. Returns the elements taken.
    int64_t Shape(int64_t limit)
    {
        const int64_t reserved =
            transposedDim_ == 0
                ? 1
                : std::clamp<int64_t>(limit / kBlockBytes, 1,
                                      std::min(kTransposedRun, problem_.shape[transposedDim_]));
        int64_t taken = 1;
        for (int dim = 0; dim < problem_.rank; ++dim) {
            const int64_t room = dim < tileDims_ ? limit / taken / (dim < transposedDim_ ? reserved : 1) : 1;
            int64_t extent = std::clamp<int64_t>(room, 1, problem_.shape[dim]);
            if (dim == 0 && extent < problem_.shape[0] && extent != options_.tileElems) {
                extent -= extent % InnerStep(extent);
            }
            taken *= box_.tile[dim] = extent;
        }
        return taken;
    }

    int64_t InnerStep(int64_t extent) const
    {
        return extent >= lineElems_ ? lineElems_ : extent >= kBlockBytes ? kBlockBytes : 1;
    }

    // Shortens the outermost side of the tile until the cores have equal numbers of tiles, or nearly.
    void Balance()
    {
        int dim = problem_.rank - 1;
        while (dim > 0 && box_.tile[dim] == 1) {
            --dim;
        }
        if (options_.tileElems != kNoLimit) {
            return;
        }
        const int64_t before = box_.tile[dim];
        const int64_t others = Tiles() / DivideUp(problem_.shape[dim], before);
        const int64_t extent = DivideUp(problem_.shape[dim], RoundUp(Tiles(), cores_) / others);
        box_.tile[dim] = std::min(before, dim == 0 ? RoundUp(extent, InnerStep(extent)) : extent);
        if (box_.tile[dim] != before && (Place() < 1 || !StoresDensely())) {
            box_.tile[dim] = before;
            Place();
        }
    }

    int64_t Tiles() const
    {
        int64_t tiles = 1;
        for (int dim = 0; dim < problem_.rank; ++dim) {
            tiles *= DivideUp(problem_.shape[dim], box_.tile[dim]);
        }
        return tiles;
    }

    static bool IsAnyGathered(std::initializer_list<Use> uses)
    {
        return std::any_of(uses.begin(), uses.end(), [](const Use& use) { return use.layout->isGathered; });
    }
    bool StoresDensely() const { return !IsAnyGathered(kernel_.outputs); }

    UbSizes& ub_;
    const Problem& problem_;
    const Kernel& kernel_;
    const TilingOptions& options_;
    Box box_{};
    Demand demand_{};
    bool fits_ = false;
    int conversions_ = 0;
    int gathers_ = 0;
    int64_t elements_ = 1;
    int64_t lineElems_ = kCompareLanes;
    int64_t cores_ = 1;
    int64_t tilesPerCore_ = 1;  // at least
    int transposedDim_ = 0;
    int tileDims_ = kMaxRank;
};

}  // namespace

uint32_t TileInto(Tiling& tiling, UbSizes& ub, const FurtherDimsView& further, const Problem& problem,
                  const Kernel& kernel, const TilingOptions& options)
{
    return Tiler(ub, problem, kernel, options).Run(tiling, further);
}

}  // namespace opgen::strided
