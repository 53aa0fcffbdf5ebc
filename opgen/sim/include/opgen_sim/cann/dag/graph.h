// Turns a nest of Bind types into lists of nodes and leaves.
#pragma once

#include "atvoss/util/placeholder.h"
#include "atvoss/util/vec.h"
#include "opgen_sim/cann/dag/buffer_count.h"

namespace opgen_sim::dag {

using Ops::Base::Elems;
namespace Vec = Ops::Base::Vec;

template <typename Function> constexpr Role kRoleOf = Role::kCompute;
template <typename T> inline constexpr Role kRoleOf<Vec::CopyIn<T>> = Role::kLoad;
template <typename T, int group> inline constexpr Role kRoleOf<Vec::CopyInBrc<T, group>> =
    Role::kBroadcastLoad;
template <typename T> inline constexpr Role kRoleOf<Vec::CopyOut<T>> = Role::kStore;

template <typename Function> constexpr bool kIsDuplicate = false;
template <typename T> inline constexpr bool kIsDuplicate<Vec::Duplicate<T>> = true;

template <typename Operand>
constexpr bool IsTensor()
{
    if constexpr (Operand::kSource == Source::kNode) {
        return Operand::kRole != Role::kScalar;
    } else {
        return Operand::kSource == Source::kInput;
    }
}

// A Bind without the casts that do nothing. Equal nodes are one type, and are computed once.
template <typename Function, typename... Operands>
struct Node {
    using Fun = Function;
    using Args = Elems<Operands...>;
    using DType = typename Function::template FunRetArgType<0>;
    static constexpr Source kSource = Source::kNode;
    static constexpr Role kRole =
        (kIsDuplicate<Function> || ... || IsTensor<Operands>()) ? kRoleOf<Function> : Role::kScalar;

    static_assert(sizeof...(Operands) <= kMaxOperands, "[atvoss] a node takes 11 operands at most");

    template <typename Nodes>
    static constexpr NodeFacts FactsIn()
    {
        return {kRole,
                Function::TempSize,
                sizeof(DType),
                sizeof...(Operands),
                {Nodes::template GetIndex<Operands>()...}};
    }

    template <typename Nodes>
    static constexpr bool FollowsItsOperandsIn()
    {
        return (... && (Operands::kSource != Source::kNode || size_t(Nodes::template GetIndex<Operands>()) <
                                                                  size_t(Nodes::template GetIndex<Node>())));
    }
};

template <typename Operand, typename = void>
struct NodeOf {
    using Type = Operand;
};
template <typename Operand>
struct NodeOf<Operand, std::void_t<typename Operand::AsNode>> {
    using Type = typename Operand::AsNode;
};

template <typename Function, typename... Operands>
struct MakeNode {
    using Type = Node<Function, Operands...>;
};
template <typename T, int mode, typename Operand>
struct MakeNode<Vec::Cast<T, T, mode>, Operand> {
    static_assert(Operand::kSource == Source::kNode,
                  "[atvoss] a Cast between equal types needs a node as its operand");
    using Type = Operand;
};

template <typename List, typename Item>
using WithOnce =
    std::conditional_t<(List::template GetIndex<Item>() < 0), typename List::template Append<Item>, List>;

// List after Step<List, Item>::Type has taken in each of the items.
template <template <typename, typename> class Step, typename List, typename Items>
struct Fold {
    using Type = List;
};
template <template <typename, typename> class Step, typename List, typename First, typename... Rest>
struct Fold<Step, List, Elems<First, Rest...>>
    : Fold<Step, typename Step<List, First>::Type, Elems<Rest...>> {};

template <typename List, typename Item>
struct AddOnce {
    using Type = WithOnce<List, typename NodeOf<Item>::Type>;
};

// Depth first, operands from left to right.
template <typename List, typename Item>
struct AddWithOperands {
    using Self = typename NodeOf<Item>::Type;

    static auto Result()
    {
        if constexpr (Self::kSource != Source::kNode || List::template GetIndex<Self>() >= 0) {
            return List{};
        } else {
            return
                typename Fold<dag::AddWithOperands, List, typename Self::Args>::Type::template Append<Self>{};
        }
    }
    using Type = decltype(Result());
};

// The leaves of these sorts, in the order of their first use.
template <typename Nodes, Source... sources>
struct LeavesOf {
    template <typename List, typename Operand>
    struct AddLeaf {
        using Type =
            std::conditional_t<(... || (Operand::kSource == sources)), WithOnce<List, Operand>, List>;
    };
    template <typename List, typename Item>
    struct AddLeaves : Fold<AddLeaf, List, typename Item::Args> {};

    using Type = typename Fold<AddLeaves, Elems<>, Nodes>::Type;
};

template <typename... Nodes>
constexpr Graph<sizeof...(Nodes)> GraphOf(Elems<Nodes...>, int tensor_inputs)
{
    static_assert((... && Nodes::template FollowsItsOperandsIn<Elems<Nodes...>>()),
                  "[atvoss] the compute order must list each node, after its operands");
    return {{Nodes::template FactsIn<Elems<Nodes...>>()...}, tensor_inputs};
}

template <typename... Nodes>
constexpr auto ElementBytesRange(Elems<Nodes...>)
{
    return std::minmax({sizeof(typename Nodes::DType)...});
}

template <typename... Leaves>
constexpr bool AreNumberedFromZero(Elems<Leaves...>)
{
    return (uint64_t(0) | ... | (uint64_t(1) << Leaves::Pos)) + 1 == uint64_t(1) << sizeof...(Leaves);
}

}  // namespace opgen_sim::dag
