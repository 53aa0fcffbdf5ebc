// A vector function that is skipped takes the cycles of the first call with the same arguments.
#include <algorithm>
#include <unordered_map>

#include "../core/core.h"
#include "sampling.h"

namespace opgen_sim {
namespace sampling {
namespace {

constexpr size_t kCallsKept = 1 << 16;

struct Span {
    int64_t address;
    int64_t bytes;
};

struct EarlierCall {
    Site site;
    std::array<int64_t, 3> cycles;
    timing::RegisterMeter meter;
    std::vector<Span> loaded;
    std::vector<Span> stored;
};

std::unordered_map<std::string, EarlierCall> earlier_calls;
std::string words_of_call;
bool is_first_call = false;

std::vector<Span> SpansOf(const VectorFunction& function, uint64_t BlockUse::*used_at)
{
    std::vector<Span> spans;
    for (int64_t block = 0; block < int64_t(function.blocks.size()); ++block) {
        if (function.blocks[block].*used_at <= function.started_at) {
            continue;
        }
        if (spans.empty() || spans.back().address + spans.back().bytes != block * kBlockBytes) {
            spans.push_back({block * kBlockBytes, 0});
        }
        spans.back().bytes += kBlockBytes;
    }
    return spans;
}

void Repeat(Core& core, const EarlierCall& call)
{
    VectorFunction& function = core.function;
    function.site = call.site;
    std::copy(call.cycles.begin(), call.cycles.end(), function.cycles);
    if (function.cycles[int(Unit::kLoad)] + function.cycles[int(Unit::kStore)] > 0) {
        core.order.Issue(Pipe::kVector, call.site);
    }
    core.recorder->registers = call.meter;
    core.registers.squeezed_bytes.reset();
    for (const Span& span : call.stored) {
        Forget(core, span.address, span.bytes);
    }
}

}  // namespace

void ForgetVectorFunctions()
{
    earlier_calls.clear();
    is_first_call = false;
}

void NoteEndOfVectorFunction(Core& core)
{
    const VectorFunction& function = core.function;
    if (std::exchange(is_first_call, false) && earlier_calls.size() < kCallsKept) {
        earlier_calls.emplace(words_of_call,
                              EarlierCall{function.site,
                                          {function.cycles[0], function.cycles[1], function.cycles[2]},
                                          core.recorder->registers,
                                          SpansOf(function, &BlockUse::loaded_at),
                                          SpansOf(function, &BlockUse::stored_at)});
    }
}

}  // namespace sampling

bool RepeatVectorFunction(const uint64_t* words, int count)
{
    using namespace sampling;
    Core& core = CurrentCore();
    if (!is_on || core.function.depth != 1) {
        return false;
    }
    words_of_call.assign(reinterpret_cast<const char*>(words), count * sizeof(*words));
    const auto found = earlier_calls.find(words_of_call);
    is_first_call = found == earlier_calls.end();
    if (is_first_call) {
        return false;
    }
    const EarlierCall& call = found->second;
    const bool skips =
        Skips(core, {}) || std::any_of(call.loaded.begin(), call.loaded.end(),
                                       [&](const Span& span) { return Skips(core, {span.address}); });
    if (skips) {
        Repeat(core, call);
    }
    return skips;
}

}  // namespace opgen_sim
