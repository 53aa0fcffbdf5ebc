#include "_common/host/window_tiler.h"

#include "_common/host/shared_division.h"
#include "_common/tiling/sizes.h"

namespace opgen {
namespace {

constexpr int64_t kLineStep = 16;  // a block of 16-bit floats
constexpr int64_t kTileLaneStep = 256;
constexpr int64_t kMostTileLines = 2048;
constexpr int64_t kLongestGroupReach = 2048;

// How an axis reads its source, in the direction that the kernel goes.
struct Reading {
    Reading(const WindowAxis& axis, bool isTransposed)
        : sources(isTransposed ? axis.outputs : axis.inputs),
          results(isTransposed ? axis.inputs : axis.outputs)
    {
        const bool isAdaptive = axis.kind == Windowing::kAdaptiveMax || axis.kind == Windowing::kAdaptiveMean;
        const bool resamples = axis.kind == Windowing::kNearestOne || axis.kind == Windowing::kLinear;
        isRegular = !isAdaptive && !resamples && !isTransposed;
        advance = resamples ? axis.scale : axis.stride;
        taps = axis.kind == Windowing::kLinear ? 2 : axis.kernel;
        step = axis.dilation;
        if (isAdaptive && axis.outputs > 0) {
            advance = static_cast<double>(axis.inputs) / axis.outputs;
            taps = DivideUp(axis.inputs, axis.outputs) + (axis.inputs % axis.outputs != 0);
        }
        if (!isTransposed) {
            return;
        }
        advance = advance > 0 ? 1 / advance : static_cast<double>(sources);
        if (axis.kind == Windowing::kFilter) {
            step *= advance;
        } else {
            taps = static_cast<int64_t>(std::ceil(static_cast<double>(taps) * advance)) + resamples;
            taps = std::max<int64_t>(std::min(taps, sources), 1);
            step = 1;
        }
    }

    // No more sources lie under so many taps of so many results. Positions in float32 may be an ulp off.
    int64_t Span(int64_t count, int64_t tapCount) const
    {
        const double gaps = static_cast<double>(count - (isRegular || count == 1));
        const int64_t slack = isRegular ? 0 : 2 + (sources >> 21);
        const double reach = std::ceil(gaps * advance + static_cast<double>(tapCount - 1) * step);
        return std::max<int64_t>(std::min(static_cast<int64_t>(reach) + 1 + slack, sources), 1);
    }

    int64_t sources;
    int64_t results;
    int64_t taps;    // of a usual window. The kernel counts them itself.
    double advance;  // from a window to the next
    double step;     // from a tap to the next
    bool isRegular;
};

bool LeavesAsItIs(const WindowAxis& axis)
{
    return axis.kind == Windowing::kMax && axis.kernel == 1 && axis.stride == 1 && axis.padding == 0;
}

class WindowTiler {
public:
    WindowTiler(const WindowTiling& tiling, int cores)
        : tiling_(tiling),
          best_(tiling),
          rows_(tiling.rows, tiling.isTransposed),
          cols_(tiling.cols, tiling.isTransposed),
          filters_(tiling.cols.kind == Windowing::kFilter),
          rowStep_(filters_ && tiling.isTransposed ? tiling.rows.stride : 1),
          sourceBytes_(ElementBytes(tiling.source)),
          resultBytes_(ElementBytes(tiling.result)),
          cores_(cores)
    {
        const int64_t reached = 1 + static_cast<int64_t>(kLongestGroupReach / std::max(cols_.step, 1.0));
        const int64_t most = std::min<int64_t>(filters_ ? 8 : 64, reached);
        tiling_.groupTaps = static_cast<uint8_t>(LeavesAsItIs(tiling.cols) ? 0 : EvenPart(cols_.taps, most));
    }

