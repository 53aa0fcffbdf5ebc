// The bits of dav-3510's CTRL register that decide what saturates.
#pragma once

#include "opgen_sim/ascendc/language.h"

namespace opgen_sim {

template <int first, int last>
constexpr ControlBit ControlBitAt()
{
    static_assert(first == last && (first == 48 || first == 59 || first == 60),
                  "[unsupported] of the CTRL register, the simulator has bits 48, 59 and 60");
    return ControlBit(first);
}

}  // namespace opgen_sim

namespace AscendC {

template <int8_t first, int8_t last>
void SetCtrlSpr(int64_t value, OPGEN_SIM_SITE)
{
    opgen_sim::SetControlBit(opgen_sim::ControlBitAt<first, last>(), value, {"SetCtrlSpr", site});
}

template <int8_t first, int8_t last>
int64_t GetCtrlSpr(OPGEN_SIM_SITE)
{
    return opgen_sim::GetControlBit(opgen_sim::ControlBitAt<first, last>(), {"GetCtrlSpr", site});
}

}  // namespace AscendC
