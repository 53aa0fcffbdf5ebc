#include "_common/host/copy_tiler.h"

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

#include "_common/host/shared_division.h"
#include "_common/tiling/sizes.h"

namespace opgen {
namespace {

constexpr int64_t kLongRunBytes = 128;  // a shorter one moves a whole sector all the same
constexpr int64_t kCopyBufferBytes = 44 << 10;
constexpr int64_t kMostCopyTileBytes = 32 << 10;
constexpr int64_t kGatheredLanes = 8192;
constexpr int64_t kGatheredBufferBytes = 40 << 10;
constexpr int64_t kTransposedRows = 16;
constexpr int64_t kMostRepeats = 255;

// Rows that lie so far apart start in different banks.
int64_t OddMultiple(int64_t bytes, int64_t unit) { return (DivideUp(bytes, unit) | 1) * unit; }

// It doubles the shorter of the two sides' runs for as long as the tile fits.
class CopyTiler {
public:
    CopyTiler(const CopyShape& shape, int cores)
        : dims_(shape.dims), rank_(static_cast<int>(shape.dims.size())), size_(shape.elementBytes)
    {
        for (auto& order : order_) {
            std::iota(order.begin(), order.end(), 0);
        }
        std::sort(order_[kSource].begin(), order_[kSource].begin() + rank_,
                  [&](int a, int b) { return Stride(a, kSource) < Stride(b, kSource); });
        int64_t bytes = size_;
        for (const CopiedDim& dim : dims_) {
            bytes *= dim.size;
        }
        const Division division = DivideMoves(bytes, bytes, bytes / 128, cores);
        cores_ = division.cores;
        const int64_t share = DivideUp(bytes, int64_t{division.cores} * division.tilesPerCore);
        wantedBytes_ = std::min(share + share / 2, kMostCopyTileBytes);
        header_.bypassesL2 = MovesOutgrowL2(2 * bytes) && Stride(order_[kSource][0], kSource) > 0;

        const bool isInOrder = shape.SharedRun() >= std::min(kLongRunBytes, bytes);
        if (isInOrder || !GrowToTranspose()) {
            Grow(isInOrder ? Reordering::kInOrder : Reordering::kGather);
        }
        // Where runs end within sectors, the next tile reads the rest.
        header_.bypassesL2 &= shape.SharedRun() == bytes || SourceRunsAreLines();
    }

    CopyTiling Tiling()
    {
        CopyTiling tiling{};
        int64_t tiles = 1;
        for (int dim = 0; dim < rank_; ++dim) {
            const int64_t own = DivideUp(dims_[dim].size, extent_[dim]);
            tiling.dims[dim] = {{Stride(dim, kSource), Stride(dim, kTarget)},
                                static_cast<uint32_t>(own),
                                static_cast<uint16_t>(extent_[dim]),
                                static_cast<uint16_t>(dims_[dim].size - (own - 1) * extent_[dim]),
                                {static_cast<uint16_t>(sides_[kSource].step[dim]),
                                 static_cast<uint16_t>(sides_[kTarget].step[dim])}};
            tiles *= own;
        }
        header_.tiles = static_cast<uint32_t>(tiles);
        header_.cores = static_cast<uint16_t>(std::min(cores_, tiles));
        header_.rank = static_cast<uint8_t>(rank_);
        header_.elementBytes = static_cast<uint8_t>(size_);
        for (CopySide side : {kSource, kTarget}) {
            header_.runs[side] = RunDims(side);
            header_.pitch[side] = static_cast<uint16_t>(sides_[side].pitch);
        }
        tiling.header = header_;
        return tiling;
    }

private:
    // One side of the tile in UB.
    struct Side {
        unsigned inRun = 0;
        int64_t runBytes = 0;
        int64_t pitch = 0;
        int64_t bytes = 0;
        std::array<int64_t, kCopyRank> step{};
    };

    int64_t Stride(int dim, CopySide side) const { return dims_[dim].stride[side]; }
    bool Is(Reordering reordering) const { return header_.reordering == reordering; }

    bool SourceRunsAreLines() const
    {
        const auto isAligned = [&](int dim) {
            const bool isWhole = extent_[dim] == dims_[dim].size;
            const bool isInRun = (sides_[kSource].inRun >> dim & 1) != 0;
            return (isInRun && isWhole) ||
                   Stride(dim, kSource) * (isInRun ? extent_[dim] : 1) % kLongRunBytes == 0;
        };
        return std::all_of(order_[kSource].begin(), order_[kSource].begin() + rank_, isAligned);
    }

