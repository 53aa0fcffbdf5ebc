#include "function.h"

#include <algorithm>

#include "instruction.h"

namespace opgen_sim {
namespace {

// Counts what was live at once. The compiler may reorder and so need fewer, or hoist constants and need more.
void CheckRegisterCounts(VectorFunction& function)
{
    constexpr int limits[kRegisterKinds] = {32, 8, 4, 4};
    constexpr const char* names[kRegisterKinds] = {"RegTensor", "MaskReg", "UnalignRegForLoad",
                                                   "UnalignRegForStore"};
    std::vector<Lifetime>& values = function.lifetimes;
    int live[kRegisterKinds] = {};
    for (uint32_t now = 0; now < values.size(); ++now) {
        const Lifetime value = values[now];
        for (int kind = 0; kind < kRegisterKinds; ++kind) {
            live[kind] -= value.ending[kind];
        }
        const int kind = int(value.kind);
        const bool can_spill = value.kind <= RegisterKind::kMask;
        if (can_spill && AllowsSlowCode()) {
            continue;
        }
        if (++live[kind] > limits[kind]) {
            FailAt(function.site, can_spill ? rules::kRegisterSpill : rules::kRegisterLimit,
                   Format("this vector function needs more than the chip's %d %ss at once", limits[kind],
                          names[kind]));
        }
        if (const uint32_t end = std::max(value.last_read, now + 1); end < values.size()) {
            ++values[end].ending[kind];
        }
    }
}

}  // namespace

void BeginVectorFunction(Call call)
{
    VectorFunction& function = Enter(call).function;
    if (function.depth++ > 0) {
        return;
    }
    function.site = {};
    function.started_at = function.instructions;
    for (auto& row : function.barriers) {
        row[0] = row[1] = function.instructions;
    }
    std::fill(std::begin(function.cycles), std::end(function.cycles), 0);
    function.unfinished_stores = 0;
    function.lifetimes.clear();
    function.tensors.clear();
    function.blocks.resize(UnifiedBuffer::kBlocks);
}

void EndVectorFunction()
{
    Core& core = CurrentCore();
    VectorFunction& function = core.function;
    if (--function.depth > 0) {
        return;
    }
    if (function.unfinished_stores > 0) {
        FailAt(function.unfinished_site, rules::kUnalignedStream,
               "the last bytes of this store never reach UB: no StoreUnAlignPost follows it");
    }
    CheckRegisterCounts(function);
    core.cost.vector_cycles += *std::max_element(std::begin(function.cycles), std::end(function.cycles));
}

void OrderUbStreams(UbStream earlier, UbStream later, Call call)
{
    VectorFunction& function = Instruction(call, Unit::kCompute, 0).core.function;
    function.barriers[int(earlier)][int(later)] = function.instructions;
}

}  // namespace opgen_sim
