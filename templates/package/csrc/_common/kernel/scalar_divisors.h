// Greatest common divisors on the scalar unit, for the rare numbers that the vector unit cannot take.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/kernel/events.h"

namespace opgen {

// One word of each.
__aicore__ inline void IntegerGcd(const Ints& dst, const Ints& firstLow, const Ints& firstHigh,
                                  const Ints& secondLow, const Ints& secondHigh, uint32_t word,
                                  uint32_t count)
{
    Wait<AscendC::HardEvent::V_S>();
    for (uint32_t lane = 0; lane < count; ++lane) {
        int64_t a = static_cast<uint64_t>(firstHigh.GetValue(lane)) << 32 |
                    static_cast<uint32_t>(firstLow.GetValue(lane));
        int64_t b = static_cast<uint64_t>(secondHigh.GetValue(lane)) << 32 |
                    static_cast<uint32_t>(secondLow.GetValue(lane));
        while (a != 0) {
            const int64_t rest = a == -1 ? 0 : b % a;  // a lane that pads a row may hold anything
            b = a;
            a = rest;
        }
        dst.SetValue(lane, static_cast<int32_t>(b >> (32 * word)));
    }
    Wait<AscendC::HardEvent::S_V>();
}

}  // namespace opgen
