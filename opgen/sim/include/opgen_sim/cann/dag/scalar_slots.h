#pragma once

#include <cstring>

#include "opgen_sim/cann/dag/graph.h"
#include "opgen_sim/cann/kernel_prelude.h"

namespace opgen_sim::dag {

// Where a scheduler keeps its Vars, or the results of its scalar nodes.
//
// CANN's has a slot for each of `Items`, sends an index beyond them to the last, and converts a value through
// the types of all slots up to its own. Where that loses a value, this one faults.
template <typename Items>
class ScalarSlots {
public:
    template <int index, typename T>
    void Set(T value)
    {
        const T kept = Through<0, SlotOf(index)>(value);
        if (std::memcmp(&kept, &value, sizeof(T)) != 0) {
            cann::launch_state.fail_graph(
                "a scalar changes on its way through the types of those that the graph uses before it");
        }
        std::memcpy(&slots_[SlotOf(index)].bits, &value, sizeof(T));
        slots_[SlotOf(index)].owner = index;
    }

    template <int index, typename T>
    T Get() const
    {
        const Slot& slot = slots_[SlotOf(index)];
        if (slot.owner != index) {
            cann::launch_state.fail_graph(
                slot.owner < 0 ? "the graph reads a Var that nothing has set"
                               : "a scalar node's result is overwritten by a later one's before it is used");
        }
        T value;
        std::memcpy(&value, &slot.bits, sizeof(T));
        return value;
    }

private:
    struct Slot {
        uint64_t bits = 0;
        int owner = -1;
    };

    static constexpr int SlotOf(int index) { return std::min(index, int(Items::Size) - 1); }

    template <int slot, int last, typename T>
    static T Through(T value)
    {
        if constexpr (slot > last) {
            return value;
        } else {
            return static_cast<T>(
                Through<slot + 1, last>(static_cast<typename Items::template At<slot>::DType>(value)));
        }
    }

    Slot slots_[Items::Size + 1];
};

}  // namespace opgen_sim::dag
