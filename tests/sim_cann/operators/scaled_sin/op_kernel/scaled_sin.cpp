#include "adv_api/math/sin.h"
#include "scaled_sin_tiling.h"

template <typename T>
__aicore__ inline AscendC::GlobalTensor<T> Global(GM_ADDR address)
{
    AscendC::GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<__gm__ T*>(address));
    return tensor;
}

extern "C" __global__ __aicore__ void scaled_sin(GM_ADDR x, GM_ADDR offset, GM_ADDR y, GM_ADDR, GM_ADDR tiling)
{
    using T = DTYPE_X;
    static_assert(std::is_same_v<T, float32_t> || std::is_same_v<T, float16_t>);
    REGISTER_TILING_DEFAULT(ScaledSinTiling);
    GET_TILING_DATA(data, tiling);
    AscendC::TPipe pipe;
    AscendC::TBuf<AscendC::TPosition::VECCALC> input, output, temporary;
    pipe.InitBuffer(input, kTile * sizeof(T));
    pipe.InitBuffer(output, kTile * sizeof(T));
    pipe.InitBuffer(temporary, data.temporary_bytes);
    const AscendC::LocalTensor<T> from = input.AllocTensor<T>(), to = output.Get<T>();
    for (int64_t done = 0; done < data.count; done += kTile) {
        const uint32_t count = min(kTile, data.count - done);
        const AscendC::DataCopyExtParams bytes{1, uint32_t(count * sizeof(T)), 0, 0, 0};
        DataCopyPad(from, Global<T>(x)[done], bytes, {});
        pipe_barrier(PIPE_ALL);
        Sin<T>(to, from, temporary.Get<uint8_t>(), count);
        Muls<T>(to, to, T(data.gain), count);
        Adds<T>(to, to, Global<T>(offset).GetValue(0), count);
        pipe_barrier(PIPE_ALL);
#ifdef ROUNDS_UP
        DataCopy(Global<T>(y)[done], to, AscendC::AlignUp(count, 32 / sizeof(T)));
#else
        DataCopyPad(Global<T>(y)[done], to, bytes);
#endif
    }
    if (data.gain == 0) {  // a mode that float to float lacks, which matters only if this runs
        Cast(output.Get<float>(), input.Get<float>(), AscendC::RoundMode::CAST_NONE, 8);
    }
}
