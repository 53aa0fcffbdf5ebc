// What one build of an operator's kernel file offers to the framework.
#pragma once

#include <cstddef>

#include "opgen_sim/calls/system.h"

namespace opgen_sim::cann {

struct KernelInstance {
    uint64_t key;
    const char* name;
    KernelKind kind;
    void (*run)(void* addresses);  // of the inputs, the outputs, the workspace and the tiling data
    bool states_own_order;
    bool is_generated;
};

// What the framework tells the kernel's macros about the launch under way.
struct LaunchState {
    uint64_t key;
    size_t tiling_bytes;
    uint8_t* user_workspace;
    void (*fail_tiling_read)(Site site, const char* type, size_t bytes, size_t written);
    void (*fail_graph)(const char* what);  // for ATVOSS
};

struct KernelBinary {
    int arch;
    Site entry;
    size_t tiling_struct_bytes;  // of the largest that the kernel registers, or 0
    const KernelInstance* instances;
    size_t instance_count;
    LaunchState* state;
};

}  // namespace opgen_sim::cann
