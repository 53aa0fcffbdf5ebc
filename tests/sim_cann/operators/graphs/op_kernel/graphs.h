// Graphs of two float inputs and two outputs. The operator's `graph` attribute picks one.
#pragma once

#include "atvoss/broadcast/broadcast_base_struct.h"
#include "atvoss/util/dag.h"
#include "atvoss/util/placeholder.h"
#include "atvoss/util/vec.h"

namespace Graphs {

using namespace Ops::Base;

template <typename First, typename Second, MemLevel level = MemLevel::LEVEL_2>
using Storing = DAGSch<Elems<Bind<Vec::CopyOut<float>, Placeholder::Out0<float>, First>,
                             Bind<Vec::CopyOut<float>, Placeholder::Out1<float>, Second>>,
                       void, MemOptCfg<level>>;

using A = Bind<Vec::CopyIn<float>, Placeholder::In0<float>>;
using B = Bind<Vec::CopyIn<float>, Placeholder::In1<float>>;
using Alpha = Placeholder::Var<float, 0>;
using Beta = Placeholder::Var<float, 1>;
using Two = MAKE_CONST(float, 2);

// where(a < b, (a - b) * alpha, 2), and beta - max((a - b)^2, half(a)).
using Difference = Bind<Vec::Sub<float>, A, B>;
using Less = Bind<Vec::Compare<uint8_t, float, 0>, A, B>;
using Chosen = Bind<Vec::Select<uint8_t, float, 1>, Less, Bind<Vec::Muls<float>, Difference, Alpha>, Two>;
using Rounded =
    Bind<Vec::Cast<float, half, 0>, Bind<Vec::Cast<half, float, 1>, Bind<Vec::Cast<float, float, 1>, A>>>;
using Larger = Bind<Vec::Max<float>, Bind<Vec::Mul<float>, Difference, Difference>, Rounded>;
template <MemLevel level>
using Mixed = Storing<Chosen, Bind<Vec::Subs<float>, Beta, Larger>, level>;

// a * (b[0] + alpha), and a as it is.
using FirstOfB = Bind<Vec::CopyIn<float>, Placeholder::In1<float, Placeholder::ScalarAttr<1>>>;
using Scaled = Storing<Bind<Vec::Muls<float>, A, Bind<Vec::Adds<float>, FirstOfB, Alpha>>, A>;

// a + b, and (a + b) * alpha.
using Sum = Bind<Vec::Add<float>, Bind<Vec::CopyInBrc<float>, Placeholder::In0<float>>,
                 Bind<Vec::CopyInBrc<float>, Placeholder::In1<float>>>;
using Broadcast = Storing<Sum, Bind<Vec::Muls<float>, Sum, Alpha>>;

using PlainSum = Bind<Vec::Add<float>, Bind<Vec::CopyInBrc<float>, Placeholder::In0<float>>, B>;
using HalfBroadcast = Storing<PlainSum, Bind<Vec::Muls<float>, PlainSum, Alpha>>;

using MixedVars =
    Storing<Bind<Vec::Muls<float>, A, Alpha>,
            Bind<Vec::Cast<float, int32_t, 1>, Bind<Vec::Adds<int32_t>, B, Placeholder::Var<int32_t, 1>>>>;

// The other functions, in two chains. test_atvoss.py has the same in PyTorch.
template <template <typename> class Function, typename... Operands>
using F = Bind<Function<float>, Operands...>;
template <template <typename> class Function, typename... Operands>
using I = Bind<Function<int32_t>, Operands...>;
using Six = MAKE_CONST(int32_t, 6);
using Nine = MAKE_CONST(int32_t, 9);
using Roots =
    F<Vec::Div, F<Vec::Sqrt, F<Vec::Exp, A>>, Bind<Vec::Sqrt0ULP<float, float>, F<Vec::Maxs, Two, B>>>;
using Ratios =
    F<Vec::DivHighPrecision, F<Vec::Divs, Two, Roots>, F<Vec::Reciprocal, F<Vec::Divs, Roots, Two>>>;
using Fused = F<Vec::FusedMulAdd, F<Vec::Log, Roots>, F<Vec::LeakyRelu, A, Two>, F<Vec::Mins, B, Two>>;
using Floats = F<Vec::Axpy, F<Vec::Min, Fused, F<Vec::Relu, B>>, F<Vec::Copy, Ratios>, Two>;
using Whole =
    Bind<Vec::Cast<int32_t, float, 1>, Bind<Vec::Truncate<float, 2>, F<Vec::Subs, F<Vec::Abs, A>, Two>>>;
using Bits = I<Vec::Or, I<Vec::Ands, Whole, Six>,
               I<Vec::And, I<Vec::Not, I<Vec::Ors, Six, Whole>>, I<Vec::Duplicate, Nine>>>;
using Logic = Bind<Vec::Select<uint8_t, float, 1>, Bind<Vec::Compare<uint8_t, float, 1>, B, Two>, Two,
                   Bind<Vec::Cast<float, int32_t, 1>, Bits>>;
using Gallery = Storing<Floats, Logic>;

// The scalar nodes come late in the order, so CANN keeps all in its last slot.
using Collision =
    Storing<F<Vec::Abs, A>, Bind<Vec::Muls<float>, A, F<Vec::Adds, F<Vec::Adds, FirstOfB, Two>, FirstOfB>>>;

struct SkipsLastLane : Vec::ElemwiseUnaryOP<float, float> {
    __aicore__ SkipsLastLane(LocalTensor<float>& dst, LocalTensor<float>& src, uint32_t count)
    {
#ifdef __CCE_AICORE__
        AscendC::Abs(dst, src, count - 1);
#endif
    }
};
using Unfinished = Storing<Bind<SkipsLastLane, A>, B>;

}  // namespace Graphs

#define MIXED 0
#define MIXED_LEVEL_0 1
#define SCALED 2
#define UNSET_VAR 3
#define MIXED_VARS 4
#define UNFINISHED 5
#define GALLERY 6
#define COLLISION 7
#define BROADCAST 8
#define HALF_BROADCAST 9

ASCENDC_TPL_ARGS_DECL(GraphOp, ASCENDC_TPL_UINT_DECL(kGraph, 4, ASCENDC_TPL_UI_RANGE, 1, 0, 9),
                      BRC_TEMP_SCH_MODE_KEY_DECL(kMode));
ASCENDC_TPL_SEL(ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(kGraph, ASCENDC_TPL_UI_MIX, 1, MIXED, GALLERY,
                                                          COLLISION),
                                     BRC_TEMP_SCH_CUSTOM_MODE_KEY_SEL(kMode)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(kGraph, ASCENDC_TPL_UI_LIST, BROADCAST),
                                     BRC_TEMP_SCH_MODE_KEY_SEL(kMode)),
                ASCENDC_TPL_ARGS_SEL(ASCENDC_TPL_UINT_SEL(kGraph, ASCENDC_TPL_UI_LIST, HALF_BROADCAST),
                                     ASCENDC_TPL_UINT_SEL(kMode, ASCENDC_TPL_UI_LIST, 201)));
