// How a vector instruction walks over its operands, with all the checks that this takes.
//
// An instruction is a series of steps. A step packs the active lanes of each source, computes on the packed
// arrays, and spreads the result over dst. With a count there is one step; with strides, one for each repeat.
#pragma once

#include "../core/core.h"
#include "../sampling/sampling.h"
#include "lane_math.h"

namespace opgen_sim {

// Packed lanes. `poison` is null when all of them are defined.
struct Packed {
    const uint8_t* data = nullptr;
    const uint8_t* poison = nullptr;
    UnifiedBuffer::OriginId origin = 0;
};

// Room for one packed operand. Only one instruction runs at a time, so these are shared.
struct Staging {
    alignas(64) uint8_t data[kMaxUbBytes];
    alignas(64) uint8_t poison[kMaxUbBytes];
};
enum StagingSlot { kForResult, kForFirst, kForSecond, kForThird, kForPartial, kStagingSlots };
Staging& StagingFor(StagingSlot slot);

// An operand with its element size and its name in reports.
struct Role {
    const Operand& operand;
    int size;
    const char* name;
};

// How dst may share bytes with a source.
enum class Sharing {
    kSameLanes,     // each lane in place
    kAccumulating,  // also, a repeat may read what an earlier one wrote
};

class Walk {
public:
    // `lane_bytes` is the size of the widest element, of which a repeat holds 256 B.
    Walk(Core& core, const Lanes& lanes, int lane_bytes, int64_t max_repeats = kMaxRepeats);

    // Keeps the repeats apart even where they could make one step. Call before Next.
    void StepByRepeat() { by_repeat_ = true; }

    // Fail unless every lane lies inside the tensor. Call for each operand before Next.
    void CheckSource(const Role& source) { CheckOperand(source, false); }
    void CheckDestination(const Role& dst);

    // Lets a sampled launch skip the steps. Call after the checks, with where any other sources start in UB.
    bool MaySkip(std::initializer_list<int64_t> other_sources = {});

    bool Next();

    int64_t lanes_per_repeat() const { return per_repeat_; }
    int64_t repeats() const { return repeats_; }

    // Of the current step: its first repeat, its number of active lanes, and their runs.
    struct Run {
        int64_t first;  // counted from the start of that repeat
        int64_t count;
    };
    int64_t repeat() const { return repeat_; }
    int64_t count() const { return count_; }
    const Run* begin() const { return runs_; }
    const Run* end() const { return runs_ + run_count_; }
    int64_t lanes_spanned() const { return end()[-1].first + end()[-1].count; }  // to the last run's end

    Packed Read(const Role& source, StagingSlot slot);
    void Write(const Role& dst, const Packed& result);
    void CheckSharing(const Role& dst, const Role& source, Sharing allowed);
    void CheckNotWritten(const Role& source);  // by this instruction, so far

    // For the timing model, which learns of the checked operands by itself.
    void AlsoReadsDestination();
    void AlsoTouches(const timing::Sweep& sweep) { work_.With(sweep); }

    // Adds the instruction's cycles to the core's, at so many lanes a cycle. The timing model takes the same
    // rate, unless it is given the cycles of a repeat.
    void Charge(double lanes_per_cycle) { Charge(lanes_per_cycle, per_repeat_ / lanes_per_cycle); }
    void Charge(double lanes_per_cycle, double cycles_per_repeat, bool reduces = false);

private:
    struct Span {
        int64_t address;
        int64_t bytes;
    };
    static constexpr int kMaxSpans = 128;

    void CheckOperand(const Role& role, bool writes);
    timing::Sweep SweepOf(const Role& role, int64_t extent, bool writes) const;
    void SetRuns(const uint64_t bits[2]);
    int SpansOf(const Role& role, Span* spans) const;
    int64_t Extent(const Role& role, int64_t repeat, int64_t lanes) const;

    Core& core_;
    int64_t per_repeat_;
    int64_t repeats_ = 0;
    int64_t total_ = -1;  // with a count, or with all lanes of every repeat: how many lanes in all
    bool by_repeat_ = false;
    bool skips_ = false;

    int64_t repeat_ = -1;
    int64_t count_ = 0;
    Run runs_[64];
    int run_count_ = 0;

    timing::VectorWork work_;
};

// Marks each lane of the result as undefined where any bit of that lane is undefined in an input.
void SpreadPoison(Packed& result, int result_size, std::initializer_list<Packed> inputs, int input_size,
                  int64_t count);

// Plain bytes of UB, for operands that are not laid out in lanes. The caller has checked their bounds.
Packed ReadBytes(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes);
void WriteBytes(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes, const Packed& value);

// Fails if the current instruction has written any of these bytes.
void CheckUntouched(Core& core, const UbRef& tensor, int64_t offset, int64_t bytes, const char* role);

}  // namespace opgen_sim
