// Constants of the hardware, and the simulator's settings.
#pragma once

#include <cstdint>

#include "opgen_sim/calls/types.h"
#include "opgen_sim/host.h"

namespace opgen_sim {

constexpr int64_t kBlockBytes = 32;
constexpr int64_t kRepeatBytes = 256;
constexpr int64_t kCacheLineBytes = 64;
constexpr int64_t kMaxUbBytes = 248 * 1024;
constexpr int64_t kSelectScratchStart = 184 * 1024;  // on 2201
constexpr int64_t kLeastDataCacheBytes = 32 * 1024;  // for SIMT, on 3510
constexpr int64_t kMostDataCacheBytes = 128 * 1024;
constexpr int kEventIds = 8;
constexpr int kMaxRepeats = 255;

constexpr int64_t DivideUp(int64_t value, int64_t unit) { return (value + unit - 1) / unit; }
constexpr int64_t RoundUp(int64_t value, int64_t unit) { return DivideUp(value, unit) * unit; }

inline int SizeOf(DType type)
{
    static constexpr uint8_t sizes[] = {1, 1, 1, 2, 2, 4, 4, 8, 8, 2, 2, 4, 8, 1, 1, 1};  // by DType
    return sizes[int(type)];
}

const char* NameOf(DType type);

inline bool Is2201() { return CurrentSoc().arch == 2201; }
double GmBytesPerMicrosecond();

// OPGEN_SIM_PERTURB: vary what the chip does not promise, so that no kernel depends on it.
bool Perturbs();

// Whether the compiler orders V after V, and scalar accesses with the other pipes. OPGEN_SIM_AUTO_SYNC says
// so for all kernels, and otherwise it does unless the source claims to state its own order.
bool AutoSyncs(bool states_own_order);

// OPGEN_SIM_TRUST_FILLER: the bytes that round a DataCopyPad row up to 32 B count as defined. Unless it is
// set, they do in all but generated kernels.
bool TrustsFiller(bool is_generated);

// OPGEN_SIM_REFUSE_SLOW: what would be a warning, such as a spilled register or a software loop, is a fault.
bool RefusesSlowCode();

// OPGEN_SIM_STATUS_CODES: a refused launch and a kernel that stops throw nothing, and give CANN's codes.
bool GivesStatusCodes();

// OPGEN_SIM_DETAIL: the profile also has each core, buffer and instruction, and a timeline.
bool WantsDetails();

// OPGEN_SIM_TIMEOUT: the processor seconds that one block may take.
int BlockTimeoutSeconds();

}  // namespace opgen_sim
