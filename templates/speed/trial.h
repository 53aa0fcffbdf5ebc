// Only in the tree that `opgen tune` builds: the tiling choices come from the environment at each call, so
// one build serves all candidates.
#pragma once

#include <cstdio>
#include <cstdlib>

#include "_common/tiling/problem.h"

namespace opgen {

// OPGEN_TRIAL_TILING holds four numbers, with 0 for what is left to the planner.
inline TilingOptions OnTrial(TilingOptions options)
{
    long long given[4] = {};
    if (const char* text = std::getenv("OPGEN_TRIAL_TILING")) {
        std::sscanf(text, "%lld %lld %lld %lld", given, given + 1, given + 2, given + 3);
    }
    options.minElemsPerCore = given[0] ? given[0] : options.minElemsPerCore;
    options.maxCores = given[1] ? given[1] : options.maxCores;
    options.buffers = given[2] ? given[2] : options.buffers;
    options.tileElems = given[3] ? given[3] : options.tileElems;
    return options;
}

// Of the values for one buffer, two and so on.
inline uint32_t ByTrialBuffers(std::initializer_list<uint32_t> values, const TilingOptions& options)
{
    return values.begin()[OnTrial(options).buffers - 1];
}

}  // namespace opgen
