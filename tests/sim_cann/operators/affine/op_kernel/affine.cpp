#include "affine_tiling.h"
#include "kernel_operator.h"

using namespace AscendC;

template <typename T>
__aicore__ inline GlobalTensor<T> At(GM_ADDR address, int64_t offset)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer((__gm__ T*)address);
    return tensor[offset];
}

template <uint32_t kTile, bool kHasBias, typename T>
// fault one_too_few: unwritten-output: bytes 3996 to 3999 of output 0
__global__ __aicore__ void affine(GM_ADDR bias, GM_ADDR x, GM_ADDR y, GM_ADDR workspace, GM_ADDR tiling)
{
    static_assert(std::is_same_v<T, DTYPE_X> && std::is_same_v<T, DTYPE_Y> && FORMAT_X == FORMAT_ND);
    static_assert(std::is_same_v<T, float> == (ORIG_DTYPE_X == DT_FLOAT));
    REGISTER_TILING_DEFAULT(AffineOp::Tiling);
    // fault smaller_struct: tiling-data: reads the 40 bytes of AffineOp::Tiling, but the tiling function gave 8
    GET_TILING_DATA(plan, tiling);

    const LocalTensor<T> values(TPosition::VECCALC, 0, kTile);
    const LocalTensor<T> shifts(TPosition::VECCALC, kTile * sizeof(T), kTile);
    const int64_t end = Std::min((GetBlockIdx() + 1) * plan.per_core, plan.count);
    for (int64_t offset = GetBlockIdx() * plan.per_core; offset < end; offset += kTile) {
        const uint32_t count = Std::min(int64_t(kTile), end - offset);
        const DataCopyExtParams bytes{1, uint32_t(count * sizeof(T)), 0, 0, 0};
        // fault one_too_many: gm-bounds: DataCopyPad
        DataCopyPad(values, At<T>(x, offset), bytes, DataCopyPadExtParams<T>{});
        if constexpr (kHasBias) {
            DataCopyPad(shifts, At<T>(bias, offset), bytes, DataCopyPadExtParams<T>{});
        }
        PipeBarrier<PIPE_ALL>();
        Muls(values, values, T(plan.scale), count);
        if constexpr (kHasBias) {
            Add(values, values, shifts, count);
        }
        PipeBarrier<PIPE_ALL>();
        DataCopyPad(At<T>(y, offset), values, bytes);
        PipeBarrier<PIPE_ALL>();
    }
}
