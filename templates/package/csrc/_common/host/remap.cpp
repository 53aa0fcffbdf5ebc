#include "_common/host/remap.h"

#include <ATen/ops/empty.h>

#include <cmath>
#include <cstring>

#include "_common/host/copy.h"
#include "_common/host/remap_tiler.h"
#include "_common/host/task.h"
#include "_common/tiling/remap_launch.h"

namespace opgen {
namespace {

constexpr int64_t kLongestRemappedRun = int64_t{1} << 29;

// Of a 16-bit float, to the nearest and ties to even.
uint64_t NarrowFloatBits(float value, int fractionBits)
{
    const int bias = (1 << (14 - fractionBits)) - 1;
    const uint64_t infinity = uint64_t{0x7fff} >> fractionBits << fractionBits;
    const uint64_t sign = std::signbit(value) ? 0x8000 : 0;
    if (!std::isfinite(value)) {
        return std::isnan(value) ? 0x7fff : sign | infinity;
    }
    const int exponent = value == 0 ? 1 - bias : std::max(std::ilogb(value), 1 - bias);
    const double digits = std::nearbyint(std::ldexp(std::fabs(double{value}), fractionBits - exponent));
    const uint64_t bits =
        (static_cast<uint64_t>(exponent + bias - 1) << fractionBits) + static_cast<uint64_t>(digits);
    return sign | std::min(bits, infinity);
}

// Eight bytes of elements that are this number.
uint64_t FillBits(Number number, Dtype dtype)
{
    const float real = number.Float();
    uint32_t word = 0;
    std::memcpy(&word, &real, sizeof(word));
    const uint64_t element = dtype == Dtype::kFloat32    ? word
                             : dtype == Dtype::kFloat16  ? NarrowFloatBits(real, 10)
                             : dtype == Dtype::kBfloat16 ? NarrowFloatBits(real, 7)
                             : dtype == Dtype::kBool     ? number.Real() != 0
                                                         : static_cast<uint64_t>(number.Integer());
    const uint64_t mask = UINT64_MAX >> (64 - 8 * ElementBytes(dtype));
    return (element & mask) * (UINT64_MAX / mask);
}

// For a dimension of `size` elements, which becomes one of `length`.
std::vector<IndexRun> RunsOf(Remap kind, int64_t shift, int64_t size, int64_t length)
{
    if (kind == Remap::kFlip) {
        return {shift != 0 ? IndexRun{size, size - 1, -1} : IndexRun{size, 0, 1}};
    }
    if (kind == Remap::kRoll) {
        const int64_t moved = (shift % size + size) % size;
        return {{moved, size - moved, 1}, {size - moved, 0, 1}};
    }
    // The target's indices, counted from the source's first, go from `begin` to `end`.
    const int64_t begin = -shift;
    const int64_t end = length - shift;
    const int64_t low = std::max<int64_t>(begin, 0);
    const int64_t high = std::min(end, size);
    const int64_t after = std::max(begin, size);
    const IndexRun inside{high - low, low, 1};
    const int64_t lengths[] = {std::min<int64_t>(end, 0) - begin, end - after};
    switch (kind) {
        case Remap::kReflect:
            return {{lengths[0], -begin, -1}, inside, {lengths[1], 2 * (size - 1) - after, -1}};
        case Remap::kReplicate:
            return {{lengths[0], 0, 0}, inside, {lengths[1], size - 1, 0}};
        case Remap::kCircular:  // it wraps what is left after cropping
            return {{lengths[0], high + begin, 1}, inside, {lengths[1], low, 1}};
        default:
            return {{lengths[0], kFilledRun, 0}, inside, {lengths[1], kFilledRun, 0}};
    }
}

// Without those that are empty. The others then count from the lowest index that is read, which is returned.
int64_t Normalise(std::vector<IndexRun>& runs)
{
    runs.erase(std::remove_if(runs.begin(), runs.end(), [](const IndexRun& run) { return run.length <= 0; }),
               runs.end());
    int64_t lowest = INT64_MAX;
    for (const IndexRun& run : runs) {
        lowest = run.IsFilled() ? lowest : std::min({lowest, run.first, run.Last()});
    }
    for (IndexRun& run : runs) {
        if (!run.IsFilled()) {
            run = {run.length, run.first - lowest, run.length == 1 ? 1 : run.step};
        }
    }
    return lowest == INT64_MAX ? 0 : lowest;
}

// Whether its last dimension is contiguous, and each of the others spans those after it.
bool LiesInOrder(const Strided& layout)
{
    int64_t span = 1;
    for (size_t dim = layout.sizes.size(); dim-- > 0;) {
        if (layout.sizes[dim] > 1 && (span == 1 ? layout.strides[dim] != 1 : layout.strides[dim] < span)) {
            return false;
        }
        span += (layout.sizes[dim] - 1) * layout.strides[dim];
    }
    return true;
}

// What the tiling data has no room for goes in parts.
void LaunchRemap(const TorchCall& call, uint8_t* source, uint8_t* target, RemapShape shape)
{
    const auto isFilled = [](const RemappedDim& dim) { return dim.SourceLength() == 0; };
    if (std::any_of(shape.dims.begin(), shape.dims.end(), isFilled)) {
        for (RemappedDim& dim : shape.dims) {
            dim.runs = {{dim.Length(), kFilledRun, 0}};
        }
    }
    const auto isLong = [](const RemappedDim& dim) {
        return std::max(dim.Length(), dim.SourceLength()) > 3 * kLongestRemappedRun;
    };
    const bool isDeep = shape.dims.size() > kRemapRank;
    const auto parted =
        isDeep ? shape.dims.end() - 1 : std::find_if(shape.dims.begin(), shape.dims.end(), isLong);
    if (parted == shape.dims.end()) {
        Enqueue(call, PrepareRemap(source, target, TileRemap(shape, call.Cores())));
        return;
    }
    const int64_t most = isDeep ? 1 : kLongestRemappedRun;
    for (const IndexRun& run : parted->runs) {
        for (int64_t done = 0; done < run.length; done += most) {
            RemapShape part = shape;
            std::vector<IndexRun>& runs = part.dims[parted - shape.dims.begin()].runs;
            runs = {{std::min(most, run.length - done), run.first + done * run.step, run.step}};
            const int64_t lowest = Normalise(runs);
            if (isDeep) {
                part.dims.pop_back();
                part.dims[0].runs = run.IsFilled()
                                        ? std::vector<IndexRun>{{part.dims[0].Length(), kFilledRun, 0}}
                                        : part.dims[0].runs;
            }
            LaunchRemap(call, source + lowest * parted->sourceStride, target + done * parted->targetStride,
                        part);
        }
        target += run.length * parted->targetStride;
    }
}

}  // namespace

void RemapInto(const TorchCall& call, const Remapping& remapping, const TensorPart& target,
               const TensorPart& source)
{
    if (target.layout.Count() == 0) {
        return;
    }
    if (!LiesInOrder(target.layout)) {
        const TensorPart copy(at::empty(target.layout.sizes, target.owner.options()));
        RemapInto(call, remapping, copy, source);
        CopyPart(call, target, copy);
        return;
    }
    if (source.layout.Count() > 0 && !LiesInOrder(source.layout)) {
        RemapInto(call, remapping, target, TensorPart(ContiguousCopy(call, source.Tensor())));
        return;
    }
    const int64_t bytes = ElementBytes(target.dtype);
    uint8_t* first = source.Address();
    std::vector<RemappedDim> dims;
    RemappedDim inner{{{1, 0, 1}}, bytes, bytes};
    for (size_t at = target.layout.sizes.size(); at-- > 0;) {
        const int64_t size = source.layout.sizes[at];
        RemappedDim dim{RunsOf(remapping.kind, remapping.shifts[at], size, target.layout.sizes[at]),
                        source.layout.strides[at] * bytes, target.layout.strides[at] * bytes};
        first += Normalise(dim.runs) * dim.sourceStride;
        // One index has no stride, so it takes the one that lets it merge.
        dim.sourceStride = dim.SourceLength() > 1
                               ? dim.sourceStride
                               : inner.sourceStride * std::max<int64_t>(inner.SourceLength(), 1);
        dim.targetStride = dim.Length() > 1 ? dim.targetStride : inner.targetStride * inner.Length();
        if (dim.Length() > 1 || dim.runs[0].IsFilled()) {
            inner = dims.emplace_back(dim);
        }
    }
    LaunchRemap(call, first, target.Address(),
                RemapShape(dims, bytes, FillBits(remapping.fill, target.dtype)));
}

}  // namespace opgen
