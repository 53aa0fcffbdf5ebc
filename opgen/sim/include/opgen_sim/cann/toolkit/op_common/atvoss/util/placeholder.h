// The leaves of a graph: tensors in GM, values set at run time, and constants.
#pragma once

#include "atvoss/util/elems.h"

namespace opgen_sim::dag {

enum class Source { kNode, kInput, kScalarInput, kOutput, kVariable, kConstant };

template <Source source, typename T, int position>
struct Leaf {
    using DType = T;
    static constexpr Source kSource = source;
    static constexpr int Pos = position;
};

}  // namespace opgen_sim::dag

namespace Ops::Base::Placeholder {

enum HolderScope { GM, VECTOR };

template <HolderScope scope = GM, int is_scalar = 0>
struct InAttr {
    static constexpr int IsScalar = is_scalar;
};

// With 1, the input is a tensor of which only the first element is read.
template <int is_scalar = 0>
struct ScalarAttr : InAttr<GM, is_scalar> {};

#define OPGEN_SIM_INPUT(position)                                                                    \
    template <typename T, typename Attr = InAttr<>>                                                  \
    struct In##position : opgen_sim::dag::Leaf<Attr::IsScalar ? opgen_sim::dag::Source::kScalarInput \
                                                              : opgen_sim::dag::Source::kInput,      \
                                               T, position> {};
#define OPGEN_SIM_INPUT_AND_OUTPUT(position) \
    OPGEN_SIM_INPUT(position)                \
    template <typename T>                    \
    struct Out##position : opgen_sim::dag::Leaf<opgen_sim::dag::Source::kOutput, T, position> {};
OPGEN_SIM_INPUT_AND_OUTPUT(0)
OPGEN_SIM_INPUT_AND_OUTPUT(1)
OPGEN_SIM_INPUT_AND_OUTPUT(2)
OPGEN_SIM_INPUT_AND_OUTPUT(3)
OPGEN_SIM_INPUT_AND_OUTPUT(4)
OPGEN_SIM_INPUT_AND_OUTPUT(5)
OPGEN_SIM_INPUT_AND_OUTPUT(6)
OPGEN_SIM_INPUT_AND_OUTPUT(7)
OPGEN_SIM_INPUT_AND_OUTPUT(8)
OPGEN_SIM_INPUT_AND_OUTPUT(9)
OPGEN_SIM_INPUT(10)
OPGEN_SIM_INPUT(11)
#undef OPGEN_SIM_INPUT_AND_OUTPUT
#undef OPGEN_SIM_INPUT

template <typename T, int position>
struct Var : opgen_sim::dag::Leaf<opgen_sim::dag::Source::kVariable, T, position> {};

}  // namespace Ops::Base::Placeholder

// As in CANN, this defines a struct, so it stands only in `using Name = MAKE_CONST(...)`, with a one-word
// type.
#define OPGEN_SIM_CONSTANT_NAME(prefix, number) OPGEN_SIM_CONSTANT_PASTED(prefix, number)
#define OPGEN_SIM_CONSTANT_PASTED(prefix, number) prefix##number
#define MAKE_CONST(type, number)                                                 \
    struct OPGEN_SIM_CONSTANT_NAME(Constant_##type##_, __COUNTER__)              \
        : ::opgen_sim::dag::Leaf<::opgen_sim::dag::Source::kConstant, type, 0> { \
        static constexpr type value = number;                                    \
    }
