// A tile of small matrices as planes: its buffers, and the copies that transpose it.
#pragma once

#include "_common/kernel/bits.h"
#include "_common/kernel/gm_copy.h"
#include "_common/kernel/transposes.h"
#include "_common/tiling/plane_layout.h"

namespace opgen::planes {

class Tiles {
public:
    // The last of the buffers holds nothing while a tile is loaded or stored.
    __aicore__ inline void Init(AscendC::TPipe& pipe, const Tiling& tiling, uint32_t buffers)
    {
        tiling_ = tiling;
        pitch_ = tiling.planes == 1 ? 1 : AlignUp(tiling.planes, kPatch);
        room_ = pitch_ * tiling.lanes;
        spare_ = buffers - 1;
        pipe.InitBuffer(inQueue_, 1, room_ * kLaneBytes);
        pipe.InitBuffer(outQueue_, 1, room_ * kLaneBytes);
        pipe.InitBuffer(buffers_, (buffers * room_ + kCompareLanes) * kLaneBytes);
        first_ = (static_cast<int64_t>(AscendC::GetBlockIdx()) - AscendC::GetBlockNum()) * tiling.lanes;
    }

    // Goes on to this core's next tile, if it has one.
    __aicore__ inline bool Next()
    {
        first_ += static_cast<int64_t>(AscendC::GetBlockNum()) * tiling_.lanes;
        matrices_ = static_cast<uint32_t>(Min<int64_t>(tiling_.lanes, tiling_.matrices - first_));
        return first_ < tiling_.matrices;
    }

    __aicore__ inline Floats Buffer(uint32_t number) { return buffers_.Get<float>()[number * room_]; }
    __aicore__ inline uint32_t Lanes() const { return tiling_.lanes; }
    __aicore__ inline uint32_t Count() const { return tiling_.planes * tiling_.lanes; }
    __aicore__ inline int64_t Turns() const { return tiling_.turns; }

    template <typename T>
    __aicore__ inline void Load(uint32_t buffer, GM_ADDR address)
    {
        Bytes staged = inQueue_.AllocTensor<uint8_t>();
        CopyMatrices<Direction::kIn, T>(staged, address);
        inQueue_.EnQue(staged);
        staged = inQueue_.DeQue<uint8_t>();
        const Floats floats = Buffer(pitch_ == 1 ? buffer : spare_);
        // The lanes of the matrices that a last tile lacks are computed on too.
        if (matrices_ < tiling_.lanes) {
            AscendC::Duplicate(floats, 1.0f, room_);
            VectorBarrier();
        }
        if constexpr (sizeof(T) == kLaneBytes) {
            Copy(floats, As<float>(staged), matrices_ * pitch_);
        } else {
            AscendC::Cast(floats, As<T>(staged), AscendC::RoundMode::CAST_NONE, matrices_ * pitch_);
        }
        VectorBarrier();
        inQueue_.FreeTensor(staged);
        if (pitch_ > 1) {
            TransposeMatrix<float>(AsPlanes(Buffer(buffer)), AsMatrices(floats), tiling_.lanes,
                                   tiling_.planes);
            VectorBarrier();
        }
    }

    template <typename T>
    __aicore__ inline void Store(GM_ADDR address, uint32_t buffer)
    {
        const Floats floats = Buffer(pitch_ == 1 ? buffer : spare_);
        if (pitch_ > 1) {
            TransposeMatrix<float>(AsMatrices(floats), AsPlanes(Buffer(buffer)), tiling_.planes,
                                   tiling_.lanes);
            VectorBarrier();
        }
        Bytes staged = outQueue_.AllocTensor<uint8_t>();
        if constexpr (sizeof(T) == kLaneBytes) {
            Copy(As<float>(staged), floats, matrices_ * pitch_);
        } else {
            AscendC::Cast(As<T>(staged), floats, AscendC::RoundMode::CAST_RINT, matrices_ * pitch_);
        }
        VectorBarrier();
        outQueue_.EnQue(staged);
        staged = outQueue_.DeQue<uint8_t>();
        CopyMatrices<Direction::kOut, T>(staged, address);
        outQueue_.FreeTensor(staged);
    }

private:
    __aicore__ inline UbMatrix AsPlanes(const Floats& floats) const
    {
        return {As<uint8_t>(floats), tiling_.lanes * kLaneBytes};
    }

    __aicore__ inline UbMatrix AsMatrices(const Floats& floats) const
    {
        return {As<uint8_t>(floats), pitch_ * kLaneBytes};
    }

    template <Direction kDirection, typename T>
    __aicore__ inline void CopyMatrices(const Bytes& staged, GM_ADDR address) const
    {
        const uint32_t bytes = tiling_.planes * sizeof(T);
        CopyPieces<kDirection>(staged, address + first_ * bytes, matrices_, bytes, bytes, pitch_ * sizeof(T));
    }

    AscendC::TQue<AscendC::TPosition::VECIN, 1> inQueue_;
    AscendC::TQue<AscendC::TPosition::VECOUT, 1> outQueue_;
    AscendC::TBuf<AscendC::TPosition::VECCALC> buffers_;
    Tiling tiling_;
    int64_t first_;
    uint32_t matrices_;
    uint32_t pitch_;  // from one matrix to the next, before they are transposed
    uint32_t room_;   // of a buffer
    uint32_t spare_;
};

}  // namespace opgen::planes
