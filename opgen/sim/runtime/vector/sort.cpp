// The sort instructions. Where the vendor's pages give no order, the records come out undefined.
#include "opgen_sim/calls/sort.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "walk.h"

namespace opgen_sim {
namespace {

constexpr int64_t kRecordBytes = 8;
constexpr int64_t kIndexAt = 4;
constexpr int64_t kGroup = 32;
constexpr int64_t kLongestQueue = 4095;
constexpr double kRecordsPerCycle = 2;

struct Record {
    float score;
    int queue;
    int64_t score_address;
    int64_t index_address;
};

struct Extent {
    const char* role;
    const UbRef& tensor;
    int64_t bytes;
};

void CheckApart(Core& core, const Extent& first, const Extent& second)
{
    if (first.bytes > 0 && second.bytes > 0 && first.tensor.address < second.tensor.address + second.bytes &&
        second.tensor.address < first.tensor.address + first.bytes) {
        Fail(rules::kOverlap, Format("the %s of %s overlaps its %s", first.role, core.call.name, second.role),
             core.buffers.Describe(first.tensor));
    }
}

// The records that one repeat puts in order.
class Batch {
public:
    Batch(Core& core, DType type) : core_(core), ub_(core.ub), score_bytes_(SizeOf(type)) {}

    // In a queue, a score must not be above the one before it.
    void Add(int64_t score_address, int64_t index_address, int queue, bool follows_in_queue)
    {
        const uint8_t* bytes = ub_.data(score_address);
        const float score = score_bytes_ == 4 ? LaneAt<float>(bytes, 0) : float(LaneAt<Half>(bytes, 0));
        if (!undefined_ && AnyBitSet(ub_.poison(score_address), score_bytes_)) {
            undefined_ = ub_.OriginIdAt(score_address);
        } else if (!undefined_ && std::isnan(score)) {
            undefined_ = Origin(PoisonOrigin::kNanScore);
        } else if (!undefined_ && follows_in_queue && score > records_.back().score) {
            undefined_ = Origin(PoisonOrigin::kUnsortedQueue);
        }
        has_zero_[std::signbit(score)] |= score == 0;
        records_.push_back({score, queue, score_address, index_address});
    }

    // Of equal scores, the one that was added first comes first.
    void Sort()
    {
        if (!undefined_) {
            std::stable_sort(records_.begin(), records_.end(),
                             [](const Record& a, const Record& b) { return a.score > b.score; });
        }
    }

    // Drops what follows the first record that ends a queue, and gives how many each queue has given.
    std::optional<std::array<int64_t, 4>> StopWhenExhausted(const int64_t* lengths, int queues)
    {
        std::array<int64_t, 4> taken{};
        if (undefined_) {
            return std::nullopt;
        }
        size_t count = 0;
        for (bool stops = std::count(lengths, lengths + queues, 0) > 0; !stops; ++count) {
            const int queue = records_[count].queue;
            stops = ++taken[queue] == lengths[queue];
        }
        records_.resize(count);
        const bool is_sure = count == 0 || !IsOpenTie(records_.back());
        return is_sure ? std::optional(taken) : std::nullopt;
    }

    int64_t bytes() const { return int64_t(records_.size()) * kRecordBytes; }

    void Write(const UbRef& dst, int64_t offset)
    {
        Staging& staging = StagingFor(kForResult);
        std::optional<UnifiedBuffer::OriginId> origin = undefined_;
        std::memset(staging.data, 0, bytes());
        std::memset(staging.poison, 0xFF, bytes());
        int64_t at = 0;
        const auto take = [&](int64_t to, int64_t address, int64_t size) {
            std::memcpy(staging.data + to, ub_.data(address), size);
            std::memcpy(staging.poison + to, ub_.poison(address), size);
        };
        for (const Record& record : records_) {
            if (!undefined_ && IsOpenTie(record)) {
                origin = Origin(PoisonOrigin::kZerosOfBothSigns);
            } else if (!undefined_) {
                take(at, record.score_address, score_bytes_);
                take(at + kIndexAt, record.index_address, 4);
                if (!origin && AnyBitSet(ub_.poison(record.index_address), 4)) {
                    origin = ub_.OriginIdAt(record.index_address);
                }
            }
            at += kRecordBytes;
        }
        if (!origin && score_bytes_ < kIndexAt) {
            origin = Origin(PoisonOrigin::kReservedBytes);
        }
        WriteBytes(core_, dst, offset, bytes(),
                   {staging.data, origin ? staging.poison : nullptr, origin.value_or(0)});
    }

private:
    UnifiedBuffer::OriginId Origin(PoisonOrigin::Kind kind) { return ub_.Intern({kind, core_.call.site}); }
    bool IsOpenTie(const Record& record) const { return record.score == 0 && has_zero_[0] && has_zero_[1]; }

