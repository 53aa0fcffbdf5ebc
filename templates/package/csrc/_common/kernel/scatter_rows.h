// Each element of the table belongs to one core, which adds to it in the order of the indices.
// So the result is the same at every run.
#pragma once

#include "_common/kernel/table_rows.h"
#include "_common/tiling/scatter_layout.h"

namespace opgen {

__aicore__ inline void ScatterAddRows(GM_ADDR table, GM_ADDR addends, GM_ADDR indices,
                                      const ScatterTiling& tiling)
{
    constexpr int kBuffers = 4;
    AscendC::TPipe pipe;
    AscendC::TQueBind<AscendC::TPosition::VECIN, AscendC::TPosition::VECOUT, 1> queue;
    pipe.InitBuffer(queue, kBuffers, tiling.slabWidth * sizeof(float));
    AscendC::GlobalTensor<float> tableGm;
    AscendC::GlobalTensor<float> rowsGm;
    tableGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(table));
    rowsGm.SetGlobalBuffer(reinterpret_cast<__gm__ float*>(addends));
    const int64_t ownRows = AscendC::GetBlockIdx() / tiling.slabCores;
    const int64_t firstCol = AscendC::GetBlockIdx() % tiling.slabCores * tiling.slabWidth;

    AscendC::SetAtomicAdd<float>();
    for (int64_t at = 0; at < tiling.count; ++at) {
        const int64_t row = rows::TableRow(indices, tiling.indexDtype == Dtype::kInt64, at, tiling.tableRows);
        for (int64_t col = firstCol; row % tiling.rowCores == ownRows && col < tiling.width;
             col += int64_t{tiling.slabCores} * tiling.slabWidth) {
            const int64_t cols = Min<int64_t>(tiling.slabWidth, tiling.width - col);
            const AscendC::DataCopyExtParams piece{1, static_cast<uint32_t>(cols * sizeof(float)), 0, 0, 0};
            Floats slab = queue.AllocTensor<float>();
            AscendC::DataCopyPad(slab, rowsGm[at * tiling.width + col], piece,
                                 AscendC::DataCopyPadExtParams<float>{false, 0, 0, 0.0f});
            queue.EnQue(slab);
            slab = queue.DeQue<float>();
            AscendC::DataCopyPad(tableGm[row * tiling.width + col], slab, piece);
            AscendC::PipeBarrier<PIPE_MTE3>();
            queue.FreeTensor(slab);
        }
    }
    AscendC::SetAtomicNone();
}

}  // namespace opgen
