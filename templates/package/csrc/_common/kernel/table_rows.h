// Reading an index, and checking it against its table.
#pragma once

#include "_common/kernel/basics.h"

namespace opgen::rows {

// If it `wraps`, a negative index counts from the end.
__aicore__ inline int64_t TableRow(GM_ADDR indices, bool isLong, int64_t at, int64_t rows, bool wraps = true)
{
    int64_t index = 0;
    if (isLong) {
        AscendC::GlobalTensor<int64_t> gm;
        gm.SetGlobalBuffer(reinterpret_cast<__gm__ int64_t*>(indices));
        index = gm.GetValue(at);
    } else {
        AscendC::GlobalTensor<int32_t> gm;
        gm.SetGlobalBuffer(reinterpret_cast<__gm__ int32_t*>(indices));
        index = gm.GetValue(at);
    }
    index += wraps && index < 0 ? rows : 0;
    if (index < 0 || index >= rows) {
        AscendC::Trap();  // index out of range
        return 0;         // in case the core runs on before it stops
    }
    return index;
}

}  // namespace opgen::rows
