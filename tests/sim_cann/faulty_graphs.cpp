#include "opgen_sim/cann/kernel_prelude.h"
// As in a registry build, that comes first.
#include "atvoss/elewise/elewise_sch_16b.h"

using namespace Ops::Base;
using namespace Placeholder;

using X = Bind<Vec::CopyIn<float>, In0<float>>;
template <typename Value>
using Store = Bind<Vec::CopyOut<float>, Out0<float>, Value>;

template <typename Value, typename Order = void, typename... Addresses>
void Run(Addresses... addresses)
{
    ElementwiseSch16B<0, DAGSch<Elems<Store<Value>>, Order, MemOptCfg<MemLevel::LEVEL_2>>> scheduler(nullptr);
    scheduler.Init(addresses...);
    scheduler.Process();
}

struct Greedy : Vec::ElemwiseUnaryOP<float, float, 29> {
    Greedy(LocalTensor<float>&, LocalTensor<float>&, uint32_t) {}
};

void Faults(GM_ADDR x)
{
    // refused: [atvoss] a scheduler takes one address for each
    Run<X>(x, x, x);
    // refused: [atvoss] the graph must use In0, In1 and so on with no gap
    Run<Bind<Vec::CopyIn<float>, In1<float>>>(x, x);
    // refused: [atvoss] the graph must number its Vars from 0
    Run<Bind<Vec::Adds<float>, X, Var<float, 1>>>(x, x);
    // refused: [atvoss] a copy must have the type of its placeholder
    Run<Bind<Vec::CopyIn<float>, In0<half>>>(x, x);
    // refused: [atvoss] a tensor input must pass through CopyIn
    Run<Bind<Vec::Add<float>, X, In1<float>>>(x, x, x);
    // refused: [atvoss] CopyInBrc needs the broadcast scheduler
    Run<Bind<Vec::CopyInBrc<float>, In0<float>>>(x, x);
    // refused: [atvoss] the graph takes more than 32 buffers
    Run<Bind<Greedy, X>>(x, x);
    // refused: [atvoss] the compute order must list each node, after its operands
    Run<X, Elems<Store<X>, X>>(x, x);
    // refused: [dtype]
    Run<Bind<Vec::Sqrt<int32_t>, X>>(x, x);
    // refused: [unsupported] the simulator has no Vec::Sin
    Run<Bind<Vec::Sin<float>, X>>(x, x);
}
