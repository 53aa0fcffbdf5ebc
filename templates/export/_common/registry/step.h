// An operator in the registry is one launch. What would be several are its steps, which the cores take in
// turn.
#pragma once

#include "_common/registry/address.h"

namespace opgen::registry {

// The operator's own kernels, and those that all operators share.
enum class Kernel : uint8_t {
    kSpecialised,
    kGeneral,
    kCopy,
    kAddTo,
    kSumTo,
    kBag,
    kFilter,
    kPool,
    kSample,
    kGather,
    kRemap,
    kScatter,
    kListedScatter,
    kSlabScatter,
    kSort
};

struct Schedule {
    Kernel kernel;
    bool waits;      // for all cores to finish the earlier steps
    uint16_t turns;  // cores that share a reduction meet after each
    uint16_t cores;
    uint16_t lastCores;  // of the last turn
};

}  // namespace opgen::registry
