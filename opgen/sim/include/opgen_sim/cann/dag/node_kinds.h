// The base classes of a graph's functions. A function computes in its constructor: (dst, sources..., count).
#pragma once

#include "atvoss/util/elems.h"

#ifdef __CCE_AICORE__
#include "kernel_operator.h"
#endif

namespace Ops::Base {

#ifdef __CCE_AICORE__
using namespace AscendC;
#else
// Tiling code names a graph only for its sizes.
struct half {
    uint16_t value;
};
struct bfloat16_t {
    uint16_t value;
};
template <typename T>
struct LocalTensor {};
template <typename T>
struct GlobalTensor {};
#endif

struct uint1_t {};  // a tensor of bits, which a graph sees as uint8_t

namespace Vec {

template <int outputs, int inputs, int temp_buffers = 0, int fixed_buffers = 0, bool advanced = false,
          typename... Types>
struct FunBase {
    static constexpr int TempSize = temp_buffers;

    template <int index>
    using FunRetArgType = typename Elems<Types...>::template At<index>;
    template <int index>
    using FunInArgType = typename Elems<Types...>::template At<outputs + index>;
};

#define OPGEN_SIM_TYPES_1(prefix) prefix A
#define OPGEN_SIM_TYPES_2(prefix) OPGEN_SIM_TYPES_1(prefix), prefix B
#define OPGEN_SIM_TYPES_3(prefix) OPGEN_SIM_TYPES_2(prefix), prefix C
#define OPGEN_SIM_TYPES_4(prefix) OPGEN_SIM_TYPES_3(prefix), prefix D
#define OPGEN_SIM_TYPES_5(prefix) OPGEN_SIM_TYPES_4(prefix), prefix E
#define OPGEN_SIM_TYPES_6(prefix) OPGEN_SIM_TYPES_5(prefix), prefix F
#define OPGEN_SIM_TYPES_7(prefix) OPGEN_SIM_TYPES_6(prefix), prefix G
#define OPGEN_SIM_TYPES_8(prefix) OPGEN_SIM_TYPES_7(prefix), prefix H
#define OPGEN_SIM_TYPES_9(prefix) OPGEN_SIM_TYPES_8(prefix), prefix I
#define OPGEN_SIM_TYPES_10(prefix) OPGEN_SIM_TYPES_9(prefix), prefix J
#define OPGEN_SIM_TYPES_11(prefix) OPGEN_SIM_TYPES_10(prefix), prefix K
#define OPGEN_SIM_FUNCTION_BASE(Name, inputs)                                                   \
    template <typename Result, OPGEN_SIM_TYPES_##inputs(typename), int temp = 0, int fixed = 0, \
              bool advanced = false>                                                            \
    struct Name : FunBase<1, inputs, temp, fixed, advanced, Result, OPGEN_SIM_TYPES_##inputs()> {}
OPGEN_SIM_FUNCTION_BASE(ElemwiseUnaryOP, 1);
OPGEN_SIM_FUNCTION_BASE(ElemwiseBinaryOP, 2);
OPGEN_SIM_FUNCTION_BASE(ElemwiseTernaryOP, 3);
OPGEN_SIM_FUNCTION_BASE(ElemwiseQuaternaryOP, 4);
OPGEN_SIM_FUNCTION_BASE(ElemwiseQuinaryOP, 5);
OPGEN_SIM_FUNCTION_BASE(Elemwise6OP, 6);
OPGEN_SIM_FUNCTION_BASE(Elemwise7OP, 7);
OPGEN_SIM_FUNCTION_BASE(Elemwise8OP, 8);
OPGEN_SIM_FUNCTION_BASE(Elemwise9OP, 9);
OPGEN_SIM_FUNCTION_BASE(Elemwise10OP, 10);
OPGEN_SIM_FUNCTION_BASE(Elemwise11OP, 11);
#undef OPGEN_SIM_FUNCTION_BASE

}  // namespace Vec
}  // namespace Ops::Base