    Core& core_;
    UnifiedBuffer& ub_;
    const int64_t score_bytes_;
    std::vector<Record> records_;
    std::optional<UnifiedBuffer::OriginId> undefined_;
    bool has_zero_[2] = {};  // by sign
};

timing::Sweep SweepOf(const Extent& extent, bool writes)
{
    return timing::Aside(extent.tensor.address, extent.bytes, writes);
}

// These instructions are too slow for a bank conflict to matter.
void Charge(Core& core, int64_t records, std::initializer_list<timing::Sweep> sweeps)
{
    core.cost.vector_cycles += int64_t(std::ceil(records / kRecordsPerCycle));
    if (core.recorder) {
        timing::VectorWork work{records > 0, records / kRecordsPerCycle};
        for (const timing::Sweep& sweep : sweeps) {
            work.With(sweep);
        }
        core.recorder->Vector(work);
    }
}

void CheckRepeats(const char* name, int64_t repeats)
{
    CheckRange(name, repeats, Is2201() ? 0 : 1, kMaxRepeats);  // 3510 does not promise to skip a 0
}

bool CanRepeat(const Merge& merge)
{
    bool can = merge.valid_bits == 15 && !merge.stops_when_exhausted;
    for (int queue = 1; can && queue < 4; ++queue) {
        can =
            merge.lengths[queue] == merge.lengths[0] &&
            merge.queues[queue].address == merge.queues[queue - 1].address + merge.lengths[0] * kRecordBytes;
    }
    return can;
}

}  // namespace

void SortScores(DType type, const UbRef& dst, const UbRef& scores, const UbRef& indices, int64_t repeats,
                const UbRef* temporary, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckRepeats("repeatTime", repeats);
    const int64_t count = repeats * kGroup, size = SizeOf(type);
    const Extent out{"dst", dst, count * kRecordBytes};
    const Extent sources[] = {{"scores", scores, count * size}, {"indices", indices, count * 4}};
    core.buffers.Check(dst, out.role, out.bytes);
    for (const Extent& source : sources) {
        core.buffers.Check(source.tensor, source.role, source.bytes);
        CheckApart(core, out, source);
        core.ub.NoteRead(core, source.tensor, source.tensor.address, source.bytes);
    }
    const int64_t together = temporary != nullptr ? count : kGroup;
    const bool skips = sampling::Skips(core, {scores.address});
    sampling::Forget(core, dst.address, skips ? out.bytes : 0);
    for (int64_t first = 0; first < count && !skips; first += together) {
        Batch batch(core, type);
        for (int64_t at = first; at < first + together; ++at) {
            batch.Add(scores.address + at * size, indices.address + at * 4, 0, false);
        }
        batch.Sort();
        batch.Write(dst, first * kRecordBytes);
    }
    Charge(core, count, {SweepOf(out, true), SweepOf(sources[0], false), SweepOf(sources[1], false)});
    if (temporary == nullptr) {
        return;
    }
    const Extent spare{"temporary", *temporary, out.bytes};
    core.buffers.Check(spare.tensor, spare.role, spare.bytes);
    CheckApart(core, spare, out);
    core.ub.NoteWrite(core, spare.tensor, spare.tensor.address, spare.bytes);
    core.ub.Poison(spare.tensor.address, spare.bytes, {PoisonOrigin::kTemporary, call.site});
    for (int64_t queues = repeats; queues > 1; queues = DivideUp(queues, 4)) {
        Charge(core, count, {SweepOf(out, true), SweepOf(spare, true)});
    }
}

void MergeQueues(DType type, const UbRef& dst, const Merge& merge, Call call)
{
    static constexpr const char* kRoles[] = {"src1", "src2", "src3", "src4"};
    Core& core = Issue(Pipe::kVector, call);
    CheckRepeats("repeatTimes", merge.repeats);
    if (merge.valid_bits != 3 && merge.valid_bits != 7 && merge.valid_bits != 15) {
        Fail(rules::kParameterRange,
             Format("the validBit of %s is %ld, and not 3, 7 or 15", call.name, merge.valid_bits));
    }
    if (merge.repeats > 1 && !CanRepeat(merge)) {
        Fail(rules::kMergeRepeats,
             Format("%s has %ld repeats, which need four adjacent queues of one length, "
                    "and no ifExhaustedSuspension",
                    call.name, merge.repeats));
    }
    const int queues = __builtin_popcountll(merge.valid_bits);
    const int64_t records = std::accumulate(merge.lengths, merge.lengths + queues, int64_t{0});
    const int64_t step = records * kRecordBytes;
    const auto source = [&](int queue) {
        const int64_t bytes = (merge.repeats - 1) * step + merge.lengths[queue] * kRecordBytes;
        return Extent{kRoles[queue], merge.queues[queue], merge.repeats > 0 ? bytes : 0};
    };
    int64_t low = INT64_MAX, high = 0, written = 0;
    for (int queue = 0; queue < queues; ++queue) {
        CheckRange("elementLengths", merge.lengths[queue], 0, kLongestQueue);
        const Extent read = source(queue);
        core.buffers.Check(read.tensor, read.role, read.bytes, kRecordBytes);
        core.ub.NoteRead(core, read.tensor, read.tensor.address, read.bytes);
        low = std::min(low, read.tensor.address);
        high = std::max(high, read.tensor.address + read.bytes);
    }
    core.registers.merged.reset();
    // Where a merge stops, only the scores can tell.
    const bool skips = !merge.stops_when_exhausted && sampling::Skips(core, {merge.queues[0].address});
    if (skips) {
        written = merge.repeats * step;
        sampling::Forget(core, dst.address, written);
    }
    for (int64_t repeat = 0; repeat < merge.repeats && !skips; ++repeat) {
        Batch batch(core, type);
        for (int queue = 0; queue < queues; ++queue) {
            for (int64_t at = 0; at < merge.lengths[queue]; ++at) {
                const int64_t address = merge.queues[queue].address + repeat * step + at * kRecordBytes;
                batch.Add(address, address + kIndexAt, queue, at > 0);
            }
        }
        batch.Sort();
        if (merge.stops_when_exhausted) {
            core.registers.merged = batch.StopWhenExhausted(merge.lengths, queues);
        }
        core.buffers.Check(dst, "dst", written + batch.bytes());
        for (int queue = 0; queue < queues; ++queue) {
            CheckApart(core, {"dst", dst, written + batch.bytes()}, source(queue));
        }
        batch.Write(dst, written);
        written += batch.bytes();
    }
    Charge(core, written / kRecordBytes,
           {timing::Aside(dst.address, written, true), timing::Aside(low, high - low, false)});
}

int64_t MergedCount(int queue, Call call)
{
    Core& core = Enter(call);
    if (!core.registers.merged) {
        Fail(rules::kMergedCounts,
             Format("%s reads counts that the last MrgSort has left undefined", call.name));
    }
    if (core.recorder) {
        core.recorder->AwaitVector();
    }
    return (*core.registers.merged)[queue];
}

void ExtractRecords(DType type, const UbRef& scores, const UbRef& indices, const UbRef& records,
                    int64_t repeats, Call call)
{
    constexpr int kFirstOfTwo = 1, kSecondOfTwo = 2, kFirstOfFour = 3;
    Enter(call);
    CheckRange("repeatTime", repeats, 0, kMaxRepeats);
    const auto take = [&](const UbRef& dst, int size, uint64_t pattern) {
        CompressLanes(size, dst, {records}, {{}, 1, 8, true, pattern}, -1, repeats, call);
    };
    take(scores, SizeOf(type), SizeOf(type) == 4 ? kFirstOfTwo : kFirstOfFour);
    take(indices, 4, kSecondOfTwo);
}

void CheckConcat(DType type, const UbRef& src, int64_t repeats, Call call)
{
    Core& core = Enter(call);
    CheckRange("repeatTime", repeats, 0, kMaxRepeats);
    core.buffers.Check(src, "src", repeats * 16 * SizeOf(type));
}

}  // namespace opgen_sim
