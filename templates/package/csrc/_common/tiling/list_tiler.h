// Choosing a list kernel for an item, and dividing the items among launches and cores.
#pragma once

#include <cstring>
#include <functional>
#include <vector>

#include "_common/tiling/blocks.h"
#include "_common/tiling/launch.h"
#include "_common/tiling/list_table.h"
#include "_common/tiling/problem.h"

namespace opgen::lists {

using Slots = std::initializer_list<int>;

struct Instance {
    opgen::Instance tiles;      // its dtypes are those of the inputs, and then of the part's results
    uint32_t totalsKey = 0;     // of the kernel that merges a reduction's partial results
    uint32_t mostPartials = 0;  // of an item
};

struct Kernel {
    Slots inputs;
    Slots outputs;
    Slots columns;  // of the table. A tensor that is read and written has one.
    Work work;
    int reductions = 0;
};

struct Choice {
    uint32_t key = 0;
    uint32_t longestTile = 0;
    uint32_t inOwnBanks = 0;
    uint32_t totalsKey = 0;
    uint32_t mostPartials = 0;
    uint32_t singles = 0;
    int64_t line = 0;  // elements in a line of GM
    int reductions = 0;
    Demand perElement{};
    const TilingOptions* options = nullptr;
    std::vector<int> columns;
    std::vector<int> totals;  // the columns of the launch that merges
    std::vector<uint8_t> plan;

    bool SharesLaunchWith(const Choice& other) const
    {
        return key == other.key && totalsKey == other.totalsKey && singles == other.singles &&
               plan == other.plan;
    }
};

struct Item {
    int64_t length = 0;
    std::vector<uint64_t> addresses;  // by column, and then those of the totals
};

// Generated for a part.
struct Kernels {
    bool (*choose)(const Problem&, Choice&);
    const Launch* (*prepare)(const Choice&, const Batch&);
    bool reduces;
};

// False unless the tensors have the dtypes of an instance. A stride is 1, or 0 for a single element.
bool ChooseInstance(Choice& choice, const Problem& problem, const Kernel& kernel,
                    std::initializer_list<Instance> instances, const TilingOptions& options);

template <typename Plan>
bool Choose(Choice& choice, const Plan& plan, const Problem& problem, const Kernel& kernel,
            std::initializer_list<Instance> instances, const TilingOptions& options)
{
    const auto bytes = reinterpret_cast<const uint8_t*>(&plan);
    choice.plan.assign(bytes, bytes + sizeof(Plan));
    return ChooseInstance(choice, problem, kernel, instances, options);
}

Item ItemOf(const Problem& problem, const Choice& choice);
// Than in a launch of the list kernel that has no other item.
bool IsQuickerAlone(const Choice& choice, const Item& item);

// `workspace` gives room for so many floats, which lasts until it is called again.
void DivideItems(const Choice& choice, const std::vector<Item>& items, int cores,
                 const std::function<uint8_t*(int64_t)>& workspace,
                 const std::function<void(const Batch&)>& launch);

}  // namespace opgen::lists
