// What the kernels that take windows share. Each first combines whole rows of the source, tap by tap as they
// stream in, at the vector unit's full rate. Then Gather picks the columns' taps from those few sums, by
// tables that a core keeps for as long as it stays on the same columns.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/events.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/shared_queues.h"
#include "_common/tiling/window_layout.h"

#include "_common/kernel/saturation.h"

namespace opgen {

class WindowTiles {
protected:
    // The rows of a tile lie `rowStep` apart.
    __aicore__ inline WindowTiles(const WindowTiling& tiling, int32_t rowStep)
        : tiling_(tiling),
          sourceRows_(tiling.isTransposed ? tiling.rows.outputs : tiling.rows.inputs),
          sourceCols_(tiling.isTransposed ? tiling.cols.outputs : tiling.cols.inputs),
          resultRows_(tiling.isTransposed ? tiling.rows.inputs : tiling.rows.outputs),
          resultCols_(tiling.isTransposed ? tiling.cols.inputs : tiling.cols.outputs),
          sourceBytes_(tiling.source == Dtype::kFloat32 ? 4 : 2),
          resultBytes_(tiling.result == Dtype::kFloat32 ? 4 : 2),
          rowStep_(rowStep)
    {
    }

    // WindowTiler::UbBytes counts the same. What is accumulated lies in other banks than its terms.
    __aicore__ inline void InitBuffers(SharedPipe& pipe, uint32_t sums, uint32_t factorTables)
    {
        const uint32_t sourceLanes = tiling_.sourceLanes;
        const uint32_t resultLanes = tiling_.resultLanes;
        const uint32_t offsetsAt = sourceLanes > resultLanes ? sourceLanes : resultLanes;
        const uint32_t factorsAt = offsetsAt + tiling_.groupTaps * resultLanes;
        const uint32_t resultsAt = factorsAt + factorTables * resultLanes + kCompareLanes;
        const uint32_t sumsAt = resultsAt + (tiling_.groupTaps > 0 ? resultLanes : 0);
        neutralAt_ = sums * sourceLanes;
        pipe.InitBuffer(inQueue_, tiling_.buffers, sourceLanes * sourceBytes_);
        pipe.InitBuffer(outQueue_, 2, resultLanes * resultBytes_);
        pipe.InitBuffer(lanesBuffer_, (sumsAt + neutralAt_ + kCompareLanes) * kLaneBytes);
        terms_ = lanesBuffer_.Get<float>();
        offsets_ = As<int32_t>(terms_[offsetsAt]);
        factors_ = terms_[factorsAt];
        results_ = terms_[resultsAt];
        sums_ = terms_[sumsAt];
        SetNeutral(tiling_.neutral);
        ShareTiles();
    }

    // False after the core's last one. A tile may have no rows.
    __aicore__ inline bool NextTile()
    {
        if (tilesLeft_-- == 0) {
            return false;
        }
        firstCol_ = nextCol_;
        firstPlane_ = nextPlane_;
        firstRow_ = nextPhase_ + nextBand_ * tiling_.tileRows * rowStep_;
        cols_ = Min<int32_t>(tiling_.tileCols, resultCols_ - firstCol_);
        planes_ = static_cast<int32_t>(Min<int64_t>(tiling_.tilePlanes, tiling_.planes - firstPlane_));
        rows_ = Min<int32_t>(tiling_.tileRows, CeilDiv(resultRows_ - firstRow_, rowStep_));
        if (++nextPhase_ < rowStep_) {
            return true;
        }
        nextPhase_ = 0;
        if (++nextBand_ == bands_) {
            nextBand_ = 0;
            nextPlane_ += tiling_.tilePlanes;
        }
        if (nextPlane_ >= tiling_.planes) {
            nextPlane_ = 0;
            nextCol_ += tiling_.tileCols;
        }
        return true;
    }

    // The scalar unit fills the first line of each tap's table, between these two.
    __aicore__ inline bool BeginsTables(int32_t firstTap)
    {
        if (firstCol_ == tablesCol_ && firstTap == tablesTap_) {
            return false;
        }
        tablesCol_ = firstCol_;
        tablesTap_ = firstTap;
        firstSourceCol_ = kLongestAxis;
        endSourceCol_ = 0;
        VectorBarrier();
        AscendC::Duplicate(offsets_, 2 * kLongestAxis, tiling_.groupTaps * tiling_.resultLanes);
        return true;
    }

    // `sum` is which of the sums it picks from.
    __aicore__ inline void SetTap(int32_t tap, int32_t col, int32_t sourceCol, int32_t sum = 0)
    {
        offsets_.SetValue(tap * tiling_.resultLanes + col, sourceCol + sum * tiling_.sourceLanes);
        firstSourceCol_ = Min(firstSourceCol_, sourceCol);
        endSourceCol_ = sourceCol < endSourceCol_ ? endSourceCol_ : sourceCol + 1;
    }

    // The other lines follow by doubling. A tap that was not set picks the neutral element.
    __aicore__ inline void FinishTables(int32_t factorTables) const
    {
        Wait<AscendC::HardEvent::S_V, kHasSharedTPipe>();
        VectorBarrier();
        const int32_t lines = tiling_.tilePlanes * tiling_.tileRows;
        const uint32_t lanes = tiling_.resultLanes;
        for (int32_t done = 1; done < lines; done *= 2) {
            const uint32_t to = done * tiling_.resultPitch;
            const uint32_t count = Min(done, lines - done) * tiling_.resultPitch;
            for (int32_t table = 0; table < tiling_.groupTaps + factorTables; ++table) {
                const int32_t shift = table < tiling_.groupTaps ? done * tiling_.sourcePitch : 0;
                AscendC::Adds(offsets_[table * lanes + to], offsets_[table * lanes], shift, count);
            }
            VectorBarrier();
        }
        const uint32_t all = tiling_.groupTaps * lanes;
        AscendC::Adds(offsets_, offsets_, -firstSourceCol_, all);
        VectorBarrier();
        AscendC::Mins(offsets_, offsets_, static_cast<int32_t>(neutralAt_), all);
        VectorBarrier();
        AscendC::Muls(offsets_, offsets_, static_cast<int32_t>(kLaneBytes), all);
    }