    bool GrowToTranspose()
    {
        if (rank_ < 2 || Stride(0, kTarget) != size_ || Stride(0, kSource) == size_) {
            return false;
        }
        const int64_t wanted = wantedBytes_;
        wantedBytes_ = std::max(wanted, kLongRunBytes * kLongRunBytes / size_);
        Grow(Reordering::kTranspose);
        wantedBytes_ = wanted;
        return std::min(sides_[kSource].runBytes, sides_[kTarget].runBytes) >= kLongRunBytes;
    }

    void Grow(Reordering reordering)
    {
        header_.reordering = reordering;
        extent_.fill(1);
        owned_[kSource] = owned_[kTarget] = 0;
        LayOut();
        bool grows[2] = {true, true};
        int64_t reach[2] = {size_, size_};
        while (grows[kSource] || grows[kTarget]) {
            // With long runs on both sides, few loads are worth more than few stores.
            const bool isShorter = reach[kSource] < reach[kTarget] || Is(Reordering::kInOrder);
            const CopySide side = !grows[kTarget] || (grows[kSource] && isShorter) ? kSource : kTarget;
            grows[side] = GrowRun(side, reach[side]);
        }
        for (int dim = 0; dim < rank_ && !Is(Reordering::kTranspose); ++dim) {
            while (Double(dim)) {
            }
        }
        LayOut();
    }

    // A source may also repeat, overlap or have short gaps, if Gather picks from it.
    bool Continues(int dim, CopySide side, int64_t runBytes) const
    {
        const bool isFree = side == kSource && Is(Reordering::kGather);
        return isFree ? Stride(dim, side) <= runBytes + kBlockBytes : Stride(dim, side) == runBytes;
    }

    // Along the first dimension that the tile does not have whole. The two runs of a transposition share
    // none.
    bool GrowRun(CopySide side, int64_t& reach)
    {
        reach = size_;
        for (int at = 0; at < rank_; ++at) {
            const int dim = order_[side][at];
            const bool isTaken = Is(Reordering::kTranspose) && (owned_[!side] >> dim & 1) != 0;
            if (isTaken || !Continues(dim, side, reach)) {
                return false;
            }
            const bool isWhole = extent_[dim] == dims_[dim].size;
            owned_[side] |= 1u << dim;
            const bool hasGrown = !isWhole && Double(dim);
            reach += (extent_[dim] - 1) * Stride(dim, side);
            if (!isWhole) {
                return hasGrown;
            }
        }
        return false;
    }

    bool Double(int dim)
    {
        const int64_t before = extent_[dim];
        extent_[dim] = std::min(2 * before, dims_[dim].size);
        if (extent_[dim] > before && Fits()) {
            return true;
        }
        extent_[dim] = before;
        return false;
    }

    bool Fits()
    {
        const int64_t bytes = std::accumulate(extent_.begin(), extent_.end(), size_, std::multiplies<>());
        if (bytes > wantedBytes_) {
            return false;
        }
        LayOut();
        const Side& source = sides_[kSource];
        const Side& target = sides_[kTarget];
        if (Is(Reordering::kGather)) {  // bytes are staged as halves
            return target.bytes <= kGatheredLanes * size_ &&
                   source.bytes <= kGatheredBufferBytes / (size_ == 1 ? 2 : 1);
        }
        const bool hasTooManyRepeats =
            Is(Reordering::kTranspose) &&
            std::max(source.runBytes, target.runBytes) > kMostRepeats * kBlockBytes;
        return !hasTooManyRepeats && std::max(source.bytes, target.bytes) <= kCopyBufferBytes;
    }

    void LayOut()
    {
        for (CopySide side : {kSource, kTarget}) {
            Side& own = sides_[side] = Side{};
            own.runBytes = size_;
            for (int at = 0; at < rank_; ++at) {
                const int dim = order_[side][at];
                const bool mayJoin = Is(Reordering::kGather) ||
                                     (Is(Reordering::kInOrder) ? dim == 0 : owned_[side] >> dim & 1);
                if (extent_[dim] > 1 && mayJoin && Continues(dim, side, own.runBytes)) {
                    Join(dim, side);
                }
            }
        }
        for (CopySide side : {kSource, kTarget}) {
            PlaceRuns(side);
        }
    }

    void Join(int dim, CopySide side)
    {
        Side& own = sides_[side];
        own.inRun |= 1u << dim;
        own.step[dim] = Stride(dim, side);
        own.runBytes += (extent_[dim] - 1) * Stride(dim, side);
    }

