#pragma once

#include "opgen_sim/float16.h"

namespace Ops::Base {

// Only to read an input's value through.
struct bfloat16 {
    operator float() const { return opgen_sim::Bfloat16BitsToFloat(value); }
    uint16_t value;
};

}  // namespace Ops::Base
