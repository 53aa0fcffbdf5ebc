#include "_common/host/sort.h"

#include <ATen/ops/empty.h>

#include "_common/host/task.h"
#include "_common/tiling/options.h"
#include "_common/tiling/sort_launch.h"

namespace opgen {
namespace sorts {
namespace {

// Sorting fewer records takes less time than starting one more core.
constexpr int64_t kFewestRecordsPerCore = 256;

// Runs that span so many of a row's columns each, of which they keep the first.
Runs RunsOf(int64_t cols, int64_t span, int64_t kept)
{
    const int64_t count = DivideUp(cols, span);
    return {static_cast<int32_t>(count), static_cast<int32_t>(std::min({span, kept, cols})),
            static_cast<int32_t>(std::min(cols - (count - 1) * span, kept))};
}

int64_t RecordsInRow(const Runs& runs) { return int64_t{runs.count - 1} * runs.length + runs.lastLength; }

// Few rows get shorter runs, for more cores, as far as that adds no round of merges.
int64_t FirstSpan(int64_t rows, int64_t cols, int64_t cores)
{
    const int64_t fewest = DivideUp(cols, kLongestRun);
    int64_t most = 1;
    while (most < fewest) {
        most *= kQueues;
    }
    return std::min(RoundUp(DivideUp(cols, std::clamp(cores / rows, fewest, most)), kGroupLanes), cols);
}

int64_t BatchRows(int64_t rows, int64_t cols, int64_t cores)
{
    const int64_t pitch = RoundUp(cols, kGroupLanes);
    const int64_t wanted = std::max(DivideUp(rows, cores), kFewestRecordsPerCore / pitch);
    return std::clamp<int64_t>(kLongestRun / pitch, 1, wanted);
}

uint32_t CoresFor(const SortTiling& tiling, int64_t cores)
{
    const bool sharesRuns = tiling.merges && tiling.out.length > kLongestUnsharedMerge;
    const int64_t units = DivideUp(tiling.rows, tiling.batchRows) * tiling.out.count;
    return static_cast<uint32_t>(sharesRuns ? cores : std::min(units, cores));
}

}  // namespace
}  // namespace sorts

std::vector<TensorPart> LaunchSort(rows::Prepare, const TorchCall& call, const rows::Domain& domain,
                                   std::vector<TensorPart> inputs, const std::vector<TensorPart>& outputs)
{
    const int64_t rows = CountOf(domain.ReducedSizes());
    const int64_t cols = CountOf(domain.sizes) / rows;
    const auto [first, count] = *domain.ranks;
    call.Require(cols < INT32_MAX, "a sorted dimension must have fewer than 2^31 elements");
    int64_t span = sorts::FirstSpan(rows, cols, call.Cores());

    SortTiling tiling{};
    tiling.rows = rows;
    tiling.cols = static_cast<int32_t>(cols);
    tiling.in = sorts::RunsOf(cols, span, cols);
    tiling.firstRuns = tiling.in.count;
    tiling.firstRunsPerMerge = 1;
    tiling.batchRows = static_cast<uint16_t>(span < cols ? 1 : sorts::BatchRows(rows, cols, call.Cores()));
    tiling.digits = static_cast<uint8_t>(inputs.size());

    std::vector<at::Tensor> kept;  // until the last launch is queued
    const auto words = [&](int64_t length) {
        kept.push_back(at::empty({length}, at::device(call.Device()).dtype(at::kFloat)));
        return static_cast<uint8_t*>(kept.back().data_ptr());
    };
    sorts::Addresses addresses{};
    for (size_t digit = 0; digit < inputs.size(); ++digit) {
        addresses.digits[digit] = inputs[digit].base;
    }
    addresses.hasMinorDigits = span < cols ? words(rows * tiling.firstRuns) : nullptr;
    for (;; span *= sorts::kQueues) {
        tiling.isLast = span >= cols;
        tiling.first = static_cast<int32_t>(tiling.isLast ? first : 0);
        tiling.out = sorts::RunsOf(cols, span, tiling.isLast ? count : first + count);
        tiling.cores = sorts::CoresFor(tiling, call.Cores());
        addresses.out = tiling.isLast ? outputs[0].base
                                      : words(rows * sorts::RecordsInRow(tiling.out) * sorts::kRecordLanes);
        Enqueue(call, sorts::PrepareSort(addresses, tiling));
        if (tiling.isLast) {
            return std::vector<TensorPart>(outputs.size());
        }
        addresses.in = addresses.out;
        tiling.in = tiling.out;
        tiling.merges = true;
        tiling.firstRunsPerMerge *= sorts::kQueues;
    }
}

}  // namespace opgen
