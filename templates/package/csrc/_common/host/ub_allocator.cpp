#include "_common/tiling/ub_allocator.h"

#include "_common/tiling/lane.h"

namespace opgen {
namespace {

uint16_t Short(int64_t value) { return static_cast<uint16_t>(value); }

}  // namespace

int64_t NumberBits(Form form, float real, int64_t whole)
{
    return form == Form::kFloat ? lane::Bitcast<int32_t>(real) : whole;
}

UbAllocator::UbAllocator(const Lengths& lengths, const Temporaries& temporaries, bool outQueueIsHigh,
                         int64_t step)
    : lengths_(lengths), temporaries_(temporaries), outQueueIsHigh_(outQueueIsHigh), step_(step)
{
}

uint16_t UbAllocator::Take(Region region, int64_t bytes)
{
    const int64_t offset = used_[region];
    used_[region] += RoundUp(bytes, region <= kHighSide ? step_ : kBlockBytes);
    return Short(offset / kBlockBytes);
}

uint16_t UbAllocator::TakeQueued(Region queue, int64_t bytes, bool isHigh)
{
    if (bytes >= kBankRowBytes) {  // a small buffer is not worth the padding
        const int64_t side = isHigh != (queue == kOutQueue && outQueueIsHigh_) ? step_ / 2 : 0;
        used_[queue] = RoundUp(used_[queue] - side, step_) + side;
    }
    return Take(queue, bytes);
}

void UbAllocator::TakeLanes(Operand& operand, Form form, Region region, int64_t lanes)
{
    const int64_t bytes = RoundUp(lanes * kLaneBytes, kBlockBytes);
    operand.word = Short(bytes / kBlockBytes);
    operand.lanes = Take(region, WordsOf(form) * bytes);
}

void UbAllocator::TakeSpare(Operand& operand, Form form, Region region)
{
    operand.hasSpare = true;
    operand.spare = Take(region, WordsOf(form) * lengths_.tileLength * kLaneBytes);
}

void UbAllocator::NeedStaged(int64_t elements, Form form)
{
    staged_ = std::max(staged_, elements);
    stagedWords_ = std::max<int64_t>(stagedWords_, WordsOf(form));
}

void UbAllocator::Finish(UbSizes& ub)
{
    const int64_t stagedBytes = RoundUp(staged_ * kLaneBytes, kBlockBytes);
    ub.staging.halves = halves_ > 0 ? Take(kStaging, 2 * halves_) : 0;
    ub.staging.staged = Take(kStaging, stagedWords_ * stagedBytes);
    ub.staging.stagedWord = Short(stagedBytes / kBlockBytes);
    ub.staging.join = Take(kStaging, JoinBytes());
    ub.staging.joinLanes = Short(joinLanes_);
    // No buffer may be empty.
    for (int region = 0; region < kRegions; ++region) {
        used_[region] =
            RoundUp(std::max<int64_t>(used_[region], 1), region == kStaging ? kBlockBytes : step_);
    }
    const auto length = [this](Region region) { return Short(used_[region] / kLaneBytes); };
    ub.tileLength = Short(lengths_.tileLength);
    ub.reducedLength = Short(lengths_.reducedLength);
    ub.treeLength = Short(lengths_.treeLength);
    ub.squaresLength = Short(lengths_.squaresLength);
    ub.lowLength = length(kLow);
    ub.highLength = length(kHighSide);
    ub.stagingLength = length(kStaging);
    ub.inLength = length(kInQueue);
    ub.keptLength = length(kKeptQueue);
    ub.outLength = length(kOutQueue);
}

int64_t UbAllocator::Bytes(Region region) const
{
    const int64_t floats = region == kLow        ? temporaries_.low
                           : region == kHighSide ? temporaries_.high
                           : region == kStaging
                               ? temporaries_.scratch + step_ / kLaneBytes  // between the sides
                               : 0;
    return used_[region] + floats * kLaneBytes;
}

}  // namespace opgen
