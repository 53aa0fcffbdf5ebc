// Depthwise convolution, and the gradient of its input.
#pragma once

#include "_common/kernel/float_bits.h"
#include "_common/kernel/table_rows.h"
#include "_common/kernel/window_tiles.h"

namespace opgen {

// The lines of a tile go plane by plane, so that a weight is a scalar. Each column of the filter has a sum of
// its own, so a tile needs one Gather for each column, and not for each weight. Padding is skipped, except
// beside a weight that is not finite, where PyTorch has NaN.
class FilterKernel : WindowTiles {
public:
    // Of a gradient, rows that lie a stride apart have the same taps.
    __aicore__ inline FilterKernel(GM_ADDR source, GM_ADDR weights, GM_ADDR bias, GM_ADDR result,
                                   const WindowTiling& tiling)
        : WindowTiles(tiling, /*rowStep=*/tiling.isTransposed ? tiling.rows.stride : 1),
          source_(source),
          weights_(weights),
          bias_(bias),
          result_(result)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe)
    {
        InitBuffers(pipe, /*sums=*/tiling_.groupTaps, /*factorTables=*/0);
    }

    __aicore__ inline void Process()
    {
        while (NextTile()) {
            if (rows_ <= 0) {
                continue;
            }
            lines_ = (planes_ - 1) * tiling_.tileRows + rows_;
            firstChannel_ = static_cast<uint32_t>(firstPlane_ % tiling_.channels);
            for (int32_t firstTap = 0; firstTap < tiling_.cols.kernel; firstTap += tiling_.groupTaps) {
                const int32_t taps = Min<int32_t>(tiling_.groupTaps, tiling_.cols.kernel - firstTap);
                ChooseColumns(firstTap, taps);
                AddRows(firstTap, taps);
                AddColumns(firstTap, taps);
            }
            if (tiling_.hasBias) {
                AddBias();
            }
            Bytes raw = Narrowed(lines_);
            for (int32_t plane = 0; plane < planes_; ++plane) {
                CopyOut(raw, plane * tiling_.tileRows, result_,
                        (firstPlane_ + plane) * resultRows_ + firstRow_, rows_, rowStep_);
            }
            outQueue_.FreeTensor(raw);
        }
    }

private:
    // Where a tap lies, which may be in the padding. False if a stride steps over it.
    __aicore__ inline bool Locate(const WindowAxis& axis, int32_t place, int32_t tap, int32_t& source) const
    {
        if (!tiling_.isTransposed) {
            source = place * axis.stride - axis.padding + tap * axis.dilation;
            return true;
        }
        const int32_t reach = place + axis.padding - tap * axis.dilation;
        source = reach / axis.stride;
        return source * axis.stride == reach;
    }

    __aicore__ inline void ChooseColumns(int32_t firstTap, int32_t taps)
    {
        if (!BeginsTables(firstTap)) {
            return;
        }
        Wait<AscendC::HardEvent::V_S, kHasSharedTPipe>();
        for (int32_t tap = 0; tap < taps; ++tap) {
            for (int32_t col = 0, sourceCol = 0; col < cols_; ++col) {
                if (Locate(tiling_.cols, firstCol_ + col, firstTap + tap, sourceCol) &&
                    static_cast<uint32_t>(sourceCol) < static_cast<uint32_t>(sourceCols_)) {
                    SetTap(tap, col, sourceCol, /*sum=*/tap);
                }
            }
        }
        FinishTables(/*factorTables=*/0);
    }

    __aicore__ inline void AddRows(int32_t firstTap, int32_t taps)
    {
        const int32_t step = tiling_.isTransposed ? 1 : tiling_.rows.stride;
        bool isBlank = true;
        spoilsPadding_ = false;
        for (int32_t rowTap = 0, top = 0; rowTap < tiling_.rows.kernel; ++rowTap) {
            if (!Locate(tiling_.rows, firstRow_, rowTap, top)) {
                continue;
            }
            const int32_t begin = top < 0 ? Min(rows_, CeilDiv(-top, step)) : 0;
            const bool isOutside = top >= sourceRows_ || !HasSourceCols();
            const int32_t count = isOutside ? 0 : Min(rows_, CeilDiv(sourceRows_ - top, step)) - begin;
            Bytes raw = inQueue_.AllocTensor<uint8_t>();
            for (int32_t plane = 0; plane < planes_ && count > 0; ++plane) {
                CopyIn(raw, plane * tiling_.tileRows + begin, source_,
                       (firstPlane_ + plane) * sourceRows_ + top + begin * step, count, step);
            }
            inQueue_.EnQue(raw);
            raw = inQueue_.DeQue<uint8_t>();
            if (isBlank && count < rows_) {
                Clear(taps);
            }
            AddWeighted(Widened(raw, lines_), rowTap * tiling_.cols.kernel + firstTap, taps, begin, count,
                        /*starts=*/isBlank && count == rows_);
            inQueue_.FreeTensor(raw);
            isBlank = false;
        }
        if (isBlank) {
            Clear(taps);
        }
    }

    __aicore__ inline void Clear(int32_t taps) const
    {
        VectorBarrier();
        AscendC::Duplicate(sums_, 0.0f, taps * tiling_.sourceLanes);
    }

