#include "_common/host/bag.h"

#include "_common/host/shared_division.h"
#include "_common/host/task.h"
#include "_common/tiling/bag_launch.h"

namespace opgen {
namespace {

// Its sums run from first to last, which for more terms is less accurate than a tree.
constexpr int64_t kLargestBag = 32;
constexpr int64_t kBagWidthStep = 16;  // a block of 16-bit floats
constexpr int64_t kNarrowestBagSlab = 512;
constexpr int64_t kBagRowCycles = 50;

bool HoldsFloats(const TensorPart& part) { return part.source == Source::kMemory && IsFloating(part.dtype); }

bool AreIndicesOf(const TensorPart& signs, const TensorPart& table)
{
    return table.rows && signs.base == table.rows->base && signs.dtype == table.rows->dtype &&
           signs.layout == table.rows->indices;
}

// Fills in the tiling, tensor by tensor, for as long as they suit the kernel.
class BagPlanner {
public:
    // Bags, their entries, and columns.
    explicit BagPlanner(const Integers& sizes) : sizes_(sizes) {}

    void AddTable(int number, const TensorPart& table)
    {
        if (!(suits_ = suits_ && table.rows && table.rows->count > 0 && table.rows->count <= INT32_MAX &&
                       table.rows->stride <= UINT32_MAX)) {
            return;
        }
        const TensorPart::Rows& rows = *table.rows;
        const BagStrides own = StridesOf(table, sizes_, 1);
        suits_ &= own.bag == 0 && own.entry == 0;
        const int64_t bytes = CountOf(sizes_) * Note(table);
        tiling_.tables[number] = {
            static_cast<int32_t>(rows.count),
            static_cast<uint32_t>(rows.stride),
            StridesOf(rows.indices, sizes_, 0),
            table.dtype,
            /*hasLongIndices=*/rows.dtype == Dtype::kInt64,
            /*wraps=*/rows.indexing == Indexing::kWrappedRows,
            /*bypassesL2=*/sizes_[0] * sizes_[1] <= rows.count && MovesOutgrowL2(bytes)};
        addresses_.tables[number] = table.Address();
        addresses_.indices[number] = rows.base + rows.indices.offset * ElementBytes(rows.dtype);
        bytesIn_ += bytes;
    }

    void AddWeights(const TensorPart& weights)
    {
        tiling_.hasWeights = true;
        tiling_.weights = weights.dtype;
        tiling_.weightStrides = StridesOf(weights, sizes_, 0);
        addresses_.weights = weights.Address();
    }

    void AddAddend(const TensorPart& addend)
    {
        const int number = tiling_.addendCount++;
        tiling_.addends[number] = addend.dtype;
        tiling_.addendStrides[number] = RowStrideOf(addend);
        addresses_.addends[number] = addend.Address();
        bytesIn_ += sizes_[0] * sizes_[2] * Note(addend);
    }

    bool Launch(const TorchCall& call, const TensorPart& result, BagMask mask)
    {
        tiling_.result = result.dtype;
        tiling_.resultStride = RowStrideOf(result);
        tiling_.mask = mask;
        addresses_.result = result.Address();
        if (!suits_ || result.rows) {
            return false;
        }
        Tile(sizes_[0] * sizes_[2] * Note(result), call.Cores());
        Enqueue(call, PrepareBag(addresses_, tiling_));
        return true;
    }

private:
    int64_t Note(const TensorPart& part)
    {
        widest_ = std::max<int64_t>(widest_, ElementBytes(part.dtype));
        return ElementBytes(part.dtype);
    }

    // It must be the same along a row, or have contiguous rows.
    BagStrides StridesOf(const Strided& layout, const Integers& sizes, int64_t colStride)
    {
        const std::optional<Strided> merged = layout.Viewed({ShapeValue::kReshape}, sizes, 0);
        if (!(suits_ = suits_ && merged && merged->strides[2] == colStride &&
                       std::max(merged->strides[0], merged->strides[1]) <= UINT32_MAX / kLaneBytes)) {
            return {};
        }
        return {static_cast<uint32_t>(merged->strides[0]), static_cast<uint32_t>(merged->strides[1])};
    }

