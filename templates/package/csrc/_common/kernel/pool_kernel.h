// Pooling and resampling the rows and the columns of planes, and the gradient of a mean or a resampling.
#pragma once

#include "_common/kernel/window_axes.h"
#include "_common/kernel/window_tiles.h"

namespace opgen {

// The lines of a tile go row by row, so that one copy and one instruction serve a row of all its planes.
class PoolKernel : WindowTiles {
public:
    __aicore__ inline PoolKernel(GM_ADDR source, GM_ADDR result, const WindowTiling& tiling)
        : WindowTiles(tiling, /*rowStep=*/1),
          source_(source),
          result_(result),
          rowAxis_(tiling.rows, tiling.isTransposed),
          colAxis_(tiling.cols, tiling.isTransposed),
          isWeighted_(tiling.combining == Combining::kWeightedSum),
          isMean_(tiling.combining == Combining::kSum),
          factorTables_(isWeighted_ ? tiling.groupTaps : isMean_ && tiling.groupTaps > 0)
    {
    }

    __aicore__ inline void Init(SharedPipe& pipe) { InitBuffers(pipe, /*sums=*/1, factorTables_); }

    __aicore__ inline void Process()
    {
        while (NextTile()) {
            lines_ = (rows_ - 1) * tiling_.tilePlanes + planes_;
            rowTaps_ = 0;
            for (int32_t row = 0; row < rows_; ++row) {
                windows_[row] = rowAxis_.WindowAt(firstRow_ + row);
                rowTaps_ = windows_[row].taps > rowTaps_ ? windows_[row].taps : rowTaps_;
            }
            int32_t firstTap = 0;
            do {
                ChooseColumns(firstTap);
                CombineRows();
                CombineColumns(firstTap);
                firstTap += tiling_.groupTaps;
            } while (firstTap < colTaps_);
            if (isMean_) {
                Scale();
            }
            Bytes raw = Narrowed(lines_);
            for (int32_t row = 0; row < rows_; ++row) {
                CopyOut(raw, row * tiling_.tilePlanes, result_, firstPlane_ * resultRows_ + firstRow_ + row,
                        planes_, resultRows_);
            }
            outQueue_.FreeTensor(raw);
        }
    }

private:
    __aicore__ inline void ChooseColumns(int32_t firstTap)
    {
        if (tiling_.groupTaps == 0) {
            firstSourceCol_ = firstCol_;
            endSourceCol_ = firstCol_ + cols_;
            return;
        }
        if (!BeginsTables(firstTap)) {
            return;
        }
        if (isWeighted_) {
            AscendC::Duplicate(factors_, 0.0f, factorTables_ * tiling_.resultLanes);
        }
        Wait<AscendC::HardEvent::V_S, kHasSharedTPipe>();
        colTaps_ = 1;
        for (int32_t col = 0; col < cols_; ++col) {
            const Window window = colAxis_.WindowAt(firstCol_ + col);
            colTaps_ = window.taps > colTaps_ ? window.taps : colTaps_;
            if (isMean_) {
                factors_.SetValue(col, window.share);
            }
            const int32_t taps = Min<int32_t>(tiling_.groupTaps, window.taps - firstTap);
            for (int32_t tap = 0; tap < taps; ++tap) {
                const int32_t sourceCol = colAxis_.Source(window, firstTap + tap);
                if (sourceCol != kNoTap) {
                    SetTap(tap, col, sourceCol);
                }
                if (isWeighted_) {
                    factors_.SetValue(tap * tiling_.resultLanes + col,
                                      colAxis_.Weight(window, firstCol_ + col, firstTap + tap));
                }
            }
        }
        FinishTables(factorTables_);
    }

    // Returns how many of the tile's rows have this tap.
    __aicore__ inline int32_t CopyTap(const Bytes& raw, int32_t tap) const
    {
        int32_t copied = 0;
        for (int32_t row = 0; row < rows_; ++row) {
            const int32_t sourceRow = rowAxis_.Source(windows_[row], tap);
            if (sourceRow != kNoTap) {
                CopyIn(raw, row * tiling_.tilePlanes, source_, firstPlane_ * sourceRows_ + sourceRow, planes_,
                       sourceRows_);
                ++copied;
            }
        }
        return copied;
    }

