// Placing a general kernel's operands in UB, beside the temporaries that the generator has placed.
//
// On a dav-2201 the bank groups repeat every 512 bytes, and an instruction takes 256 of each operand in a
// cycle. So a buffer lies on the low side or the high, and an instruction's two sources should differ in
// that.
#pragma once

#include <algorithm>
#include <initializer_list>

#include "_common/tiling/operand.h"
#include "_common/tiling/options.h"
#include "_common/tiling/promotion.h"

namespace opgen {

// What a kernel does with an operand.
enum Trait : unsigned {
    kHigh = 1 << 0,             // it wants it on the high side of the banks
    kOverwritten = 1 << 1,      // a temporary takes over its lanes once they are spent
    kOverwrittenDown = 1 << 2,  // the same, but only in a reduction down columns
    kRepeatable = 1 << 3,       // its instructions can take one row for many
    kWeight = 1 << 4,           // it is usually the same for all rows
    kTemporary = 1 << 5,        // a result that is computed in a temporary
    kHasSiblings = 1 << 6,      // other results are views of the same tensor
    kLent = 1 << 7,             // its lanes are a temporary of a pass that does not use it
};

template <typename LayoutType>
struct OperandUse {
    LayoutType* layout;
    int tensor;  // among the problem's
    Form form;
    unsigned traits = 0;
    const LayoutType* over = nullptr;  // the input in whose spent lanes a result can be computed

    bool Is(Trait trait) const { return (traits & trait) != 0; }
};

// As in UbSizes, for a tile that may not fit.
struct Lengths {
    int64_t tileLength;
    int64_t reducedLength = 0;
    int64_t treeLength = 0;
    int64_t squaresLength = 0;
    int64_t sortedLength = 0;  // these two are in sorts::RowTiling
    int64_t batchLength = 0;
};

// In floats.
struct Temporaries {
    int64_t low;
    int64_t scratch;
    int64_t high;
};

template <typename LayoutType>
struct GeneralKernel {
    uint32_t key;  // the next takes FurtherDims too
    std::initializer_list<OperandUse<LayoutType>> inputs;
    std::initializer_list<OperandUse<LayoutType>> outputs;
    Temporaries (*temporaries)(const Lengths&);
    Work work;
    float holdsInputs = 1;  // the share of the work for which it may need its buffer of inputs
    bool hasReducedValues = false;
    bool hasLineLoops = false;  // register loops that follow the tile's lines, and reduce in registers

    // A result's own buffer lies on the side of the input that it may take over.
    const OperandUse<LayoutType>& OwnerOf(const OperandUse<LayoutType>& output) const
    {
        const auto isOver = [&](const OperandUse<LayoutType>& input) { return input.layout == output.over; };
        return output.over == nullptr ? output : *std::find_if(inputs.begin(), inputs.end(), isOver);
    }
};

struct FurtherDimsView {
    int64_t* shape;
    int64_t* strides;
};

inline int WordsOf(Form form) { return form == Form::kInt64 ? 2 : 1; }

inline bool NeedsNoCast(Form form, Dtype stored)
{
    return (form == Form::kFloat && stored == Dtype::kFloat32) ||
           (form == Form::kInt32 && stored == Dtype::kInt32);
}

// A kernel for mixed dtypes names a tensor in both forms, and uses the one that its dtype calls for.
inline bool IsOtherForm(Form form, Dtype stored, bool isOutput)
{
    return IsFloating(stored) ? form != Form::kFloat : form == Form::kFloat && isOutput;
}

int64_t NumberBits(Form form, float real, int64_t whole);

// Sizes are in bytes, and the offsets that it returns in blocks.
class UbAllocator {
public:
    enum Region { kLow, kHighSide, kStaging, kInQueue, kKeptQueue, kOutQueue, kRegions };

    // Buffers on a side are multiples of `step`.
    UbAllocator(const Lengths& lengths, const Temporaries& temporaries, bool outQueueIsHigh,
                int64_t step = kBankRowBytes);

    static Region Side(bool isHigh) { return isHigh ? kHighSide : kLow; }

    uint16_t Take(Region region, int64_t bytes);
    uint16_t TakeQueued(Region queue, int64_t bytes, bool isHigh);
    void TakeLanes(Operand& operand, Form form, Region region, int64_t lanes);
    void TakeSpare(Operand& operand, Form form, Region region);

    void NeedHalves(int64_t elements) { halves_ = std::max(halves_, elements); }
    void NeedStaged(int64_t elements, Form form);
    void NeedJoin(int64_t lanes) { joinLanes_ = lanes; }

    // Places what the operands share. Fills in all but the counts of buffers and the flags.
    void Finish(UbSizes& ub);

    // With the temporaries that lie there. A queue's are those of one buffer.
    int64_t Bytes(Region region) const;
    int64_t JoinBytes() const { return 6 * joinLanes_ * kLaneBytes; }

private:
    const Lengths lengths_;
    const Temporaries temporaries_;
    const bool outQueueIsHigh_;
    const int64_t step_;
    int64_t used_[kRegions] = {};
    int64_t halves_ = 0;
    int64_t staged_ = 0;
    int64_t stagedWords_ = 0;
    int64_t joinLanes_ = 0;
};

}  // namespace opgen
