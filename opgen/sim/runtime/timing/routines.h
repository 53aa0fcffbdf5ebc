// On dav-3510 the algorithms that keep subnormals or round exactly are routines of the vendor's library.
#pragma once

#include "opgen_sim/calls/vector.h"

namespace opgen_sim::timing {

// The register instructions, of one cycle each, that the routine's source has besides the plain one.
inline int FurtherInstructions(VectorOp op, Precision precision)
{
    switch (op) {
        case VectorOp::kDiv:
            return 100 * precision.keeps_subnormals + 34 * precision.exact;
        case VectorOp::kExp:
            return 12 * precision.keeps_subnormals;
        case VectorOp::kSqrt:
            return precision.exact ? 22 : 6 * precision.keeps_subnormals;
        default:
            return 6 * precision.keeps_subnormals;
    }
}

}  // namespace opgen_sim::timing
