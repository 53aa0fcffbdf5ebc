#include "_common/host/shared_division.h"

namespace opgen {
namespace {

// An export is built without the macro.
#if defined(OPGEN_NPU_ARCH) && OPGEN_NPU_ARCH == 3510
constexpr Costs kSharedCosts = kCosts3510;
#else
constexpr Costs kSharedCosts = kCosts2201;
#endif

}  // namespace

const Costs& SharedCosts() { return kSharedCosts; }

Division DivideMoves(int64_t bytesIn, int64_t bytesOut, int64_t cycles, int cores)
{
    const Demand demand{
        static_cast<float>(bytesIn), static_cast<float>(bytesOut), static_cast<float>(cycles), 1, 1, 1};
    return QuickestDivision(kSharedCosts, demand, 1, cores, INT32_MAX);
}

bool MovesOutgrowL2(int64_t bytes) { return bytes > kSharedCosts.l2Bytes; }

}  // namespace opgen
