#include "rsqrt.h"

#include "atvoss/elewise/elewise_sch_16b.h"

extern "C" __global__ __aicore__ void rsqrt(GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    REGISTER_TILING_DEFAULT(Ops::Base::EleBaseTilingData16B);
    GET_TILING_DATA(data, tiling);
    Ops::Base::ElementwiseSch16B<0, RsqrtDag::RsqrtOp<DTYPE_X>::OpDag> scheduler(&data);
    scheduler.Init(x, y);
    scheduler.Process();
}