    WindowTiling Choose()
    {
        for (int64_t chunks = 1, cols = cols_.results; cols >= kLineStep || least_ == INFINITY;) {
            TryColumns(cols);
            chunks += 1 + chunks / 3;
            const int64_t even = DivideUp(cols_.results, chunks);
            cols = cols <= kLineStep ? cols / 2
                                     : RoundUp(even, even > 4 * kTileLaneStep ? kTileLaneStep : kLineStep);
        }
        tiling_ = best_;
        ++tiling_.buffers;
        best_.buffers = UbBytes() <= kWindowUbBytes ? tiling_.buffers : best_.buffers;
        const bool isReadOnce = static_cast<double>(rows_.taps) <= rows_.advance &&
                                cols_.taps <= std::max<int>(best_.groupTaps, 1);
        best_.bypassesL2 = isReadOnce && best_.sourcePitch * sourceBytes_ >= 4 * kGmLineBytes &&
                           MovesOutgrowL2(best_.planes * rows_.sources * cols_.sources * sourceBytes_);
        return best_;
    }

private:
    int64_t Sums() const { return filters_ ? tiling_.groupTaps : 1; }

    int64_t Tables() const
    {
        const int64_t taps = tiling_.groupTaps;
        const bool isWeighted = !filters_ && tiling_.combining == Combining::kWeightedSum;
        return taps + (isWeighted ? taps : tiling_.combining == Combining::kSum && taps > 0);
    }

    // As WindowTiles::InitBuffers lays them out.
    int64_t UbBytes(int64_t source, int64_t result) const
    {
        const int64_t lanes = std::max(source, result) + Sums() * source +
                              (Tables() + (tiling_.groupTaps > 0)) * result + 2 * kCompareLanes;
        return lanes * kLaneBytes + tiling_.buffers * source * sourceBytes_ + 2 * result * resultBytes_;
    }

    int64_t UbBytes() const { return UbBytes(tiling_.sourceLanes, tiling_.resultLanes); }

    void TryColumns(int64_t cols)
    {
        const bool gathers = tiling_.groupTaps > 0;
        const int64_t span = gathers ? cols_.Span(cols, tiling_.groupTaps) : cols;
        const int64_t sourcePitch = RoundUp(span, gathers ? kBlockBytes / sourceBytes_ : kLineStep);
        const int64_t resultPitch = RoundUp(cols, gathers ? kBlockBytes / resultBytes_ : kLineStep);
        tiling_.buffers = 3;
        const int64_t room = kWindowUbBytes - UbBytes(kTileLaneStep, kTileLaneStep);
        int64_t lines = std::min(room / (UbBytes(sourcePitch, resultPitch) - UbBytes(0, 0)), kMostTileLines);
        tiling_.tileCols = static_cast<uint16_t>(cols);
        tiling_.sourcePitch = static_cast<uint16_t>(sourcePitch);
        tiling_.resultPitch = static_cast<uint16_t>(resultPitch);
        for (int tries = 0; lines > 0 && tries < 12; ++tries) {
            Arrange(lines);
            Weigh(span);
            const int64_t taken = int64_t{tiling_.tilePlanes} * tiling_.tileRows;
            lines = taken - 1 - taken / 4;
        }
    }

    // One copy takes a row of several planes, or of a filter several rows of a plane. Its gaps have 32 bits.
    void Arrange(int64_t lines)
    {
        const int64_t rows = DivideUp(rows_.results, rowStep_);
        const int64_t longestRow = std::max(cols_.sources, cols_.results) * kLaneBytes;
        const int64_t gapRows = filters_ ? tiling_.rows.stride : std::max(rows_.sources, rows_.results);
        const int64_t copied = gapRows * longestRow > INT32_MAX ? 1 : lines;
        const int64_t inner = EvenPart(filters_ ? rows : tiling_.planes, copied);
        const int64_t outer = filters_ ? EvenPart(tiling_.planes, lines / inner)
                                       : EvenPart(rows, std::min<int64_t>(lines / inner, kMostPooledRows));
        tiling_.tilePlanes = static_cast<uint16_t>(filters_ ? outer : inner);
        tiling_.tileRows = static_cast<uint16_t>(filters_ ? inner : outer);
        tiling_.sourceLanes =
            static_cast<uint16_t>(RoundUp(inner * outer * tiling_.sourcePitch, kTileLaneStep));
        tiling_.resultLanes =
            static_cast<uint16_t>(RoundUp(inner * outer * tiling_.resultPitch, kTileLaneStep));
    }

    // In microseconds, for one tile: its longest pipe, its share of GM, and the tables that it needs.
    struct Times {
        float core;
        float gm;
        float tables;
    };

