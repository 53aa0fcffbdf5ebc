#include "_common/host/remap_tiler.h"

#include <functional>
#include <numeric>

#include "_common/host/shared_division.h"
#include "_common/tiling/sizes.h"

namespace opgen {
namespace {

constexpr int64_t kRemapTileBytes = 32 << 10;
constexpr int64_t kRemapSourceBytes = 40 << 10;
constexpr int64_t kRemapUbBytes = 176 << 10;
constexpr int64_t kRemapLanes = 8192;
constexpr int64_t kLongSlabBytes = 1024;  // a copy for each costs little then
constexpr int64_t kSkippedGapBytes = 64;  // a shorter gap in the source is read with the rest

// A core's cycles, for the choice between the kernel's two ways.
#if defined(OPGEN_NPU_ARCH) && OPGEN_NPU_ARCH == 3510
constexpr double kGatheredLaneCycles = 1.0 / 16;
constexpr double kOwnRowLoadCycles = 4;
#else
constexpr double kGatheredLaneCycles = 1.0 / 5;
constexpr double kOwnRowLoadCycles = 24;  // GM serves a row that straddles its lines slowly
#endif
constexpr double kMovedByteCycles = 1.0 / 13;
constexpr double kStoredByteCycles = 1.0 / 30;
constexpr double kRowStoreCycles = 5;
constexpr double kCopyCallCycles = 40;
constexpr double kRemapTileCycles = 200;
constexpr double kOffsetTableCycles = 4000;

// Makes the two one, if the outer can count the inner's elements.
bool Merge(RemappedDim& inner, const RemappedDim& outer)
{
    const IndexRun whole = inner.runs[0];
    const bool adjoin = outer.sourceStride == whole.length * inner.sourceStride &&
                        outer.targetStride == whole.length * inner.targetStride;
    const bool areReversed =
        whole.step == -1 && whole.Last() == 0 && outer.runs.size() == 1 && outer.runs[0].step == -1;
    const bool areInOrder = whole.step == 1 && whole.first == 0 && outer.IsInOrder();
    if (inner.runs.size() > 1 || !adjoin || !(areReversed || areInOrder)) {
        return false;
    }
    inner.runs = outer.runs;
    for (IndexRun& run : inner.runs) {
        run.length *= whole.length;
        run.first = run.IsFilled() ? run.first : run.first * whole.length + whole.first;
    }
    return true;
}

class RemapTiler {
public:
    RemapTiler(const RemapShape& shape, int cores)
        : dims_(shape.dims),
          rank_(static_cast<int>(shape.dims.size())),
          size_(shape.elementBytes),
          cores_(cores)
    {
        bytes_ = size_;
        for (const RemappedDim& dim : dims_) {
            bytes_ *= dim.Length();
            header_.fills |= std::any_of(dim.runs.begin(), dim.runs.end(), std::mem_fn(&IndexRun::IsFilled));
        }
        header_.fill[0] = static_cast<int32_t>(shape.fill);
        header_.fill[1] = static_cast<int32_t>(shape.fill >> 32);
        header_.swapsHalves = shape.swapsHalves;
        header_.rank = static_cast<uint8_t>(rank_);
        header_.elementBytes = static_cast<uint8_t>(size_);
    }

    RemapTiling Tiling() const
    {
        const bool isWideFill = header_.fills && header_.fill[0] != header_.fill[1];
        const bool mayGather = !isWideFill && dims_[0].SourceLength() > 0;
        return header_.swapsHalves || (mayGather && GatherCycles() < CopyCycles()) ? ByGather() : ByCopies();
    }

private:
    int64_t Rows() const { return bytes_ / size_ / dims_[0].Length(); }

    // These two are for one row, on one core.
    double GatherCycles() const
    {
        const double lanes = dims_[0].Length();
        return lanes * std::max(kGatheredLaneCycles, size_ * kMovedByteCycles) +
               kOffsetTableCycles * std::min<int64_t>(cores_, DivideUp(bytes_, kRemapTileBytes)) / Rows();
    }

    double CopyCycles() const
    {
        const int64_t rowBytes = dims_[0].Length() * size_;
        double pieces = 0;
        int64_t longest = 0;
        for (const IndexRun& run : dims_[0].runs) {
            pieces += run.IsInOrder() ? 1 : run.length;
            longest = std::max(longest, run.length * size_);
        }
        double rowsInTile = 1;
        double piece = kRowStoreCycles;
        double load = 0;
        if (rank_ > 1) {
            const RemappedDim& rows = dims_[1];
            rowsInTile =
                std::clamp<double>(kRemapTileBytes / longest, 1, DivideUp(rows.Length(), rows.runs.size()));
            for (const IndexRun& run : rows.runs) {
                piece += run.IsInOrder() ? 0 : kCopyCallCycles * run.length / rows.Length();
            }
            load = rows.sourceStride == longest && longest % kBlockBytes == 0 ? 0 : kOwnRowLoadCycles;
        }
        return std::max(rowBytes * kMovedByteCycles + load,
                        rowBytes * kStoredByteCycles + pieces * (piece + kRemapTileCycles / rowsInTile));
    }

