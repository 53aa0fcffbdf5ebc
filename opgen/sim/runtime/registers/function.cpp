#include "function.h"

#include <algorithm>

#include "../sampling/sampling.h"
#include "instruction.h"

namespace opgen_sim {
namespace {

void NoteSlowCode(Site site, const Rule& rule, const std::string& what)
{
    RefusesSlowCode() ? FailAt(site, rule, what) : WarnOnce(site, rule, what);
}

// Counts what was live at once. The compiler may reorder and so need fewer, or hoist constants and need more.
void CheckRegisterCounts(VectorFunction& function)
{
    constexpr int limits[kRegisterKinds] = {32, 8, 4, 4};
    constexpr const char* names[kRegisterKinds] = {"RegTensor", "MaskReg", "UnalignRegForLoad",
                                                   "UnalignRegForStore"};
    std::vector<Lifetime>& values = function.lifetimes;
    uint32_t live = 0;  // a byte for each kind
    for (uint32_t now = 0; now < values.size(); ++now) {
        const Lifetime& value = values[now];
        const int kind = int(value.kind);
        const uint32_t one = 1u << 8 * kind;
        live += one - value.ending;
        if (uint8_t(live >> 8 * kind) > limits[kind]) {
            std::string what = Format("this vector function needs more than the chip's %d %ss at once",
                                      limits[kind], names[kind]);
            return value.kind <= RegisterKind::kMask
                       ? NoteSlowCode(function.site, rules::kRegisterSpill, what)
                       : FailAt(function.site, rules::kRegisterLimit, what);
        }
        if (const uint32_t end = std::max(value.last_read, now + 1); end < values.size()) {
            values[end].ending += one;
        }
    }
}

}  // namespace

void BeginVectorFunction(Call call)
{
    Core& core = Enter(call);
    VectorFunction& function = core.function;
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
    if (core.recorder) {
        core.recorder->BeginFunction();
    }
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
    sampling::NoteEndOfVectorFunction(core);
    core.cost.vector_cycles += *std::max_element(std::begin(function.cycles), std::end(function.cycles));
    if (core.recorder) {
        core.recorder->EndFunction(function.site);
    }
}

void NoteSoftwareLoop(const char* flaw, Site site)
{
    NoteSlowCode(site, rules::kHardwareLoop, std::string("this is no hardware loop: ") + flaw);
}

void OrderUbStreams(UbStream earlier, UbStream later, Call call)
{
    Core& core = Instruction(call, Unit::kCompute, 0).core;
    core.function.barriers[int(earlier)][int(later)] = core.function.instructions;
    if (core.recorder) {
        core.recorder->registers.Barrier();
    }
}

}  // namespace opgen_sim