    BagStrides StridesOf(const TensorPart& part, const Integers& sizes, int64_t colStride)
    {
        return (suits_ &= HoldsFloats(part)) ? StridesOf(part.layout, sizes, colStride) : BagStrides{};
    }

    uint32_t RowStrideOf(const TensorPart& part) { return StridesOf(part, {sizes_[0], 1, sizes_[2]}, 1).bag; }

    void Tile(int64_t bytesOut, int mostCores)
    {
        const int64_t bags = sizes_[0];
        const int64_t width = sizes_[2];
        const int64_t tables = tiling_.tables[1].rows > 0 ? 2 : 1;
        const int64_t cycles = bags * sizes_[1] * (tables + 1) * kBagRowCycles;
        const int64_t cores = DivideMoves(bytesIn_, bytesOut, cycles, mostCores).cores;
        const int64_t lanes = kBagTileBytes / (tables > 1 ? kLaneBytes : widest_);
        const int64_t slabs =
            std::max(DivideUp(width, lanes), std::min(cores / bags, width / kNarrowestBagSlab));
        const int64_t slabWidth = RoundUp(DivideUp(width, slabs), slabs > 1 ? kCompareLanes : kBagWidthStep);
        const int64_t share = DivideUp(bags * slabs, cores);
        const int64_t tileBags = EvenPart(share, std::min<int64_t>(lanes / slabWidth, kMostTileBags));
        tiling_.bags = static_cast<uint32_t>(bags);
        tiling_.width = static_cast<uint32_t>(width);
        tiling_.bagSize = static_cast<uint8_t>(sizes_[1]);
        tiling_.slabWidth = static_cast<uint16_t>(slabWidth);
        tiling_.tileBags = static_cast<uint8_t>(tileBags);
        tiling_.cores =
            static_cast<uint16_t>(std::min(DivideUp(bags, tileBags) * DivideUp(width, slabWidth), cores));
    }

    const Integers& sizes_;
    BagTiling tiling_{};
    BagAddresses addresses_{};
    bool suits_ = true;
    int64_t widest_ = 1;
    int64_t bytesIn_ = 0;
};

}  // namespace

bool SumBags(const TorchCall& call, const rows::Domain& domain, const std::vector<TensorPart>& inputs,
             const TensorPart& result, BagInputs places)
{
    if (domain.reduced.size() != 1) {
        return false;
    }
    const auto dim = domain.sizes.begin() + domain.reduced[0];
    const Integers sizes{CountOf({domain.sizes.begin(), dim}), *dim, CountOf({dim + 1, domain.sizes.end()})};
    const auto isMasked = [&](int place) {
        return place != kNone && AreIndicesOf(inputs[places.signs], inputs[place]);
    };
    if (places.signs != kNone && isMasked(places.rows[1])) {
        std::swap(places.rows[0], places.rows[1]);
    }
    if (sizes[1] == 0 || sizes[1] > kLargestBag || sizes[2] < kBagWidthStep ||
        std::max(sizes[0], sizes[2]) > INT32_MAX || (places.signs != kNone && !isMasked(places.rows[0]))) {
        return false;
    }
    BagPlanner planner(sizes);
    for (int number : {0, 1}) {
        if (places.rows[number] != kNone) {
            planner.AddTable(number, inputs[places.rows[number]]);
        }
        if (places.addends[number] != kNone) {
            planner.AddAddend(inputs[places.addends[number]]);
        }
    }
    if (places.weights != kNone) {
        planner.AddWeights(inputs[places.weights]);
    }
    return planner.Launch(call, result, places.mask);
}

}  // namespace opgen
