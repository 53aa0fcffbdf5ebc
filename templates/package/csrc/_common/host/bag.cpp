#include "_common/host/bag.h"

#include "_common/host/task.h"
#include "_common/tiling/bag_launch.h"
#include "_common/tiling/options.h"

namespace opgen {
namespace {

// Its sums run from first to last, which for more terms is less accurate than a tree.
constexpr int64_t kLargestBag = 32;
constexpr int64_t kNarrowestBagSlab = 512;

// The strides from bag to bag and within one, if it is the same along a row, or if its rows are contiguous.
std::optional<std::array<uint32_t, 2>> BagStrides(const Strided& layout, const Integers& sizes,
                                                  int64_t colStride)
{
    const std::optional<Strided> merged = layout.Viewed({ShapeValue::kReshape}, sizes, 0);
    if (!merged || merged->strides[2] != colStride ||
        std::max(merged->strides[0], merged->strides[1]) > UINT32_MAX) {
        return std::nullopt;
    }
    return std::array{static_cast<uint32_t>(merged->strides[0]), static_cast<uint32_t>(merged->strides[1])};
}

bool HoldsFloats(const TensorPart& part) { return part.source == Source::kMemory && IsFloating(part.dtype); }

}  // namespace

bool SumBags(const TorchCall& call, const rows::Domain& domain, const std::vector<TensorPart>& inputs,
             const TensorPart& result, const BagInputs& places)
{
    const TensorPart& table = inputs[places.rows];
    const auto given = [&](int place, const TensorPart& otherwise) {
        return place == kNone ? otherwise : inputs[place];
    };
    if (domain.reduced.size() != 1 || !HoldsFloats(table) || !table.rows || table.rows->stride > UINT32_MAX) {
        return false;
    }
    const auto dim = domain.sizes.begin() + domain.reduced[0];
    const Integers sizes{CountOf({domain.sizes.begin(), dim}), *dim, CountOf({dim + 1, domain.sizes.end()})};
    const Integers summed{sizes[0], 1, sizes[2]};
    const TensorPart weights = given(places.weights, table);
    const TensorPart addend = given(places.addend, result);
    if (sizes[1] == 0 || sizes[1] > kLargestBag || sizes[2] < kNarrowestBagSlab || !HoldsFloats(weights) ||
        !HoldsFloats(addend) || !HoldsFloats(result) || result.rows) {
        return false;
    }
    const Strided& picks = table.rows->indices;
    const auto inTable = BagStrides(table.layout, sizes, 1);
    const auto inIndices = BagStrides(picks, sizes, 0);
    const auto inWeights = places.weights == kNone ? inIndices : BagStrides(weights.layout, sizes, 0);
    const auto inAddend = BagStrides(addend.layout, summed, 1);
    const auto inResult = BagStrides(result.layout, summed, 1);
    const bool hasOwnSigns = places.signs == kNone || (inputs[places.signs].base == table.rows->base &&
                                                       inputs[places.signs].dtype == table.rows->dtype &&
                                                       inputs[places.signs].layout == picks);
    if (inTable != std::array<uint32_t, 2>{} || !inIndices || !inWeights || !inAddend || !inResult ||
        !hasOwnSigns) {
        return false;
    }

    const int64_t widest =
        std::max({ElementBytes(table.dtype), ElementBytes(addend.dtype), ElementBytes(result.dtype)});
    const int64_t shares = std::min(call.Cores() / sizes[0], sizes[2] / kNarrowestBagSlab);
    const int64_t slabs = std::max(DivideUp(sizes[2] * widest, kBagSlabBytes), shares);
    BagTiling tiling{sizes[0],
                     sizes[2],
                     table.rows->count,
                     static_cast<uint32_t>(table.rows->stride),
                     {(*inIndices)[0], (*inIndices)[1]},
                     {(*inWeights)[0], (*inWeights)[1]},
                     (*inAddend)[0],
                     (*inResult)[0],
                     static_cast<uint32_t>(RoundUp(DivideUp(sizes[2], slabs), kCompareLanes)),
                     static_cast<uint16_t>(sizes[1]),
                     /*cores=*/0,
                     table.dtype,
                     weights.dtype,
                     addend.dtype,
                     result.dtype,
                     places.mask,
                     /*hasLongIndices=*/table.rows->dtype == Dtype::kInt64,
                     /*wraps=*/table.rows->indexing == Indexing::kWrappedRows,
                     /*hasWeights=*/places.weights != kNone,
                     /*hasAddend=*/places.addend != kNone,
                     /*bypassesL2=*/sizes[0] * sizes[1] <= table.rows->count &&
                         CountOf(sizes) * ElementBytes(table.dtype) > kCosts2201.l2Bytes};
    tiling.cores = static_cast<uint16_t>(
        std::min<int64_t>(sizes[0] * DivideUp(sizes[2], tiling.slabWidth), call.Cores()));
    uint8_t* indices = table.rows->base + picks.offset * ElementBytes(table.rows->dtype);
    Enqueue(call, PrepareBag(table.Address(), indices, weights.Address(), addend.Address(), result.Address(),
                             tiling));
    return true;
}

}  // namespace opgen