    void PlaceRuns(CopySide side)
    {
        Side& own = sides_[side];
        const bool transposes = Is(Reordering::kTranspose);
        // A transposition writes two neighbouring blocks of each row of words.
        const int64_t unit =
            transposes && side == kTarget && size_ == kLaneBytes ? 2 * kBlockBytes : kBlockBytes;
        const bool isScattered = transposes || (Is(Reordering::kGather) && side == kSource);
        own.pitch = own.bytes = isScattered ? OddMultiple(own.runBytes, unit) : RoundUp(own.runBytes, unit);
        for (int at = 0; at < rank_; ++at) {
            const int dim = order_[transposes && side == kTarget ? kSource : kTarget][at];
            if (extent_[dim] > 1 && (own.inRun >> dim & 1) == 0) {
                own.step[dim] = own.bytes;
                own.bytes *= extent_[dim];
            }
        }
        if (transposes) {
            own.bytes =
                RoundUp(own.bytes, own.pitch * std::max<int64_t>(kTransposedRows, kBlockBytes / size_));
        }
    }

    CopyRunDims RunDims(CopySide side)
    {
        Side& own = sides_[side];
        CopyRunDims runs{static_cast<uint16_t>(own.bytes), 0, 0, kCopyRank};
        // Runs that adjoin both in GM and in UB are one.
        for (int dim = 0; dim < rank_ && Is(Reordering::kInOrder); ++dim) {
            if (own.step[dim] == own.runBytes && Continues(dim, side, own.runBytes)) {
                Join(dim, side);
            }
        }
        for (int dim = 0; dim < rank_; ++dim) {
            if (extent_[dim] == 1 || (own.inRun >> dim & 1) != 0) {
                continue;
            }
            runs.looped |= 1u << dim;
            const bool hasGaps = Stride(dim, side) >= own.runBytes && Stride(dim, side) <= UINT32_MAX;
            if (hasGaps && (runs.along == kCopyRank || extent_[dim] > extent_[runs.along])) {
                runs.along = static_cast<uint8_t>(dim);
            }
        }
        runs.inRun = static_cast<uint8_t>(own.inRun);
        runs.looped &= ~(1u << runs.along);
        return runs;
    }

    const std::vector<CopiedDim>& dims_;
    const int rank_;
    const int64_t size_;
    std::array<int, kCopyRank> order_[2];  // by rising stride
    std::array<int64_t, kCopyRank> extent_;
    unsigned owned_[2];  // the dimensions along which each side's run has grown
    Side sides_[2];
    CopyHeader header_{};
    int64_t wantedBytes_;
    int64_t cores_;
};

}  // namespace

CopyShape::CopyShape(std::vector<CopiedDim> given, int64_t givenBytes) : elementBytes(1)
{
    given.push_back({givenBytes, {1, 1}});
    std::sort(given.begin(), given.end(),
              [](const CopiedDim& a, const CopiedDim& b) { return a.stride[kTarget] < b.stride[kTarget]; });
    for (const CopiedDim& dim : given) {
        const auto continues = [&](CopySide side) {
            return dim.stride[side] == dims.back().size * dims.back().stride[side];
        };
        if (!dims.empty() && continues(kSource) && continues(kTarget)) {
            dims.back().size *= dim.size;
        } else if (dim.size > 1) {
            dims.push_back(dim);
        }
    }
    if (dims.empty()) {
        dims.push_back({1, {1, 1}});
    }
    // The widest element that divides the shared run and all the strides.
    int64_t lengths = SharedRun() | kLaneBytes;
    for (size_t dim = SharedRun() > 1; dim < dims.size(); ++dim) {
        lengths |= dims[dim].stride[kSource] | dims[dim].stride[kTarget];
    }
    if (const int64_t widest = lengths & -lengths; widest > 1) {
        dims[0] = {dims[0].size / widest, {widest, widest}};
        elementBytes = widest;
        dims.erase(dims.begin(), dims.begin() + (dims[0].size == 1 && dims.size() > 1));
    }
}

int64_t CopyShape::SharedRun() const
{
    const bool isShared = dims[0].stride[kSource] == elementBytes && dims[0].stride[kTarget] == elementBytes;
    return elementBytes * (isShared ? dims[0].size : 1);
}

CopyTiling TileCopy(const CopyShape& shape, int cores) { return CopyTiler(shape, cores).Tiling(); }

}  // namespace opgen
