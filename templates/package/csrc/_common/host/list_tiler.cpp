#include "_common/tiling/list_tiler.h"

#include <algorithm>

namespace opgen::lists {
namespace {

using Items = std::vector<Item>::const_iterator;

int64_t StartAfter(int64_t end) { return RoundUp(end + kItemGap, kItemStep); }

bool Takes(const Instance& instance, const Problem& problem, const Kernel& kernel)
{
    const Dtype* dtype = instance.tiles.dtypes.begin();
    const auto isNext = [&](int slot) {
        const TensorView& tensor = problem.tensors[slot];
        const bool canFill = ElementBytes(tensor.dtype) == 2 || ElementBytes(tensor.dtype) == 4;
        const bool isTotal =
            kernel.reductions > 0 && std::count(kernel.outputs.begin(), kernel.outputs.end(), slot);
        return tensor.address != nullptr && tensor.dtype == *dtype++ &&
               (tensor.stride[0] == 1 || canFill || isTotal);
    };
    const auto areNext = [&](Slots slots) {
        return std::find_if_not(slots.begin(), slots.end(), isNext) == slots.end();
    };
    // A longer item fills the cores by itself.
    const int64_t longest = int64_t{instance.tiles.longestTile} * instance.mostPartials / 4;
    return areNext(kernel.inputs) && areNext(kernel.outputs) &&
           (kernel.reductions == 0 || problem.shape[0] <= longest);
}

Demand DemandOfElement(const Problem& problem, const Kernel& kernel)
{
    const int stores = kernel.reductions > 0 ? kernel.reductions : static_cast<int>(kernel.outputs.size());
    constexpr int kStepsToReduce = 6;  // as long as so many plain instructions take to start
    Demand demand{0, 0, 0, 0, stores, kernel.work.instructions + kStepsToReduce * kernel.reductions};
    int cycles = kernel.work.cycles + kernel.reductions;
    const auto add = [&](int slot, float& bytes) {
        const TensorView& tensor = problem.tensors[slot];
        const int moves = (ElementBytes(tensor.dtype) != kLaneBytes) + (tensor.stride[0] == 0);
        bytes += static_cast<float>(tensor.stride[0] * ElementBytes(tensor.dtype));
        demand.instructions += moves;
        cycles += moves;
    };
    for (int slot : kernel.inputs) {
        add(slot, demand.bytesIn);
        demand.loads += static_cast<int>(problem.tensors[slot].stride[0]);
    }
    for (int slot : kernel.outputs) {
        if (kernel.reductions == 0) {
            add(slot, demand.bytesOut);
        }
    }
    demand.cycles = static_cast<float>(cycles) / kCompareLanes;
    return demand;
}

Demand Scaled(Demand demand, int64_t elements)
{
    for (float* amount : {&demand.bytesIn, &demand.bytesOut, &demand.cycles}) {
        *amount *= static_cast<float>(elements);
    }
    return demand;
}

Batch TileBatch(const Choice& choice, Items first, Items last, int allCores)
{
    Batch batch{choice.key, 0, 0, {}};
    int64_t end = 0;
    int64_t longestItem = 0;
    for (Items item = first; item != last; ++item) {
        end = (item == first ? 0 : StartAfter(end)) + item->length;
        longestItem = std::max(longestItem, item->length);
        batch.table.words[batch.wordCount++] = end;
        for (size_t column = 0; column < choice.columns.size(); ++column) {
            batch.table.words[batch.wordCount++] = item->addresses[column];
        }
    }
    const Demand demand = Scaled(choice.perElement, end);
    const Division division = DivideElements(end, demand, allCores, *choice.options);
    const bool mindsBanks = MindsBanks(choice.options->costs, demand, division.cores);
    const int64_t limit = mindsBanks ? std::min(choice.longestTile, choice.inOwnBanks) : choice.longestTile;
    const int64_t line = limit >= choice.line ? choice.line : kCompareLanes;
    const int64_t share = DivideUp(end, division.cores);
    const int64_t turns =
        std::max<int64_t>(division.tilesPerCore, DivideUp(share, std::max(limit / line * line, line)));
    // An item's partial results must fit one tile of the launch that merges them.
    const int64_t least = choice.reductions > 0 ? DivideUp(longestItem, choice.mostPartials - 2) : 0;
    const int64_t tile = RoundUp(std::max(DivideUp(share, turns), least), line);
    const int64_t tiles = DivideUp(end, tile);

    Tiling& tiling = batch.table.tiling;
    batch.cores = static_cast<uint32_t>(std::min<int64_t>(division.cores, tiles));
    tiling.tileLength = static_cast<uint32_t>(tile);
    tiling.tilesPerCore = static_cast<uint32_t>(tiles / batch.cores);
    tiling.longerCores = static_cast<uint16_t>(tiles % batch.cores);
    tiling.items = static_cast<uint16_t>(last - first);
    tiling.singles = choice.singles;
    tiling.partialCount = static_cast<uint32_t>(tiles + tiling.items);
    return batch;
}

// The piece of item i in tile t has partial result i + t. A row has an item's first, and how many it has.
Batch TotalsBatch(const Choice& choice, const Batch& tiled, Items items, int allCores)
{
    Batch batch{choice.totalsKey, 0, 0, {tiled.table.tiling, {}}};
    Tiling& tiling = batch.table.tiling;
    const int64_t tile = tiling.tileLength;
    int64_t most = 0;
    for (int64_t item = 0; item < tiling.items; ++item) {
        const auto end = static_cast<int64_t>(tiled.table.words[item * (1 + choice.columns.size())]);
        const int64_t first = (end - items[item].length) / tile;
        const int64_t count = (end - 1) / tile - first + 1;
        most = std::max(most, count);
        batch.table.words[batch.wordCount++] = (first + item) << 32 | count;
        for (size_t column = choice.columns.size(); column < items[item].addresses.size(); ++column) {
            batch.table.words[batch.wordCount++] = items[item].addresses[column];
        }
    }
    // An item takes about as long as a load, and each further core delays the launch.
    const Costs& costs = choice.options->costs;
    const float perCore = costs.startCore + 2 * kFrameKib * costs.shareKib;
    const auto cores = static_cast<int>(std::sqrt(tiling.items * costs.loadLatency / perCore) + 0.5f);
    batch.cores = std::clamp<int>(cores, 1, std::min<int>(allCores, tiling.items));
    tiling.tileLength = static_cast<uint32_t>(RoundUp(most, kCompareLanes));
    tiling.singles = 0;
    tiling.bypassesL2 = false;
    return batch;
}

}  // namespace

bool ChooseInstance(Choice& choice, const Problem& problem, const Kernel& kernel,
                    std::initializer_list<Instance> instances, const TilingOptions& options)
{
    const auto takes = [&](const Instance& instance) { return Takes(instance, problem, kernel); };
    const Instance* instance = std::find_if(instances.begin(), instances.end(), takes);
    if (instance == instances.end()) {
        return false;
    }
    choice.key = instance->tiles.key;
    choice.longestTile = instance->tiles.longestTile;
    choice.inOwnBanks = instance->tiles.inOwnBanks;
    choice.totalsKey = instance->totalsKey;
    choice.mostPartials = instance->mostPartials;
    choice.reductions = kernel.reductions;
    choice.perElement = DemandOfElement(problem, kernel);
    choice.options = &options;
    choice.columns = kernel.columns;
    choice.totals = kernel.reductions > 0 ? kernel.outputs : Slots();
    choice.line = kBankRowLanes;
    for (size_t column = 0; column < choice.columns.size(); ++column) {
        const TensorView& tensor = problem.tensors[choice.columns[column]];
        choice.singles |= uint32_t{tensor.stride[0] == 0} << column;
        choice.line = std::max(choice.line, kGmLineBytes / ElementBytes(tensor.dtype));
    }
    return true;
}

Item ItemOf(const Problem& problem, const Choice& choice)
{
    Item item{problem.shape[0], {}};
    for (const std::vector<int>* slots : {&choice.columns, &choice.totals}) {
        for (int slot : *slots) {
            item.addresses.push_back(reinterpret_cast<uintptr_t>(problem.tensors[slot].address));
        }
    }
    return item;
}

bool IsQuickerAlone(const Choice& choice, const Item& item)
{
    return choice.reductions > 0 ? item.length <= choice.longestTile : choice.singles == 0;
}

void DivideItems(const Choice& choice, const std::vector<Item>& items, int cores,
                 const std::function<uint8_t*(int64_t)>& workspace,
                 const std::function<void(const Batch&)>& launch)
{
    const size_t width = 1 + std::max(choice.columns.size(), choice.totals.size());
    const auto most = static_cast<int64_t>(WordsIn(kArgumentBytes[2], choice.plan.size()) / width);
    int64_t elements = 0;
    for (const Item& item : items) {
        elements += item.length;
    }
    const bool bypassesL2 = OutgrowsL2(choice.options->costs, Scaled(choice.perElement, elements));
    for (Items first = items.begin(), last = first; first != items.end(); first = last) {
        last += std::min<int64_t>(most, items.end() - first);
        Batch batch = TileBatch(choice, first, last, cores);
        Tiling& tiling = batch.table.tiling;
        tiling.bypassesL2 = bypassesL2;
        if (choice.reductions > 0) {
            tiling.partials =
                reinterpret_cast<uintptr_t>(workspace(int64_t{tiling.partialCount} * choice.reductions));
        }
        launch(batch);
        if (choice.reductions > 0) {
            launch(TotalsBatch(choice, batch, first, cores));
        }
    }
}

}  // namespace opgen::lists