    // A few tiles for each core even their shares out.
    int64_t Divide(RemapHeader& header, int64_t cycles) const
    {
        const Division division = DivideMoves(bytes_, bytes_, cycles, cores_);
        header.cores = static_cast<uint16_t>(division.cores);
        const int64_t tiles = int64_t{division.cores} * std::max<int64_t>(division.tilesPerCore, 2);
        return std::clamp<int64_t>(DivideUp(bytes_, tiles), 2048, kRemapTileBytes);
    }

    int64_t MostAlong(int dim, int64_t extent) const
    {
        const bool hasShortGaps = std::max(dims_[dim].sourceStride, dims_[dim].targetStride) <= UINT32_MAX;
        return hasShortGaps ? std::max<int64_t>(extent, 1) : 1;
    }

    // `extent` gives the most that a tile takes of a run.
    template <typename Extent>
    RemapTiling Tiled(const RemapHeader& header, Extent extent) const
    {
        RemapTiling tiling{header, {}};
        int64_t tiles[kRemapRank] = {};
        for (int dim = 0; dim < rank_; ++dim) {
            tiling.dims[dim] = {dims_[dim].sourceStride, dims_[dim].targetStride, {}};
            RemapRun* tiled = tiling.dims[dim].runs;
            for (const IndexRun& run : dims_[dim].runs) {
                const int64_t most = extent(dim, run);
                *tiled++ = {static_cast<int32_t>(run.length), static_cast<int32_t>(run.first),
                            static_cast<uint32_t>(DivideUp(run.length, most)), static_cast<uint16_t>(most),
                            static_cast<int16_t>(run.step)};
                tiles[dim] += DivideUp(run.length, most);
            }
        }
        const int64_t outer =
            std::accumulate(tiles + header.cut + 1, tiles + rank_, int64_t{1}, std::multiplies<>());
        tiling.header.outerTiles = static_cast<uint32_t>(outer);
        tiling.header.cores =
            static_cast<uint16_t>(std::min<int64_t>(header.cores, outer * tiles[header.cut]));
        // Where tiles end within a line, their neighbours read the rest.
        tiling.header.bypassesL2 =
            MovesOutgrowL2(2 * bytes_) && (header.gathers || dims_[0].runs.size() == 1);
        return tiling;
    }

    RemapTiling ByCopies() const
    {
        RemapHeader header = header_;
        const int64_t wanted = RoundUp(Divide(header, bytes_ / 128), 512);
        const auto columns = [&](const IndexRun& run) {
            const int64_t even = RoundUp(EvenPart(run.length, wanted / size_), 512 / size_);
            return run.IsInOrder() ? std::min(even, run.length) : 1;
        };
        int64_t pitch = 0;
        for (const IndexRun& run : dims_[0].runs) {
            pitch = std::max(pitch, RoundUp(columns(run) * size_, kBlockBytes));
        }
        header.targetBytes = static_cast<uint16_t>(wanted);
        return Tiled(header, [&](int dim, const IndexRun& run) {
            return dim == 0   ? columns(run)
                   : dim == 1 ? EvenPart(run.length, MostAlong(1, wanted / pitch))
                              : 1;
        });
    }

    // Sets the buffers for so many slabs, if UB has room for them.
    bool Holds(RemapHeader& header, int64_t extent) const
    {
        const int64_t slabLanes = header.target.pitch / size_;
        const int64_t blockLanes = kBlockBytes / kLaneBytes;
        const int64_t period = std::min(blockLanes / std::gcd(slabLanes, blockLanes), extent);
        const int64_t source =
            RoundUp((extent - 1) * header.source.pitch + header.source.span, kBlockBytes) + 2 * kBlockBytes;
        const int64_t target = RoundUp(extent * header.target.pitch, kBlockBytes);
        const int64_t staged = size_ == 1 ? 2 * (source + target) : header.swapsHalves ? target : 0;
        const int64_t scratch = std::max(3 * RoundUp(period * slabLanes, blockLanes) * kLaneBytes, staged);
        if (target > kRemapLanes * size_ || source > kRemapSourceBytes / (size_ == 1 ? 2 : 1) ||
            2 * (source + target) + target / size_ * kLaneBytes + scratch > kRemapUbBytes) {
            return false;
        }
        header.period = static_cast<uint8_t>(period);
        header.sourceBytes = static_cast<uint16_t>(source);
        header.targetBytes = static_cast<uint16_t>(target);
        header.scratchBytes = static_cast<uint32_t>(scratch);
        return true;
    }

