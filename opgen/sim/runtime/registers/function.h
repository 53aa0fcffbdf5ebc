// What a core keeps track of while it runs a vector function.
#pragma once

#include <vector>

#include "../core/unified_buffer.h"
#include "opgen_sim/calls/registers.h"

namespace opgen_sim {

constexpr int kRegisterKinds = 4;

// One value, from the instruction that makes it to the last that reads it. Time counts the values made.
struct Lifetime {
    uint32_t last_read;
    RegisterKind kind;
    uint32_t ending;  // a byte for each kind: how many earlier values are dead once this one is made
};

// The function's last load from one 32 B block of UB, and its stores there. Bytes are sets of 32 bits.
struct BlockUse {
    uint64_t loaded_at;
    uint64_t stored_at;
    uint32_t loaded;
    uint32_t ahead_of_loads;   // stored since the last barrier from stores to loads
    uint32_t ahead_of_stores;  // stored since the last barrier from stores to stores
    uint32_t load_number;
    const Register* loaded_into;
    const Register* stored_from;
    Site load_site;
    Site store_site;
};

// These three work side by side.
enum class Unit : uint8_t { kCompute, kLoad, kStore };

struct VectorFunction {
    int depth = 0;
    Site site{};                // of its first instruction
    uint64_t instructions = 0;  // never reset, so that what earlier functions left need not be cleared
    uint64_t started_at = 0;
    uint64_t barriers[2][2] = {};  // the last one, by the earlier and the later UbStream
    uint32_t loads = 0;
    int64_t cycles[3] = {};  // by Unit
    int unfinished_stores = 0;
    Site unfinished_site{};
    std::vector<Lifetime> lifetimes;
    std::vector<UbRef> tensors;  // those that its pointers have led into
    std::vector<BlockUse> blocks;

    uint64_t LastBarrier(UbStream earlier, UbStream later) const
    {
        return barriers[int(earlier)][int(later)];
    }
};

}  // namespace opgen_sim
