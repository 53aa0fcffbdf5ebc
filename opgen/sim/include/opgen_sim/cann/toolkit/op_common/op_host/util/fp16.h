#pragma once

#include "opgen_sim/float16.h"

namespace Ops::Base {

// Only to read an input's value through.
struct fp16_t {
    operator float() const { return opgen_sim::HalfBitsToFloat(val); }
    uint16_t val;
};

}  // namespace Ops::Base
