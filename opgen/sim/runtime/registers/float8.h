// The values that Reg::Cast gives between float and the 8-bit floats.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

inline bool IsFloat8(DType type) { return type == DType::kFloat8E4m3fn || type == DType::kFloat8E5m2; }

void WidenFloat8s(DType from, uint8_t* out, const uint8_t* in, int count);
// Ties go to even. Saturating makes 0 of NaN. Without it, an overflow is infinite, or NaN for want of that.
void RoundToFloat8s(DType to, bool saturates, uint8_t* out, const uint8_t* in, int count);

}  // namespace opgen_sim
