// Runs a graph on one tile after another, with the simulator's own Ascend C calls.
#pragma once

#include "atvoss/util/dag.h"
#include "opgen_sim/cann/dag/scalar_slots.h"

namespace opgen_sim::dag {

template <typename List, typename Item>
struct AddIfScalar {
    using Type = std::conditional_t<Item::kRole == Role::kScalar, typename List::template Append<Item>, List>;
};

// How a tile of an input gets into UB when the input has the output's shape.
struct PlainLoad {
    template <int input, Role role, typename T>
    void Load(Tile<T> dst, const AscendC::GlobalTensor<T>& src, int64_t offset, uint32_t count) const
    {
        static_assert(role == Role::kLoad, "[atvoss] CopyInBrc needs the broadcast scheduler");
        AscendC::DataCopyPad(dst, src[offset], {1, uint32_t(count * sizeof(T)), 0, 0, 0},
                             AscendC::DataCopyPadExtParams<T>{false, 0, 0, 0}, kCaller);
    }
};

// CANN orders the pipes by a lock for each buffer, which leaves nothing for an operator to get wrong. So
// barriers do here, and the second buffers of inputs and outputs only take up their room.
template <typename Dag, int buffer_count>
class TileRunner {
    static_assert(__NPU_ARCH__ == 3510 || kNever<Dag>, "[atvoss] the schedulers exist for dav-3510 only");
    static_assert(buffer_count <= 32, "[atvoss] the graph takes more than 32 buffers: try a lower MemLevel");
    static_assert(AreNumberedFromZero(typename Dag::InHolders{}),
                  "[atvoss] the graph must use In0, In1 and so on with no gap, each with one type");
    static_assert(AreNumberedFromZero(typename Dag::OutHolders{}),
                  "[atvoss] the graph must use Out0, Out1 and so on with no gap, each with one type");
    static_assert(AreNumberedFromZero(typename Dag::Vars{}),
                  "[atvoss] the graph must number its Vars from 0 with no gap, each with one type");

    using Nodes = typename Dag::FunList;

public:
    static constexpr int64_t UbBytes(int64_t tile_elements)
    {
        return tile_elements * Dag::MaxDtypeBytes * buffer_count;
    }

    template <typename... Addresses>
    void Init(const AscendC::LocalTensor<uint8_t>& pool, int64_t tile_elements, Addresses... addresses)
    {
        static_assert(sizeof...(Addresses) == Dag::InputSize + Dag::OutputSize,
                      "[atvoss] a scheduler takes one address for each input and output that the graph uses");
        pool_ = pool;
        buffer_bytes_ = tile_elements * Dag::MaxDtypeBytes;
        addresses_ = {addresses...};
    }

    template <int index, typename T>
    void SetVar(T value)
    {
        static_assert(index < int(Dag::VarSize), "[atvoss] the graph has no Var of this index");
        vars_.template Set<index>(static_cast<decltype(TypeOfVar<index>(typename Dag::Vars{}))>(value));
    }

    // CANN reads these in the order, and with the types, in which the graph first uses its Vars.
    void SetPackedVars(const char* bytes, size_t room)
    {
        SetPackedVars(bytes, room, std::make_index_sequence<Dag::VarSize>());
    }

    template <typename Loader>
    void Run(int64_t offset, uint64_t count, const Loader& loader)
    {
        if (buffer_bytes_ == 0) {
            cann::launch_state.fail_graph("Process is called before Init");
        }
        RunNodes(offset, count, loader, std::make_index_sequence<Nodes::Size>());
    }

private:
    static constexpr auto kBuffers = Dag::kGraph.AssignBuffers(buffer_count);

    template <int index, typename First, typename... Rest>
    static auto TypeOfVar(Elems<First, Rest...>)
    {
        if constexpr (First::Pos == index || sizeof...(Rest) == 0) {
            return typename First::DType{};
        } else {
            return TypeOfVar<index>(Elems<Rest...>{});
        }
    }

    template <size_t... indices>
    void SetPackedVars(const char* bytes, size_t room, std::index_sequence<indices...>)
    {
        if ((size_t(0) + ... + sizeof(typename Dag::Vars::template At<indices>::DType)) > room) {
            cann::launch_state.fail_graph(
                "the graph's Vars take more bytes than the tiling data has for them");
        }
        [[maybe_unused]] const auto next = [&](auto value) {
            std::memcpy(&value, std::exchange(bytes, bytes + sizeof(value)), sizeof(value));
            return value;
        };
        (SetVar<indices>(next(typename Dag::Vars::template At<indices>::DType{})), ...);
    }

    template <typename Loader, size_t... indices>
    void RunNodes(int64_t offset, uint64_t count, const Loader& loader, std::index_sequence<indices...>)
    {
        (RunNode<indices>(typename Nodes::template At<indices>{}, offset, count, loader), ...);
    }

