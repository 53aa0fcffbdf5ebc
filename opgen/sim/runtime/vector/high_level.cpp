// The vendor's high-level functions. Their rules are those of its pages, and their values the host's.
#include "opgen_sim/calls/high_level.h"

#include <algorithm>
#include <cmath>

#include "opgen_sim/calls/sync.h"
#include "walk.h"

namespace opgen_sim {
namespace {

constexpr int64_t kReservedAtTop = 64;  // of UB, for messages to the cube core
constexpr int64_t kFillBytes = kMaxRepeats * kRepeatBytes;
constexpr double kLanesPerCycle = 32;  // that of Div, since the library's own instructions are not modelled

struct Extent {
    const char* role;
    const UbRef& tensor;
    int64_t bytes;
};

void CheckApart(Core& core, const Extent& first, const Extent& second)
{
    if (first.tensor.address < second.tensor.address + second.bytes &&
        second.tensor.address < first.tensor.address + first.bytes) {
        Fail(rules::kOverlap,
             Format("the %s of %s overlaps its %s, which this high-level function does not allow", first.role,
                    core.call.name, second.role),
             core.buffers.Describe(first.tensor));
    }
}

UbRef UnallocatedUb(Core& core)
{
    if (core.buffers.pipe == nullptr) {
        Fail(rules::kHighLevel,
             Format("%s takes its temporary from the TPipe, and there is none", core.call.name));
    }
    const int64_t begin = core.buffers.pools[0].next;
    return {begin, std::max(begin, int64_t(CurrentSoc().ub_bytes) - kReservedAtTop), kFixedBuffer};
}

// Leaves the part that the function works in undefined.
void UseTemporary(Core& core, const UbRef* given, int64_t least, int64_t most,
                  std::initializer_list<Extent> operands)
{
    if (least == 0) {
        return;
    }
    const UbRef temporary = given != nullptr ? *given : UnallocatedUb(core);
    core.buffers.Check(temporary, "temporary", 0);
    const int64_t bytes = temporary.end - temporary.address;
    if (bytes < least) {
        Fail(rules::kHighLevel,
             Format("%s needs a temporary of %ld bytes at least, and %s %ld", core.call.name, least,
                    given != nullptr ? "is given" : "the TPipe has left", bytes),
             given != nullptr ? core.buffers.Describe(temporary) : "");
    }
    const int64_t used = std::min(bytes, std::max(least, most));
    for (const Extent& operand : operands) {
        CheckApart(core, {"temporary", temporary, used}, operand);
    }
    core.ub.NoteWrite(core, temporary, temporary.address, used);
    core.ub.Poison(temporary.address, used, {PoisonOrigin::kTemporary, core.call.site});
}

// Beyond this magnitude, the function's page promises no result.
double LargestArgument(MathFunction function)
{
    switch (function) {
        case MathFunction::kSin:
        case MathFunction::kCos:
        case MathFunction::kTan:
        case MathFunction::kAsinh:
        case MathFunction::kAcosh: return 65504;
        case MathFunction::kAsin:
        case MathFunction::kAcos: return 1;
        default: return INFINITY;
    }
}

// The series is for the fraction alone.
double TaylorExp(double x, int terms)
{
    if (terms == 0 || !std::isfinite(x)) {
        return std::exp(x);
    }
    double sum = 1;
    for (int term = terms; term > 0; --term) {
        sum = 1 + sum * (x - std::floor(x)) / term;
    }
    return std::exp(std::floor(x)) * sum;
}

double FloatResult(const MathCall& math, float a, float b)
{
    const double x = a;
    switch (math.function) {
        case MathFunction::kSin: return std::sin(x);
        case MathFunction::kCos: return std::cos(x);
        case MathFunction::kTan: return std::tan(x);
        case MathFunction::kAsin: return std::asin(x);
        case MathFunction::kAcos: return std::acos(x);
        case MathFunction::kAtan: return std::atan(x);
        case MathFunction::kSinh: return std::sinh(x);
        case MathFunction::kCosh: return std::cosh(x);
        case MathFunction::kTanh: return std::tanh(x);
        case MathFunction::kAsinh: return std::asinh(x);
        case MathFunction::kAcosh: return std::acosh(x);
        case MathFunction::kAtanh: return std::atanh(x);
        case MathFunction::kErf: return std::erf(x);
        case MathFunction::kErfc: return std::erfc(x);
        case MathFunction::kLog: return std::log(x);
        case MathFunction::kLog2: return std::log2(x);
        case MathFunction::kLog10: return std::log10(x);
        case MathFunction::kSigmoid: return 1 / (1 + std::exp(-x));
        case MathFunction::kSilu: return x / (1 + std::exp(-x));
        case MathFunction::kExp: return TaylorExp(x, math.taylor_terms);
        case MathFunction::kSign: return (x > 0) - (x < 0);
        // These are Casts, which lose the sign of zero.
        case MathFunction::kFloor: return std::floor(x) + 0.0;
        case MathFunction::kCeil: return std::ceil(x) + 0.0;
        case MathFunction::kRound: return std::nearbyint(x) + 0.0;
        case MathFunction::kTrunc: return std::trunc(x) + 0.0;
        case MathFunction::kFrac: return x - std::trunc(x);
        case MathFunction::kFmod: return a - std::trunc(a / b) * b;  // the page's formula, which rounds
        default: return std::pow(x, double(b));
    }
}

int32_t IntegerPower(int32_t base, int32_t exponent)
{
    if (exponent < 0 && base != 1 && base != -1) {
        return 0;
    }
    uint32_t result = 1, square = base;
    for (uint32_t bits = exponent; bits != 0; bits >>= 1, square *= square) {
        result *= bits & 1 ? square : 1;
    }
    return int32_t(result);
}

template <typename T>
void ComputeFloats(const MathCall& math, uint8_t* out, const Packed& a, const Packed& b, int64_t count)
{
    for (int64_t i = 0; i < count; ++i) {
        const float second = b.data != nullptr ? float(LaneAt<T>(b.data, i)) : 0.0f;
        SetLane(out, i, T(float(FloatResult(math, LaneAt<T>(a.data, i), second))));
    }
}

void ComputeValues(const MathCall& math, uint8_t* out, const Packed& a, const Packed& b, int64_t count)
{
    if (math.function == MathFunction::kXor) {
        ComputeLanes(VectorOp::kXor, math.type, out, {a.data, b.data}, count);
    } else if (math.type == DType::kInt32) {
        for (int64_t i = 0; i < count; ++i) {
            SetLane(out, i, IntegerPower(LaneAt<int32_t>(a.data, i), LaneAt<int32_t>(b.data, i)));
        }
    } else {
        (math.type == DType::kHalf ? ComputeFloats<Half> : ComputeFloats<float>)(math, out, a, b, count);
    }
}

// Marks the lanes whose argument is too large, as if that source were undefined there.
Packed OutsideDomain(Core& core, const MathCall& math, const Packed& source, int64_t count)
{
    const double largest = LargestArgument(math.function);
    const int size = SizeOf(math.type);
    uint8_t* marks = StagingFor(kForThird).poison;
    bool found = false;
    for (int64_t i = 0; i < count && std::isfinite(largest); ++i) {
        const bool outside = std::fabs(LoadLane(math.type, source.data, i)) > largest;
        std::memset(marks + i * size, outside, size);
        found |= outside;
    }
    return found ? Packed{nullptr, marks, core.ub.Intern({PoisonOrigin::kOutsideDomain, core.call.site})}
                 : Packed{};
}

// A block comes from the first value, a repeat from that block, and each further repeat from the one before.
template <typename T>
void ComputeProgression(uint8_t* out, T first, T step, int64_t count)
{
    using Wide = std::conditional_t<std::is_integral_v<T>, int64_t, float>;
    constexpr int64_t block = kBlockBytes / sizeof(T), repeat = kRepeatBytes / sizeof(T);
    for (int64_t i = 0; i < count; ++i) {
        const int64_t back = i < repeat ? block : repeat;
        SetLane(out, i,
                i < block ? T(Wide(first) + Wide(step) * Wide(i))
                          : T(Wide(LaneAt<T>(out, i - back)) + Wide(T(Wide(step) * Wide(back)))));
    }
}

void CheckBroadcastShapes(const BroadcastShapes& shapes, int element_bytes, const char* name)
{
    for (int dim = 0; dim < shapes.rank; ++dim) {
        CheckRange("dstShape", shapes.dst[dim], 1, kMaxUbBytes);
        if (shapes.src[dim] != shapes.dst[dim] && (dim != shapes.axis || shapes.src[dim] != 1)) {
            Fail(rules::kHighLevel, Format("%s along axis %d cannot take dimension %d from %u to %u", name,
                                           shapes.axis, dim, shapes.src[dim], shapes.dst[dim]));
        }
    }
    if (shapes.rank == 2 && shapes.axis == 0 && shapes.src[1] * element_bytes % kBlockBytes != 0) {
        Fail(rules::kHighLevel, Format("%s along axis 0 takes rows of a multiple of 32 B, not of %u B", name,
                                       shapes.src[1] * element_bytes));
    }
}

// The least that GetBroadCastMaxMinTmpSize gives. 8-bit elements go through half.
int64_t BroadcastTemporaryBytes(int element_bytes, int64_t src_count, int64_t rows, int64_t columns)
{
    const int64_t per_block = kBlockBytes / std::max(element_bytes, 2);
    const int64_t as_halves =
        element_bytes == 1 ? 2 * (RoundUp(src_count, 16) + RoundUp(rows * columns, 16)) : 0;
    const int64_t padded_rows = columns % per_block != 0 ? RoundUp(columns, per_block) * kBlockBytes : 0;
    return per_block * kBlockBytes + padded_rows + as_halves;
}

}  // namespace

int TemporaryFactor(const MathCall& math, bool has_scalar)
{
    const bool is_narrow = SizeOf(math.type) == 2;
    const bool takes_source = math.reuses_source && !is_narrow &&
                              (math.function == MathFunction::kSin || math.function == MathFunction::kCos ||
                               math.function == MathFunction::kExp);
    switch (math.function) {
#define FACTOR(Name, wide, narrow) \
    case MathFunction::k##Name: return (is_narrow ? narrow : wide) - takes_source;
        OPGEN_SIM_MATH_FUNCTIONS(FACTOR)
#undef FACTOR
        case MathFunction::kExp: return (is_narrow ? 4 : 3) - takes_source;
        case MathFunction::kPower: return is_narrow ? 14 : (math.type == DType::kInt32 ? 6 : 4) + has_scalar;
        case MathFunction::kFmod: return is_narrow ? 8 : 1;
        case MathFunction::kXor: return 1;
        default: return 0;
    }
}

void ComputeMath(const MathCall& math, const UbRef& dst, const Operand& a, const Operand* b,
                 const UbRef* temporary, int64_t count, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    const int size = SizeOf(math.type);
    const Operand target{dst};
    const Role out{target, size, "dst"}, first{a, size, b != nullptr ? "src0" : "src"};
    const Role second{b != nullptr ? *b : a, size, b != nullptr ? "src1" : "src"};
    Walk walk(core, {Lanes::kCount, true, count, {0, 0}, 0}, size);
    walk.CheckDestination(out);
    walk.CheckSource(first);
    if (b != nullptr) {
        walk.CheckSource(second);
    }
    if (!walk.Next()) {
        return;
    }
    const auto extent = [&](const Role& role) {
        return Extent{role.name, role.operand.tensor, role.operand.is_scalar ? 0 : count * size};
    };
    const bool works_in_place =
        math.function == MathFunction::kTrunc || math.function == MathFunction::kRound;
    for (const Role& source : {first, second}) {
        works_in_place ? walk.CheckSharing(out, source, Sharing::kSameLanes)
                       : CheckApart(core, extent(out), extent(source));
    }
    const int factor = TemporaryFactor(math, a.is_scalar || second.operand.is_scalar);
    UseTemporary(core, temporary, factor * kRepeatBytes, factor * count * size,
                 {extent(out), extent(first), extent(second)});

    const Packed x = walk.Read(first, kForFirst);
    const Packed y = b != nullptr ? walk.Read(second, kForSecond) : Packed{};
    uint8_t* values = StagingFor(kForResult).data;
    ComputeValues(math, values, x, y, count);
    if (core.registers.saturates) {
        SaturateLanes(math.type, values, count);
    }
    Packed result{values};
    SpreadPoison(result, size, {x, y, OutsideDomain(core, math, x, count)}, size, count);
    walk.Write(out, result);
    if (factor < TemporaryFactor({math.function, math.type})) {  // the source has been worked in
        core.ub.NoteWrite(core, a.tensor, a.tensor.address, count * size);
        core.ub.Poison(a.tensor.address, count * size, {PoisonOrigin::kTemporary, call.site});
    }
    walk.Charge(kLanesPerCycle);
}

void FillProgression(DType type, const UbRef& dst, uint64_t first_bits, uint64_t step_bits, int64_t count,
                     Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckRange("count", count, 1, INT32_MAX);
    const auto* first = reinterpret_cast<const uint8_t*>(&first_bits);
    const auto* step = reinterpret_cast<const uint8_t*>(&step_bits);
    if (LoadLane(type, step, 0) < 0) {
        Fail(rules::kHighLevel, Format("the step of %s is %Lg, below 0", call.name, LoadLane(type, step, 0)));
    }
    const Operand target{dst};
    const Role out{target, SizeOf(type), "dst"};
    Walk walk(core, {Lanes::kCount, true, count, {0, 0}, 0}, out.size);
    walk.CheckDestination(out);
    walk.Next();
    uint8_t* values = StagingFor(kForResult).data;
    WithType(type, [&](auto zero) {
        using T = decltype(zero);
        ComputeProgression(values, LaneAt<T>(first, 0), LaneAt<T>(step, 0), count);
    });
    walk.Write(out, {values});
    walk.Charge(kLanesPerCycle);
}

void BroadcastMatrix(int element_bytes, const UbRef& dst, const UbRef& src, const BroadcastShapes& shapes,
                     const UbRef* temporary, Call call)
{
    Core& core = Issue(Pipe::kVector, call);
    CheckBroadcastShapes(shapes, element_bytes, call.name);
    const int last = shapes.rank - 1;
    const int64_t rows = last != 0 ? shapes.dst[0] : 1, columns = shapes.dst[last];
    const int64_t src_rows = last != 0 ? shapes.src[0] : 1, src_columns = shapes.src[last];
    const Operand target{dst};
    const Role out{target, element_bytes, "dst"};
    Walk walk(core, {Lanes::kCount, true, rows * columns, {0, 0}, 0}, element_bytes);
    walk.CheckDestination(out);
    walk.Next();
    const Extent written{"dst", dst, rows * columns * element_bytes};
    const Extent read{"src", src, src_rows * src_columns * element_bytes};
    core.buffers.Check(src, "src", read.bytes);
    CheckApart(core, written, read);
    if (shapes.axis == 1 && src_columns != columns) {
        const int64_t least = BroadcastTemporaryBytes(element_bytes, src_rows, rows, columns);
        UseTemporary(core, temporary, least, least, {written, read});
    }

    const Packed source = ReadBytes(core, src, 0, read.bytes);
    Staging& staging = StagingFor(kForResult);
    for (int64_t i = 0; i < rows * columns; ++i) {
        const int64_t from = (i / columns % src_rows * src_columns + i % src_columns) * element_bytes;
        std::memcpy(staging.data + i * element_bytes, source.data + from, element_bytes);
        std::memcpy(staging.poison + i * element_bytes, core.ub.poison(src.address + from), element_bytes);
    }
    walk.Write(out, {staging.data, source.poison != nullptr ? staging.poison : nullptr, source.origin});
    walk.Charge(walk.lanes_per_repeat());
}

void FillGmThroughUb(DType type, const GmRef& dst, int64_t count, uint64_t value_bits, Call call)
{
    Core& core = Enter(call);
    const UbRef stage = UnallocatedUb(core);
    if (stage.address != 0) {
        Fail(rules::kHighLevel, Format("%s is called after InitBuffer, and may only come before", call.name));
    }
    const int size = SizeOf(type);
    const int64_t most = kFillBytes / size;
    Elementwise(VectorOp::kCopy, type, {Lanes::kCount, true, most, {0, 0}, 0}, {stage},
                {{}, 1, 8, true, value_bits}, nullptr, call);
    const Event filled{Pipe::kVector, Pipe::kMte3};
    const int id = FetchEventId(filled, call);
    SetEvent(filled, id, call);
    WaitEvent(filled, id, call);
    for (int64_t done = 0; done < count; done += most) {
        CopyUbToGm({dst.base, dst.offset + done * size, dst.bypasses_l2}, stage,
                   {1, std::min(most, count - done) * size, 0, 0, size}, type, call);
    }
    DrainPipe(Pipe::kMte3, call);
}

}  // namespace opgen_sim
