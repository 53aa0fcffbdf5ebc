// Reading an index, and checking it against its table.
#pragma once

#include "_common/kernel/basics.h"

namespace opgen {

template <typename T>
__aicore__ inline T ValueInGm(GM_ADDR tensor, int64_t at)
{
    AscendC::GlobalTensor<T> gm;
    gm.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(tensor));
    return gm.GetValue(at);
}

namespace rows {

__aicore__ inline int64_t IndexAt(GM_ADDR indices, bool isLong, int64_t at)
{
    return isLong ? ValueInGm<int64_t>(indices, at) : ValueInGm<int32_t>(indices, at);
}

// Of a table whose rows follow the groups, and then begin again.
__aicore__ inline int64_t RowInTurn(int64_t group, int64_t rows)
{
    return group < rows ? group : group % rows;
}

// If it `wraps`, a negative index counts from the end.
__aicore__ inline int64_t CheckedRow(int64_t index, int64_t rows, bool wraps)
{
    index += wraps && index < 0 ? rows : 0;
    if (index < 0 || index >= rows) {
        AscendC::Trap();  // index out of range
        return 0;         // in case the core runs on before it stops
    }
    return index;
}

__aicore__ inline int64_t TableRow(GM_ADDR indices, bool isLong, int64_t at, int64_t rows, bool wraps)
{
    return CheckedRow(IndexAt(indices, isLong, at), rows, wraps);
}

}  // namespace rows
}  // namespace opgen
