// The broadcast scheduler's modes, as a field of a tiling key.
//
// 1 and 2 spread an input while it is copied, and 101 to 109 in UB. 201 and 202 are for one dimension, and
// the 300s for strided inputs, which no call here has.
#pragma once

#include "ascendc/host_api/tiling/template_argument.h"

#define OPGEN_SIM_IN_COPY_MODES 1, 2, 201, 202, 301, 303, 304, 305
#define OPGEN_SIM_IN_UB_MODES 101, 102, 103, 104, 109, 201, 202, 301, 302, 303, 304, 305
#define OPGEN_SIM_MODE_DECL(name, ...) ASCENDC_TPL_UINT_DECL(name, 16, ASCENDC_TPL_UI_LIST, __VA_ARGS__, 999)
#define OPGEN_SIM_MODE_SEL(name, ...) ASCENDC_TPL_UINT_SEL(name, ASCENDC_TPL_UI_LIST, __VA_ARGS__)

#define BRC_NDDMA_SCH_MODE_KEY_DECL(name) OPGEN_SIM_MODE_DECL(name, OPGEN_SIM_IN_COPY_MODES)
#define BRC_NDDMA_SCH_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, OPGEN_SIM_IN_COPY_MODES)
#define BRC_NDDMA_SCH_CUSTOM_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, 999)
#define BRC_VEC_SCH_CUSTOM_MODE_KEY_DECL(name) OPGEN_SIM_MODE_DECL(name, OPGEN_SIM_IN_UB_MODES)
#define BRC_VEC_SCH_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, OPGEN_SIM_IN_UB_MODES)
#define BRC_VEC_SCH_CUSTOM_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, 999)
#define BRC_TEMP_SCH_MODE_KEY_DECL(name) OPGEN_SIM_MODE_DECL(name, 1, 2, OPGEN_SIM_IN_UB_MODES)
#define BRC_TEMP_SCH_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, 1, 2, OPGEN_SIM_IN_UB_MODES)
#define BRC_TEMP_SCH_CUSTOM_MODE_KEY_SEL(name) OPGEN_SIM_MODE_SEL(name, 999)

namespace Ops::Base {
}

namespace opgen_sim::dag {

constexpr int kMaxBroadcastRank = 8;
constexpr int kMaxBroadcastInputs = 12;

constexpr bool SpreadsInUb(uint64_t mode) { return mode > 100 && mode < 200; }

// Only the library reads its tiling data, so this is the simulator's own.
struct BroadcastPlan {
    uint64_t mode;
    int64_t elements;
    int64_t tile;
    int64_t tiles_per_block;
    int64_t rank;
    int64_t sizes[kMaxBroadcastRank];
    int64_t input_count;
    int64_t strides[kMaxBroadcastInputs][kMaxBroadcastRank];
    bool is_spread[kMaxBroadcastInputs];
    uint64_t scalar_bytes;
    char scalars[16];
};

}  // namespace opgen_sim::dag