    // `count` rows of each plane, from `begin` on, times some weights of a row of its filter.
    __aicore__ inline void AddWeighted(const Floats& terms, int32_t firstWeight, int32_t taps, int32_t begin,
                                       int32_t count, bool starts)
    {
        const int64_t filterSize = tiling_.rows.kernel * tiling_.cols.kernel;
        const int32_t lanes = count * tiling_.sourcePitch;
        uint32_t channel = firstChannel_;
        for (int32_t plane = 0; plane < planes_; ++plane, channel = NextChannel(channel)) {
            const uint32_t at = (plane * tiling_.tileRows + begin) * tiling_.sourcePitch;
            const int64_t first = channel * filterSize + firstWeight;
            for (int32_t tap = 0; tap < taps; ++tap) {
                const float weight = FloatInGm(weights_, tiling_.weights, first + tap);
                if (starts) {
                    AscendC::Muls(sums_[tap * tiling_.sourceLanes + at], terms[at], weight, lanes);
                } else if (count > 0) {
                    AscendC::Axpy(sums_[tap * tiling_.sourceLanes + at], terms[at], weight, lanes);
                }
                if (!IsFinite(weight) && !tiling_.isTransposed) {
                    spoilsPadding_ = true;
                    SpoilRows(tap, plane, 0, begin);
                    SpoilRows(tap, plane, begin + count, rows_);
                }
            }
        }
    }

    __aicore__ inline void SpoilRows(int32_t tap, int32_t plane, int32_t begin, int32_t end) const
    {
        if (begin < end) {
            const uint32_t at =
                tap * tiling_.sourceLanes + (plane * tiling_.tileRows + begin) * tiling_.sourcePitch;
            AscendC::Duplicate(sums_[at], kNan, (end - begin) * tiling_.sourcePitch);
        }
    }

    // Plane by plane, since the padding then gives what its weights make of zero.
    __aicore__ inline void GatherSpoilt(const Floats& picked, int32_t firstTap, int32_t tap) const
    {
        const WindowAxis& cols = tiling_.cols;
        uint32_t channel = firstChannel_;
        for (int32_t plane = 0; plane < planes_; ++plane, channel = NextChannel(channel)) {
            bool areFinite = true;
            for (int32_t rowTap = 0; rowTap < tiling_.rows.kernel && areFinite; ++rowTap) {
                const int64_t at =
                    (int64_t{channel} * tiling_.rows.kernel + rowTap) * cols.kernel + firstTap + tap;
                areFinite = IsFinite(FloatInGm(weights_, tiling_.weights, at));
            }
            SetNeutral(areFinite ? 0.0f : kNan);
            GatherTap(picked, tap, rows_, /*firstLine=*/plane * tiling_.tileRows);
        }
        SetNeutral(0.0f);
    }

    __aicore__ inline void AddColumns(int32_t firstTap, int32_t taps) const
    {
        for (int32_t tap = 0; tap < taps; ++tap) {
            const bool starts = firstTap + tap == 0;
            if (spoilsPadding_) {
                GatherSpoilt(starts ? results_ : terms_, firstTap, tap);
            } else {
                GatherTap(starts ? results_ : terms_, tap, lines_);
            }
            if (!starts) {
                AscendC::Add(results_, results_, terms_, lines_ * tiling_.resultPitch);
            }
        }
    }

    __aicore__ inline void AddBias() const
    {
        VectorBarrier();
        uint32_t channel = firstChannel_;
        for (int32_t plane = 0; plane < planes_; ++plane, channel = NextChannel(channel)) {
            const Floats own = results_[plane * tiling_.tileRows * tiling_.resultPitch];
            AscendC::Adds(own, own, FloatInGm(bias_, tiling_.bias, channel), rows_ * tiling_.resultPitch);
        }
    }

    __aicore__ inline uint32_t NextChannel(uint32_t channel) const
    {
        return channel + 1 == tiling_.channels ? 0 : channel + 1;
    }

    static __aicore__ inline bool IsFinite(float weight) { return MagnitudeBits(weight) < kInfinityBits; }

    static __aicore__ inline float FloatInGm(GM_ADDR tensor, Dtype stored, int64_t at)
    {
        if (stored == Dtype::kBfloat16) {  // the high half of a float
            return FloatBits{static_cast<uint32_t>(ValueInGm<uint16_t>(tensor, at)) << 16}.real;
        }
        return stored == Dtype::kFloat16 ? static_cast<float>(ValueInGm<half>(tensor, at))
                                         : ValueInGm<float>(tensor, at);
    }

    GM_ADDR source_;
    GM_ADDR weights_;
    GM_ADDR bias_;
    GM_ADDR result_;
    // The tile
    uint32_t lines_ = 0;
    uint32_t firstChannel_ = 0;
    bool spoilsPadding_ = false;  // a weight of these columns of the filters is not finite
};

__aicore__ inline void RunFilter(GM_ADDR source, GM_ADDR weights, GM_ADDR bias, GM_ADDR result,
                                 const WindowTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    FilterKernel op(source, weights, bias, result, tiling);
    op.Init(pipe);
    op.Process();
}

}  // namespace opgen