    // With the dimensions before this one as a slab, whose sides span so many bytes.
    bool CutAt(RemapHeader& header, int cut, int64_t source, int64_t target) const
    {
        if (source > kRemapSourceBytes || target > kRemapTileBytes) {
            return false;
        }
        const RemappedDim& dim = dims_[cut];
        const bool isOneLoad = dim.sourceStride <= source + kSkippedGapBytes;
        const bool isOneStore = dim.targetStride == target && target < kLongSlabBytes;
        RemapHeader trial = header;
        trial.cut = static_cast<uint8_t>(cut);
        trial.source = {static_cast<uint16_t>(source),
                        static_cast<uint16_t>(isOneLoad ? dim.sourceStride : RoundUp(source, kBlockBytes))};
        trial.target = {static_cast<uint16_t>(target),
                        static_cast<uint16_t>(isOneStore ? target : RoundUp(target, kBlockBytes))};
        const bool fits = Holds(trial, 1);
        header = fits ? trial : header;
        return fits;
    }

    RemapTiling ByGather() const
    {
        RemapHeader header = header_;
        header.gathers = true;
        const int64_t wanted = Divide(header, static_cast<int64_t>(bytes_ / size_ * kGatheredLaneCycles));
        int64_t source = size_;
        int64_t target = size_;
        for (int cut = 0; cut < rank_ && (cut == 0 || target <= wanted) && CutAt(header, cut, source, target);
             ++cut) {
            const RemappedDim& dim = dims_[cut];
            if (dim.sourceStride > source + kSkippedGapBytes || dim.targetStride != target) {
                break;
            }
            source += (dim.SourceLength() - 1) * dim.sourceStride;
            target *= dim.Length();
        }
        int64_t most = MostAlong(header.cut, wanted / header.target.pitch);
        while (!Holds(header, most)) {
            most -= DivideUp(most, 16);
        }
        return Tiled(header, [&](int dim, const IndexRun& run) {
            return dim == header.cut ? EvenPart(run.length, most) : 1;
        });
    }

    const std::vector<RemappedDim>& dims_;
    const int rank_;
    const int64_t size_;
    const int cores_;
    int64_t bytes_;  // of the target
    RemapHeader header_{};
};

}  // namespace

int64_t RemappedDim::Length() const
{
    return std::accumulate(runs.begin(), runs.end(), int64_t{0},
                           [](int64_t total, const IndexRun& run) { return total + run.length; });
}

int64_t RemappedDim::SourceLength() const
{
    int64_t length = 0;
    for (const IndexRun& run : runs) {
        length = std::max({length, run.first + 1, run.Last() + 1});
    }
    return length;
}

RemapShape::RemapShape(const std::vector<RemappedDim>& given, int64_t givenBytes, uint64_t fillBits)
    : dims{{{{givenBytes, 0, 1}}, 1, 1}}, fill(fillBits)
{
    for (const RemappedDim& dim : given) {
        if (!Merge(dims.back(), dim)) {
            dims.push_back(dim);
        }
    }
    // The widest element that divides the runs of bytes and all the strides.
    int64_t lengths = kLaneBytes;
    for (const IndexRun& run : dims[0].runs) {
        lengths |= run.length | (run.IsFilled() ? 0 : run.first);
    }
    for (size_t dim = 1; dim < dims.size(); ++dim) {
        lengths |= dims[dim].sourceStride | dims[dim].targetStride;
    }
    dims[0].sourceStride = dims[0].targetStride = elementBytes = lengths & -lengths;
    for (IndexRun& run : dims[0].runs) {
        run = {run.length / elementBytes, run.IsFilled() ? run.first : run.first / elementBytes, run.step};
    }
    const bool isElement = dims[0].Length() == 1 && dims[0].SourceLength() == 1 && dims.size() > 1 &&
                           dims[1].sourceStride == elementBytes && dims[1].targetStride == elementBytes;
    dims.erase(dims.begin(), dims.begin() + isElement);

    // Gather is no quicker for halves than for words, so those that are only reversed go in pairs.
    IndexRun& first = dims[0].runs[0];
    const auto isWords = [](const RemappedDim& dim) {
        return (dim.sourceStride | dim.targetStride) % kLaneBytes == 0;
    };
    swapsHalves = elementBytes == 2 && dims[0].runs.size() == 1 && first.step == -1 && first.Last() == 0 &&
                  first.length % 2 == 0 && std::all_of(dims.begin() + 1, dims.end(), isWords);
    if (swapsHalves) {
        first = {first.length / 2, first.length / 2 - 1, -1};
        dims[0].sourceStride = dims[0].targetStride = elementBytes = kLaneBytes;
    }
}

RemapTiling TileRemap(const RemapShape& shape, int cores) { return RemapTiler(shape, cores).Tiling(); }

}  // namespace opgen