    template <int index, typename Function, typename... Operands, typename Loader>
    void RunNode(Node<Function, Operands...> node, int64_t offset, uint64_t count, const Loader& loader)
    {
        using T = typename decltype(node)::DType;
        constexpr Role role = decltype(node)::kRole;
        if constexpr (kRoleOf<Function> == Role::kStore) {
            Store<T, Operands...>(offset, count);
        } else if constexpr (kRoleOf<Function> != Role::kCompute) {
            Load<index, role, T, Operands...>(offset, count, loader);
        } else if constexpr (role == Role::kScalar) {
            T result{};
            Compute<Function, Operands...>(result, count, std::index_sequence_for<Operands...>());
            scalars_.template Set<index>(result);
        } else {
            AscendC::LocalTensor<T> result = TileOf<T>(index);
            Compute<Function, Operands...>(result, count, std::index_sequence_for<Operands...>());
        }
    }

    template <int index, Role role, typename T, typename Input, typename Loader>
    void Load(int64_t offset, uint64_t count, const Loader& loader)
    {
        static_assert(Input::kSource == Source::kInput || Input::kSource == Source::kScalarInput,
                      "[atvoss] CopyIn takes a Placeholder::In");
        if constexpr (role == Role::kScalar) {
            scalars_.template Set<index>(ValueOf<T, Input>());
        } else {
            constexpr int per_element = ItemsPerElement<T, Input>();
            AscendC::PipeBarrier<PIPE_ALL>();
            loader.template Load<Input::Pos, role>(TileOf<T>(index), InGm<T>(Input::Pos),
                                                   offset / per_element, count / per_element);
            AscendC::PipeBarrier<PIPE_ALL>();
        }
    }

    template <typename T, typename Output, typename Value>
    void Store(int64_t offset, uint64_t count)
    {
        static_assert(
            Output::kSource == Source::kOutput && Value::kSource == Source::kNode && IsTensor<Value>(),
            "[atvoss] CopyOut takes a Placeholder::Out, and then a node that gives a tensor");
        constexpr int per_element = ItemsPerElement<T, Output>();
        AscendC::PipeBarrier<PIPE_ALL>();
        AscendC::DataCopyPad(
            InGm<T>(Dag::InputSize + Output::Pos)[offset / per_element], ValueOf<T, Value>(),
            AscendC::DataCopyExtParams{1, uint32_t(count / per_element * sizeof(T)), 0, 0, 0}, kCaller);
        AscendC::PipeBarrier<PIPE_ALL>();
    }

    // A function gets lvalues, and a count of 64 bits, as it does in CANN.
    template <typename Function, typename... Operands, typename Result, size_t... positions>
    void Compute(Result& result, uint64_t count, std::index_sequence<positions...>)
    {
        [&](auto... values) {
            static_cast<void>(Function(result, values..., count));
        }(ValueOf<typename Function::template FunInArgType<positions>, Operands>()...);
    }

    // A tensor is reinterpreted as T, and a scalar converted.
    template <typename T, typename Operand>
    auto ValueOf()
    {
        using Own = typename Operand::DType;
        static_assert(Operand::kSource != Source::kOutput, "[atvoss] only CopyOut takes a Placeholder::Out");
        static_assert(Operand::kSource != Source::kInput, "[atvoss] a tensor input must pass through CopyIn");
        if constexpr (Operand::kSource == Source::kConstant) {
            return static_cast<T>(Operand::value);
        } else if constexpr (Operand::kSource == Source::kVariable) {
            return static_cast<T>(vars_.template Get<Operand::Pos, Own>());
        } else if constexpr (Operand::kSource != Source::kNode) {
            return InGm<T>(Operand::Pos).GetValue(0, kCaller);
        } else if constexpr (Operand::kRole == Role::kScalar) {
            return static_cast<T>(scalars_.template Get<Nodes::template GetIndex<Operand>(), Own>());
        } else {
            constexpr int index = Nodes::template GetIndex<Operand>();
            return TileOf<T>(index);
        }
    }

    template <typename T, typename Holder>
    static constexpr int ItemsPerElement()
    {
        constexpr bool holds_bits = std::is_same_v<typename Holder::DType, Ops::Base::uint1_t>;
        static_assert(std::is_same_v<T, std::conditional_t<holds_bits, uint8_t, typename Holder::DType>>,
                      "[atvoss] a copy must have the type of its placeholder");
        return holds_bits ? 8 : 1;
    }

    template <typename T>
    AscendC::LocalTensor<T> TileOf(int node) const
    {
        AscendC::LocalTensor<T> tile = pool_[kBuffers[node] * buffer_bytes_].template ReinterpretCast<T>();
        tile.SetSize(buffer_bytes_ / sizeof(T));
        return tile;
    }

    template <typename T>
    AscendC::GlobalTensor<T> InGm(int argument) const
    {
        AscendC::GlobalTensor<T> tensor;
        tensor.SetGlobalBuffer(reinterpret_cast<T*>(addresses_[argument]));
        return tensor;
    }

    AscendC::LocalTensor<uint8_t> pool_;
    int64_t buffer_bytes_ = 0;
    std::array<GM_ADDR, Dag::InputSize + Dag::OutputSize> addresses_{};
    ScalarSlots<typename Dag::Vars> vars_;
    ScalarSlots<typename Fold<AddIfScalar, Elems<>, Nodes>::Type> scalars_;
};

}  // namespace opgen_sim::dag