    Times TimesOfTile(int64_t span) const
    {
        const Costs& costs = SharedCosts();
        const float lines = static_cast<float>(tiling_.tilePlanes * tiling_.tileRows);
        const float copies = filters_ ? tiling_.tilePlanes : tiling_.tileRows;
        const float sums = static_cast<float>(Sums());
        const float groups =
            static_cast<float>(tiling_.groupTaps > 0 ? DivideUp(cols_.taps, tiling_.groupTaps) : 1);
        const float loads = groups * static_cast<float>(DivideUp(rows_.taps, rowStep_));
        const float gathers = groups * tiling_.groupTaps;
        const float bytesIn = static_cast<float>(span * sourceBytes_);
        const float bytesOut = static_cast<float>(tiling_.tileCols * resultBytes_);
        const float vectorCycles = lines / kCompareLanes *
                                   (loads * (1 + 2 * sums) * tiling_.sourcePitch +
                                    (gathers * (kGatherCycles + 2) + 2) * tiling_.resultPitch);
        const float vector = vectorCycles * costs.cycle + 2 * (loads + gathers + 1) * costs.startInstruction;
        const float scalar = (200 + 40 * copies + loads * (100 + copies * (20 + 25 * sums))) * costs.cycle;
        const float load =
            loads * std::max(copies * costs.leastCopy, lines * (bytesIn + 128) * costs.coreByte);
        const float store = lines * (bytesOut + 128) * costs.storeByte;
        const float waiting = loads * costs.loadLatency / tiling_.buffers;
        const float fresh = static_cast<float>(std::min(rows_.advance, static_cast<double>(rows_.taps)));
        const float besides = span < cols_.sources ? kOffLineBytes : 0;
        const float gm = fresh * (lines * (bytesIn + besides) * costs.gmByte + copies * costs.gmCopy) +
                         lines * bytesOut * costs.gmStoreByte;
        const float entryCycles = tiling_.isTransposed ? 60 : 17;
        const float tables =
            groups * static_cast<float>(Tables()) * (tiling_.tileCols * entryCycles + 100) * costs.cycle;
        const float core = std::max({vector, scalar, load, store, waiting});
        return groups > 1 ? Times{core + tables, gm, 0} : Times{core, gm, tables};
    }

    void Weigh(int64_t span)
    {
        const Costs& costs = SharedCosts();
        const Times tile = TimesOfTile(span);
        const int64_t chunks = DivideUp(cols_.results, tiling_.tileCols);
        const int64_t bands = DivideUp(DivideUp(rows_.results, rowStep_), tiling_.tileRows) * rowStep_;
        const int64_t tiles = chunks * bands * DivideUp(tiling_.planes, tiling_.tilePlanes);
        const float perCore = costs.startCore + kUsualKernelKib * costs.shareKib;
        const float worthStarting = std::sqrt(static_cast<float>(tiles) * tile.core / perCore) + 1;
        const int64_t share = DivideUp(tiles, std::min<int64_t>(cores_, static_cast<int64_t>(worthStarting)));
        const int64_t cores = DivideUp(tiles, share);
        // A core whose tiles reach into the next columns builds their tables too.
        const int64_t builds = DivideUp(chunks, cores) + (chunks > 1 && share > 1 && cores % chunks != 0);
        const float time =
            static_cast<float>(cores) * perCore + static_cast<float>(builds) * tile.tables +
            std::max(static_cast<float>(share) * tile.core, static_cast<float>(tiles) * tile.gm) +
            std::min(tile.core, static_cast<float>(cores) * tile.gm) / 2;
        if (time < least_) {
            least_ = time;
            best_ = tiling_;
            best_.cores = static_cast<uint8_t>(cores);
        }
    }

    WindowTiling tiling_;
    WindowTiling best_;
    const Reading rows_;
    const Reading cols_;
    const bool filters_;
    const int64_t rowStep_;
    const int64_t sourceBytes_;
    const int64_t resultBytes_;
    const int cores_;
    float least_ = INFINITY;
};

}  // namespace

WindowTiling TileWindows(WindowTiling tiling, int cores) { return WindowTiler(tiling, cores).Choose(); }

}  // namespace opgen