    __aicore__ inline void CombineRows()
    {
        const uint32_t lanes = lines_ * tiling_.sourcePitch;
        const int32_t taps = HasSourceCols() ? rowTaps_ : 0;
        if (taps == 0) {
            Clear(lanes);
        }
        for (int32_t tap = 0; tap < taps; ++tap) {
            Bytes raw = inQueue_.AllocTensor<uint8_t>();
            const bool isWhole = CopyTap(raw, tap) == rows_;
            inQueue_.EnQue(raw);
            raw = inQueue_.DeQue<uint8_t>();
            if (tap == 0 && !isWhole) {
                Clear(lanes);
            }
            if (isWeighted_ || !isWhole) {
                CombineEachRow(Widened(raw, lines_), tap, /*starts=*/tap == 0 && isWhole);
            } else if (tap == 0) {
                VectorBarrier();
                ToFloats(sums_, raw, tiling_.source, /*halves=*/raw, lanes);
            } else {
                Combine(sums_, Widened(raw, lines_), lanes);
            }
            inQueue_.FreeTensor(raw);
        }
    }

    __aicore__ inline void Clear(uint32_t lanes) const
    {
        VectorBarrier();
        AscendC::Duplicate(sums_, tiling_.neutral, lanes);
    }

    __aicore__ inline void CombineEachRow(const Floats& terms, int32_t tap, bool starts) const
    {
        const int32_t lanes = planes_ * tiling_.sourcePitch;
        for (int32_t row = 0, at = 0; row < rows_; ++row, at += tiling_.tilePlanes * tiling_.sourcePitch) {
            if (rowAxis_.Source(windows_[row], tap) == kNoTap) {
                continue;
            }
            if (!isWeighted_) {
                Combine(sums_[at], terms[at], lanes);
                continue;
            }
            const float weight = rowAxis_.Weight(windows_[row], firstRow_ + row, tap);
            if (starts) {
                AscendC::Muls(sums_[at], terms[at], weight, lanes);
            } else {
                AscendC::Axpy(sums_[at], terms[at], weight, lanes);
            }
        }
    }

    __aicore__ inline void Combine(const Floats& totals, const Floats& terms, uint32_t lanes) const
    {
        if (isMean_) {
            AscendC::Add(totals, totals, terms, lanes);
        } else {
            AscendC::Max(totals, totals, terms, lanes);
        }
    }

    __aicore__ inline void CombineColumns(int32_t firstTap) const
    {
        const uint32_t lanes = lines_ * tiling_.resultPitch;
        const int32_t taps = Min<int32_t>(tiling_.groupTaps, colTaps_ - firstTap);
        for (int32_t tap = 0; tap < taps; ++tap) {
            const bool starts = firstTap + tap == 0;
            GatherTap(starts ? results_ : terms_, tap, lines_);
            if (isWeighted_ && starts) {
                AscendC::Mul(results_, results_, factors_, lanes);
            } else if (isWeighted_) {
                AscendC::MulAddDst(results_, terms_, factors_[tap * tiling_.resultLanes], lanes);
            } else if (!starts) {
                Combine(results_, terms_, lanes);
            }
        }
    }

    __aicore__ inline void Scale() const
    {
        VectorBarrier();
        if (tiling_.groupTaps > 0) {
            AscendC::Mul(results_, results_, factors_, lines_ * tiling_.resultPitch);
            VectorBarrier();
        }
        for (int32_t row = 0, at = 0; row < rows_; ++row, at += tiling_.tilePlanes * tiling_.resultPitch) {
            AscendC::Muls(results_[at], results_[at], windows_[row].share, planes_ * tiling_.resultPitch);
        }
    }

    GM_ADDR source_;
    GM_ADDR result_;
    const Axis rowAxis_;
    const Axis colAxis_;
    const bool isWeighted_;
    const bool isMean_;
    const int32_t factorTables_;
    // The tile
    Window windows_[kMostPooledRows];
    uint32_t lines_ = 0;
    int32_t rowTaps_ = 0;
    int32_t colTaps_ = 0;
};

__aicore__ inline void RunPool(GM_ADDR source, GM_ADDR result, const WindowTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    PoolKernel op(source, result, tiling);
    op.Init(pipe);
    op.Process();
}

}  // namespace opgen
