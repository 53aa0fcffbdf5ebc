// A computation as a graph of types.
#pragma once

#include "opgen_sim/cann/dag/graph.h"

namespace Ops::Base {

enum class MemLevel : uint8_t { LEVEL_0, LEVEL_1, LEVEL_2 };

template <MemLevel level = MemLevel::LEVEL_0, bool reuse_inputs = false>
struct MemOptCfg {
    static constexpr MemLevel memoryLevel = level;
};

template <typename Function, typename... Operands>
struct Bind {
    using AsNode =
        typename opgen_sim::dag::MakeNode<Function, typename opgen_sim::dag::NodeOf<Operands>::Type...>::Type;
};

// `Order` lists all nodes as they are to run. By default they run depth first.
template <typename Outputs, typename Order = void, typename Memory = MemOptCfg<>>
class DAGSch {
    using Source = opgen_sim::dag::Source;
    using Broadcasting = opgen_sim::dag::Broadcasting;

public:
    using FunList =
        typename std::conditional_t<std::is_void_v<Order>,
                                    opgen_sim::dag::Fold<opgen_sim::dag::AddWithOperands, Elems<>, Outputs>,
                                    opgen_sim::dag::Fold<opgen_sim::dag::AddOnce, Elems<>, Order>>::Type;
    using InHolders = typename opgen_sim::dag::LeavesOf<FunList, Source::kInput, Source::kScalarInput>::Type;
    using OutHolders = typename opgen_sim::dag::LeavesOf<FunList, Source::kOutput>::Type;
    using Vars = typename opgen_sim::dag::LeavesOf<FunList, Source::kVariable>::Type;

    static constexpr auto kGraph =
        opgen_sim::dag::GraphOf(FunList{}, opgen_sim::dag::LeavesOf<FunList, Source::kInput>::Type::Size);

    template <bool spreads_in_copy = true, bool keeps_broadcast_inputs = false>
    static constexpr uint32_t GetBufferNum()
    {
        static_assert(spreads_in_copy || keeps_broadcast_inputs,
                      "[unsupported] no scheduler counts buffers this way");
        return BufferCount(kGraph, int(Memory::memoryLevel),
                           !keeps_broadcast_inputs ? Broadcasting::kNone
                           : spreads_in_copy       ? Broadcasting::kInCopy
                                                   : Broadcasting::kInUb);
    }

    static constexpr uint32_t InputSize = InHolders::Size;
    static constexpr uint32_t OutputSize = OutHolders::Size;
    static constexpr uint32_t VarSize = Vars::Size;
    static constexpr uint32_t BufferNum = GetBufferNum();
    static constexpr uint32_t MinDtypeBytes = opgen_sim::dag::ElementBytesRange(FunList{}).first;
    static constexpr uint32_t MaxDtypeBytes = opgen_sim::dag::ElementBytesRange(FunList{}).second;
};

}  // namespace Ops::Base
