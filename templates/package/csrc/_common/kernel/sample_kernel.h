// grid_sample of planes that fit UB. A tile of points has its corners worked out once for all of those.
#pragma once

#include "_common/kernel/convert.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/sample_corners.h"
#include "_common/kernel/shared_queues.h"

#include "_common/kernel/saturation.h"

namespace opgen {

class SampleKernel {
public:
    __aicore__ inline SampleKernel(GM_ADDR source, GM_ADDR grid, GM_ADDR result, const SampleTiling& tiling)
        : source_(source),
          grid_(grid),
          result_(result),
          tiling_(tiling),
          elementBytes_(BytesOf(tiling.source)),
          planePitch_(tiling.zeroAt * elementBytes_ + kBlockBytes),
          tables_(tiling)
    {
    }

    // SampleUbBytes, on the host, counts the same.
    __aicore__ inline void Init(SharedPipe& pipe)
    {
        const uint32_t lanes = tiling_.tilePoints;
        const uint32_t corners = tiling_.corners;
        pipe.InitBuffer(planeQueue_, 1, tiling_.groupChannels * planePitch_);
        pipe.InitBuffer(gridQueue_, 2, lanes * tiling_.dims * kLaneBytes);
        pipe.InitBuffer(outQueue_, 2, lanes * kLaneBytes);
        pipe.InitBuffer(lanesBuffer_, (4 * corners + kSampleWorkLanes + 1) * lanes * kLaneBytes);
        terms_ = lanesBuffer_.Get<float>();
        halves_ = As<half>(terms_[corners * lanes]);
        tables_.Init(terms_[2 * corners * lanes]);
    }

    // Each core takes a run of tiles, in which the planes change last.
    __aicore__ inline void Process()
    {
        const int64_t chunks = CeilDiv(tiling_.points, tiling_.tilePoints);
        const int64_t groups = CeilDiv(tiling_.channels, tiling_.groupChannels);
        const int64_t tiles = tiling_.batch * groups * chunks;
        const int64_t end = tiles * (AscendC::GetBlockIdx() + 1) / tiling_.cores;
        for (int64_t tile = tiles * AscendC::GetBlockIdx() / tiling_.cores; tile < end;) {
            const int64_t image = tile / chunks / groups;
            const int64_t firstChannel = tile / chunks % groups * tiling_.groupChannels;
            const int64_t firstPlane = image * tiling_.channels + firstChannel;
            const uint32_t count =
                static_cast<uint32_t>(Min<int64_t>(tiling_.groupChannels, tiling_.channels - firstChannel));
            Bytes planes = CopyPlanes(firstPlane, count);
            for (int64_t point = tile % chunks * tiling_.tilePoints; point < tiling_.points && tile < end;
                 point += tiling_.tilePoints, ++tile) {
                const uint32_t points =
                    static_cast<uint32_t>(Min<int64_t>(tiling_.tilePoints, tiling_.points - point));
                FindCorners(image * tiling_.points + point, points);
                for (uint32_t plane = 0; plane < count; ++plane) {
                    Interpolate(planes[plane * planePitch_], points);
                    CopyOut((firstPlane + plane) * tiling_.points + point, points);
                }
            }
            planeQueue_.FreeTensor(planes);
        }
    }

private:
    __aicore__ inline Bytes CopyPlanes(int64_t first, uint32_t count)
    {
        const uint32_t bytes = tiling_.plane * elementBytes_;
        Bytes planes = planeQueue_.AllocTensor<uint8_t>();
        CopyPieces<Direction::kIn>(planes, source_ + first * bytes, count, bytes, bytes, planePitch_);
        planeQueue_.EnQue(planes);
        planes = planeQueue_.DeQue<uint8_t>();
        VectorBarrier();
        for (uint32_t plane = 1; plane <= count; ++plane) {
            AscendC::Duplicate(As<int32_t>(planes[plane * planePitch_ - kBlockBytes]), 0,
                               kBlockBytes / kLaneBytes);
        }
        return planes;
    }

    __aicore__ inline void FindCorners(int64_t first, uint32_t points)
    {
        const uint32_t pointBytes = tiling_.dims * BytesOf(tiling_.grid);
        Bytes raw = gridQueue_.AllocTensor<uint8_t>();
        CopyGm<Direction::kIn>(raw, grid_ + first * pointBytes, {1, points * pointBytes});
        gridQueue_.EnQue(raw);
        raw = gridQueue_.DeQue<uint8_t>();
        VectorBarrier();
        ToFloats(tables_.coordinates, raw, tiling_.grid, /*halves=*/raw, points * tiling_.dims);
        gridQueue_.FreeTensor(raw);
        tables_.Build(elementBytes_);
    }

    // It leaves the sums in the first corner's terms.
    __aicore__ inline void Interpolate(const Bytes& plane, uint32_t points) const
    {
        const uint32_t all = tiling_.corners * tiling_.tilePoints;
        VectorBarrier();
        for (uint32_t at = 0; at < all; at += tiling_.tilePoints) {
            const AscendC::LocalTensor<uint32_t> offsets = As<uint32_t>(tables_.offsets[at]);
            if (elementBytes_ == kLaneBytes) {
                AscendC::Gather(terms_[at], As<float>(plane), offsets, 0, points);
            } else {
                AscendC::Gather(halves_[at], As<half>(plane), offsets, 0, points);
            }
        }
        if (elementBytes_ != kLaneBytes) {
            VectorBarrier();
            ToFloats(terms_, As<uint8_t>(halves_), tiling_.source, /*halves=*/plane, all);
        }
        if (tiling_.corners > 1) {
            VectorBarrier();
            AscendC::Mul(terms_, terms_, tables_.weights, all);
        }
        for (uint32_t left = all / 2; left >= tiling_.tilePoints; left /= 2) {
            VectorBarrier();
            AscendC::Add(terms_, terms_, terms_[left], left);
        }
    }

    __aicore__ inline void CopyOut(int64_t first, uint32_t points)
    {
        const uint32_t size = BytesOf(tiling_.result);
        Bytes raw = outQueue_.AllocTensor<uint8_t>();
        VectorBarrier();
        FromLanes<Form::kFloat>(raw, As<uint8_t>(terms_), tiling_.result, /*halves=*/raw, points);
        outQueue_.EnQue(raw);
        raw = outQueue_.DeQue<uint8_t>();
        CopyGm<Direction::kOut>(raw, result_ + first * size, {1, points * size});
        outQueue_.FreeTensor(raw);
    }

    GM_ADDR source_;
    GM_ADDR grid_;
    GM_ADDR result_;
    const SampleTiling& tiling_;
    const uint32_t elementBytes_;
    const uint32_t planePitch_;
    CornerTables tables_;
    SharedInputs planeQueue_;
    SharedInputs gridQueue_;
    SharedResults outQueue_;
    SharedBuffer lanesBuffer_;
    Floats terms_;
    AscendC::LocalTensor<half> halves_;
};

__aicore__ inline void RunSample(GM_ADDR source, GM_ADDR grid, GM_ADDR result, const SampleTiling& tiling)
{
    SharedPipe pipe;
    const KeepInfinities keepInfinities;
    SampleKernel op(source, grid, result, tiling);
    op.Init(pipe);
    op.Process();
}

}  // namespace opgen