    __aicore__ inline bool HasSourceCols() const { return firstSourceCol_ < endSourceCol_; }

    // Into so many lines from `line` on. Their rows lie `step` rows apart in the source.
    __aicore__ inline void CopyIn(const Bytes& raw, uint32_t line, GM_ADDR source, int64_t row,
                                  uint32_t count, uint32_t step) const
    {
        const uint32_t pitch = tiling_.sourcePitch * sourceBytes_;
        CopyPieces<Direction::kIn>(raw[line * pitch],
                                   source + (row * sourceCols_ + firstSourceCol_) * sourceBytes_, count,
                                   (endSourceCol_ - firstSourceCol_) * sourceBytes_,
                                   step * sourceCols_ * sourceBytes_, pitch, tiling_.bypassesL2);
    }

    __aicore__ inline Floats Widened(const Bytes& raw, uint32_t lines) const
    {
        VectorBarrier();
        if (tiling_.source == Dtype::kFloat32) {
            return As<float>(raw);
        }
        ToFloats(terms_, raw, tiling_.source, /*halves=*/raw, lines * tiling_.sourcePitch);
        VectorBarrier();
        return terms_;
    }

    // What a tap outside the source picks.
    __aicore__ inline void SetNeutral(float value) const
    {
        VectorBarrier();
        AscendC::Duplicate(sums_[neutralAt_], value, kBlockBytes / kLaneBytes);
    }

    __aicore__ inline void GatherTap(const Floats& picked, int32_t tap, uint32_t lines,
                                     uint32_t firstLine = 0) const
    {
        const uint32_t first = firstLine * tiling_.resultPitch;
        VectorBarrier();
        AscendC::Gather(picked[first], sums_, As<uint32_t>(offsets_[tap * tiling_.resultLanes + first]), 0,
                        lines * tiling_.resultPitch);
        VectorBarrier();
    }

    // It is to be freed after the copies out.
    __aicore__ inline Bytes Narrowed(uint32_t lines)
    {
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        VectorBarrier();
        FromLanes<Form::kFloat>(raw, As<uint8_t>(results_), tiling_.result, /*halves=*/raw,
                                lines * tiling_.resultPitch);
        outQueue_.EnQue(raw);
        return outQueue_.DeQue<uint8_t>();
    }

    __aicore__ inline void CopyOut(const Bytes& raw, uint32_t line, GM_ADDR result, int64_t row,
                                   uint32_t count, uint32_t step) const
    {
        const uint32_t pitch = tiling_.resultPitch * resultBytes_;
        CopyPieces<Direction::kOut>(raw[line * pitch],
                                    result + (row * resultCols_ + firstCol_) * resultBytes_, count,
                                    cols_ * resultBytes_, step * resultCols_ * resultBytes_, pitch);
    }

    const WindowTiling& tiling_;
    const int32_t sourceRows_;
    const int32_t sourceCols_;
    const int32_t resultRows_;
    const int32_t resultCols_;
    const uint32_t sourceBytes_;
    const uint32_t resultBytes_;
    const int32_t rowStep_;
    SharedInputs inQueue_;
    SharedResults outQueue_;
    Floats terms_;
    Floats factors_;  // their tables follow those of the offsets
    Floats results_;
    Floats sums_;  // of rows
    // The tile
    int64_t firstPlane_ = 0;
    int32_t firstRow_ = 0;
    int32_t firstCol_ = 0;
    int32_t planes_ = 0;
    int32_t rows_ = 0;
    int32_t cols_ = 0;
    int32_t firstSourceCol_ = 0;
    int32_t endSourceCol_ = 0;

private:
    // Each core takes a run of them. The columns change last, so that it seldom needs other tables.
    __aicore__ inline void ShareTiles()
    {
        bands_ = CeilDiv(CeilDiv(resultRows_, rowStep_), tiling_.tileRows);
        const int64_t inPlanes = int64_t{bands_} * rowStep_;
        const int64_t inCols = inPlanes * CeilDiv(tiling_.planes, tiling_.tilePlanes);
        const int64_t tiles = inCols * CeilDiv(resultCols_, tiling_.tileCols);
        const int64_t first = tiles * AscendC::GetBlockIdx() / tiling_.cores;
        tilesLeft_ = tiles * (AscendC::GetBlockIdx() + 1) / tiling_.cores - first;
        nextCol_ = static_cast<int32_t>(first / inCols) * tiling_.tileCols;
        nextPlane_ = first % inCols / inPlanes * tiling_.tilePlanes;
        nextBand_ = static_cast<int32_t>(first % inPlanes / rowStep_);
        nextPhase_ = static_cast<int32_t>(first % rowStep_);
    }

    SharedBuffer lanesBuffer_;
    Ints offsets_;
    uint32_t neutralAt_ = 0;  // among the sums
    int32_t tablesCol_ = -1;
    int32_t tablesTap_ = 0;
    int32_t bands_ = 0;
    int64_t tilesLeft_ = 0;
    int64_t nextPlane_ = 0;
    int32_t nextCol_ = 0;
    int32_t nextBand_ = 0;
    int32_t nextPhase_ = 0;
};

}  // namespace opgen
