// Where indices repeat, only the last may store: two cores that wrote one row would race.
//
// A core puts a run of its own indices into a hash table, and passes all later ones by that.
#pragma once

#include "_common/kernel/index_lanes.h"
#include "_common/tiling/indexed_store.h"

namespace opgen::rows {

// All its state is in UB, so results with the same indices share it.
template <bool kHasPipe = true>
class LastWrites {
public:
    __aicore__ static inline uint32_t BufferBytes(uint32_t chunk, uint32_t bucketBits)
    {
        return kBlockBytes + (kMostOwnIndices + (1 << bucketBits) + 4 * chunk) * kLaneBytes;
    }

    __aicore__ inline void Init(const Ints& buffer, GM_ADDR indices, const IndexedStore& store)
    {
        indices_ = indices;
        store_ = store;
        state_ = As<int64_t>(buffer);
        own_ = buffer[kBlockBytes / kLaneBytes];
        buckets_ = own_[kMostOwnIndices];
        later_ = buckets_[1 << store.bucketBits];
        scratch_ = later_[store.chunk];
        Save();
    }

    // Fetches the indices from this position on, of which the core may need so many.
    __aicore__ inline void Start(int64_t position, int64_t ahead)
    {
        first_ = position;
        end_ = Min(position + Min<int64_t>(ahead, kMostOwnIndices), store_.count);
        isDecided_ = false;
        Save();
        Wait<AscendC::HardEvent::S_V>();
        FetchIndices<kHasPipe>(scratch_, indices_, first_, OwnCount(), store_.range);
        AscendC::Duplicate(buckets_, kFree, 1 << store_.bucketBits);
        IndicesToRows<kHasPipe>(own_, scratch_, OwnCount(), store_.range);
        CheckRows(own_, scratch_, OwnCount(), store_.range);
        if (end_ < store_.count) {
            FetchIndices<kHasPipe>(scratch_, indices_, end_, LaterCount(end_), store_.range);
        }
    }

    // Another result may have moved on since.
    __aicore__ inline void Resume()
    {
        first_ = state_.GetValue(0);
        end_ = state_.GetValue(1);
        isDecided_ = state_.GetValue(2) != 0;
    }

    __aicore__ inline bool Has(int64_t position) const { return position >= first_ && position < end_; }

    // The table's row for the index at one of those positions, or -1.
    __aicore__ inline int32_t RowAt(int64_t position)
    {
        if (!isDecided_) {
            Decide(OwnCount());
            isDecided_ = true;
            Save();
        }
        return own_.GetValue(static_cast<uint32_t>(position - first_));
    }

private:
    // A bucket holds a row, or one of these. Its sign says that another row has had to move on to the next.
    static constexpr int32_t kFree = INT32_MAX;
    static constexpr int32_t kRepeated = INT32_MAX - 1;
    static constexpr int32_t kSpilled = INT32_MIN;
    static constexpr uint32_t kGoldenRatio = 0x9E3779B1;

    struct Bucket {
        uint32_t at;
        int32_t content;

        __aicore__ inline int32_t Row() const { return content & ~kSpilled; }
    };

    __aicore__ inline uint32_t OwnCount() const { return static_cast<uint32_t>(end_ - first_); }

    __aicore__ inline void Save() const
    {
        state_.SetValue(0, first_);
        state_.SetValue(1, end_);
        state_.SetValue(2, isDecided_);
    }

    __aicore__ inline void Decide(uint32_t count)
    {
        for (uint32_t at = count; at-- > 0;) {
            if (const int32_t row = own_.GetValue(at); row >= 0 && !Insert(row)) {
                own_.SetValue(at, -1);
            }
        }
        bool isAnyRepeated = false;
        for (int64_t from = end_; from < store_.count; from += store_.chunk) {
            isAnyRepeated |= MarkRepeated(from);
        }
        for (uint32_t at = 0; isAnyRepeated && at < count; ++at) {
            if (const int32_t row = own_.GetValue(at); row >= 0 && Find(row).Row() != row) {
                own_.SetValue(at, -1);
            }
        }
    }

    __aicore__ inline uint32_t LaterCount(int64_t from) const
    {
        return static_cast<uint32_t>(Min<int64_t>(store_.chunk, store_.count - from));
    }

    // The bucket that has the row, or else the first free one from its hash on.
    __aicore__ inline Bucket Find(int32_t row, bool spills = false) const
    {
        const uint32_t last = (1u << store_.bucketBits) - 1;
        for (uint32_t at = static_cast<uint32_t>(row) * kGoldenRatio >> (32 - store_.bucketBits);;
             at = (at + 1) & last) {
            const Bucket bucket{at, buckets_.GetValue(at)};
            if (bucket.content == kFree || bucket.Row() == row) {
                return bucket;
            }
            if (spills) {
                buckets_.SetValue(at, bucket.content | kSpilled);
            }
        }
    }

    // False if it is there already.
    __aicore__ inline bool Insert(int32_t row) const
    {
        const Bucket bucket = Find(row, /*spills=*/true);
        if (bucket.content == kFree) {
            buckets_.SetValue(bucket.at, row);
        }
        return bucket.content == kFree;
    }

    // Takes the chunk that was fetched, and fetches the next. The scalar unit sees only the likely repeats.
    __aicore__ inline bool MarkRepeated(int64_t from) const
    {
        const uint32_t count = LaterCount(from);
        const Ints hashes = scratch_;
        const Ints found = scratch_[store_.chunk];
        const Ints suspects = scratch_[2 * store_.chunk];
        Wait<AscendC::HardEvent::S_V>();
        IndicesToRows<kHasPipe>(later_, scratch_, count, store_.range);
        AscendC::Muls(hashes, later_, static_cast<int32_t>(kGoldenRatio), count);
        VectorBarrier();
        opgen::ShiftRightUnsigned(hashes, hashes, 32 - store_.bucketBits, count);
        VectorBarrier();
        opgen::ShiftLeft(hashes, hashes, 2, count);
        VectorBarrier();
        AscendC::Gather(found, buckets_, As<uint32_t>(hashes), 0, count);
        VectorBarrier();
        // Zero where the bucket has this row, or has spilled.
        AscendC::Not(As<uint16_t>(hashes), As<uint16_t>(found), 2 * count);
        VectorBarrier();
        AscendC::ShiftRight(hashes, hashes, 31, count);
        AscendC::Sub(found, found, later_, count);
        VectorBarrier();
        opgen::And(found, found, hashes, count);
        const uint32_t kept = KeepWhereZero(suspects, later_, found, As<uint8_t>(hashes), count);
        if (from + count < store_.count) {
            FetchIndices<kHasPipe>(scratch_, indices_, from + count, LaterCount(from + count), store_.range);
        }
        Wait<AscendC::HardEvent::V_S>();
        bool isAnyRepeated = false;
        for (uint32_t at = 0; at < kept; ++at) {
            const int32_t row = suspects.GetValue(at);
            if (const Bucket bucket = Find(row); bucket.content != kFree) {
                buckets_.SetValue(bucket.at, (bucket.content & kSpilled) | kRepeated);
                isAnyRepeated = true;
            }
        }
        return isAnyRepeated;
    }

    GM_ADDR indices_;
    IndexedStore store_;
    AscendC::LocalTensor<int64_t> state_;  // the next three
    int64_t first_ = 0;                    // the positions that `own_` has
    int64_t end_ = 0;
    bool isDecided_ = false;
    Ints own_;
    Ints buckets_;
    Ints later_;
    Ints scratch_;
};

}  // namespace opgen::rows
