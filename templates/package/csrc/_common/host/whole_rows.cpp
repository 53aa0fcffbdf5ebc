#include "_common/tiling/whole_rows.h"

#include "_common/host/whole_row_tiler.h"

namespace opgen::rows {
namespace {

bool FitsAWord(int64_t stride, const Tensor& tensor)
{
    return stride >= 0 && stride <= INT32_MAX / tensor.elementBytes;
}

// Whether each dimension after this one carries on where the one before it ends.
bool IsOneRun(const Space& space, const Tensor& tensor, int from)
{
    for (int dim = from; dim + 1 < space.dims; ++dim) {
        if (tensor.stride[dim + 1] != tensor.stride[dim] * space.shape[dim]) {
            return false;
        }
    }
    return true;
}

// The innermost dimension of the rows is a group, unless each of its rows has its own row of a table.
bool HasInnerGroups(const Problem& problem)
{
    return problem.space.dims > 1 &&
           std::none_of(problem.tensors, problem.tensors + problem.inputs, [&](const Tensor& input) {
               const bool repeats = input.stride[0] != 0 && input.stride[1] == 0;
               return input.source == Source::kMemory &&
                      (input.indices == kNoTensor ? repeats : problem.tensors[input.indices].stride[0] != 0);
           });
}

// A call's tensors, as one kernel takes them.
class Match {
public:
    Match(const Problem& problem, const Uses& uses)
        : problem_(problem), space_(problem.space), uses_(uses), groupDim_(HasInnerGroups(problem))
    {
        table_ = First(Access::kPickedRow) != nullptr ? First(Access::kPickedRow) : First(Access::kGroupRow);
        const bool isOneGroup = table_ != nullptr && space_.dims == 1 && Picker(*table_).stride[0] == 0;
        groupRows_ = groupDim_ == 1 || isOneGroup ? space_.shape[0] : 1;
    }

    bool Holds() const
    {
        const bool isMatrix = !space_.reducesDown && !space_.reducesOuter && space_.lineRows <= 1;
        return isMatrix && space_.cols > 0 && Rows() > 0 &&
               (uses_.levels == Levels::kGroups || space_.dims == 1) &&
               All([&](const Tensor& tensor, Access access) { return Suits(tensor, access); });
    }

    Matrix AsMatrix(Computing computing) const
    {
        const bool leavesColumns = computing == Computing::kAlsoByColumns && !GoesByColumns();
        return {Rows(), groupRows_, leavesColumns ? Computing::kInRegisters : computing,
                problem_.reduces || First(Access::kPerRow) != nullptr, uses_.levels == Levels::kPieces};
    }

    Groups GroupsOf(uint16_t tileRows) const
    {
        Groups groups{};
        groups.groupRows = static_cast<uint16_t>(groupRows_);
        groups.inRunRows = RunRows(tileRows, /*ofInputs=*/true);
        groups.outRunRows = RunRows(tileRows, /*ofInputs=*/false);
        if (table_ != nullptr && table_->indices != kNoTensor) {
            groups.tableRows = table_->tableRows;
            groups.indexStride = static_cast<uint32_t>(Picker(*table_).stride[groupDim_]);
            groups.hasLongIndices = Picker(*table_).stored == Dtype::kInt64;
            groups.wraps = table_->indexing == Indexing::kWrappedRows;
        } else if (table_ != nullptr) {
            groups.tableRows = Period(*table_);
        }
        return groups;
    }

    const Tensor* First(Access access) const
    {
        const auto isIt = [=](const Use& use) { return use.access == access; };
        const Use* use = std::find_if(uses_.each.begin(), uses_.each.end(), isIt);
        return use == uses_.each.end() ? nullptr : problem_.tensors + use->tensor;
    }

private:
    int64_t Rows() const { return space_.rows * space_.outer; }

    template <typename Test>
    bool All(Test holds) const
    {
        return std::all_of(uses_.each.begin(), uses_.each.end(),
                           [&](const Use& use) { return holds(problem_.tensors[use.tensor], use.access); });
    }

    uint16_t RunRows(uint16_t tileRows, bool ofInputs) const
    {
        const auto holds = [&](auto test) {
            return All([&](const Tensor& tensor, Access access) {
                return access != Access::kRows ||
                       (&tensor < problem_.tensors + problem_.inputs) != ofInputs || test(tensor);
            });
        };
        if (holds([&](const Tensor& tensor) { return IsOneRun(space_, tensor, 0); })) {
            return tileRows;
        }
        const bool isAcross = groupRows_ * groupRows_ < tileRows &&
                              holds([&](const Tensor& tensor) { return tensor.stride[1] >= space_.cols; });
        return isAcross ? 0 : static_cast<uint16_t>(groupRows_);
    }

    // What steps from one group's row to the next.
    const Tensor& Picker(const Tensor& table) const
    {
        return table.indices == kNoTensor ? table : problem_.tensors[table.indices];
    }

    bool IsConstantFrom(const Tensor& tensor, int dim) const
    {
        return std::all_of(tensor.stride + dim, tensor.stride + space_.dims,
                           [](int64_t s) { return s == 0; });
    }

    // After so many groups, their rows begin again. It is 0 if they follow no such order.
    int64_t Period(const Tensor& tensor) const
    {
        return IsConstantFrom(tensor, 0)               ? 1
               : IsOneRun(space_, tensor, groupDim_)   ? Rows() / groupRows_
               : IsConstantFrom(tensor, groupDim_ + 1) ? space_.shape[groupDim_]
                                                       : 0;
    }

    // By the same indices as every other.
    bool IsPicked(const Tensor& tensor) const
    {
        const Tensor& own = Picker(tensor);
        const Tensor& indices = Picker(*table_);
        return table_->indices != kNoTensor && IsConstantFrom(tensor, 0) &&
               FitsAWord(tensor.tableStride, tensor) && tensor.tableRows == table_->tableRows &&
               tensor.indexing == table_->indexing && own.stored == indices.stored &&
               problem_.addresses[tensor.indices] == problem_.addresses[table_->indices] &&
               std::equal(own.stride, own.stride + space_.dims, indices.stride) &&
               IsOneRun(space_, own, groupDim_) && own.stride[groupDim_] <= INT32_MAX;
    }

    bool IsGroupRow(const Tensor& tensor) const
    {
        const int64_t period = Period(tensor);
        const int64_t stride = tensor.stride[groupDim_];
        return period > 0 && period == Period(*table_) && (groupRows_ == 1 || tensor.stride[0] == 0) &&
               (period == 1 || (stride >= space_.cols && FitsAWord(stride, tensor)));
    }

    bool Suits(const Tensor& tensor, Access access) const
    {
        const bool isPerRow = tensor.isReduced || tensor.colStride == 0 || space_.cols == 1;
        if (tensor.source != Source::kMemory || tensor.addsTo != kNoTensor ||
            (tensor.indices != kNoTensor) != (access == Access::kPickedRow) ||
            tensor.summed != (access == Access::kSummedRow) ||
            (access == Access::kPerRow ? !isPerRow : tensor.isReduced || tensor.colStride != 1)) {
            return false;
        }
        const int64_t stride = tensor.stride[0];
        switch (access) {
            case Access::kPickedRow:
                return IsPicked(tensor);
            case Access::kGroupRow:
                return IsGroupRow(tensor);
            case Access::kRows:
                return Rows() == 1 ||
                       (stride >= space_.cols && FitsAWord(stride, tensor) &&
                        FitsAWord(tensor.stride[groupDim_], tensor) && IsOneRun(space_, tensor, groupDim_));
            case Access::kPerRow:
                return Rows() == 1 || (stride == 1 && IsOneRun(space_, tensor, 0));
            default:
                return access == Access::kSummedRow || IsConstantFrom(tensor, 0);
        }
    }

    // Along such rows a register would be half empty or more. Gathers from even strides meet in the banks.
    bool GoesByColumns() const
    {
        const bool isShort = space_.cols < (space_.cols % 4 == 0 ? kRepeatLanes / 2 : kRepeatLanes);
        // A sum's order, and so a row's result, must not depend on its batch.
        return isShort && (problem_.reduces || Rows() > space_.cols) &&
               All([&](const Tensor& tensor, Access access) {
                   return access != Access::kRows || tensor.stride[0] == space_.cols || Rows() == 1;
               });
    }

    const Problem& problem_;
    const Space& space_;
    const Uses& uses_;
    const int groupDim_;  // the one that steps from group to group
    const Tensor* table_;
    int64_t groupRows_;
};

// A sum's rounding errors grow with its terms: tiles, or in registers single rows.
Sums AllocateSums(const Problem& problem, const Matrix& matrix, const Blocks& blocks)
{
    constexpr int64_t kRowsPerSum = 128;
    const RowTiling& tiling = blocks.tiling;
    const int64_t rows = matrix.computing == Computing::kOnTiles ? kTilesPerSum * tiling.tileRows
                                                                 : RoundUp(kRowsPerSum, tiling.tileRows);
    const int64_t count = DivideUp(LongestBlock(tiling) * matrix.groupRows, rows);
    for (int at = problem.inputs; at < problem.inputs + problem.outputs; ++at) {
        if (Tensor& output = problem.tensors[at]; output.summed) {
            output.tableRows = blocks.cores * count;
            problem.addresses[at] =
                problem.workspace.Allocate(output.tableRows * tiling.rowLength * kLaneBytes);
        }
    }
    return {static_cast<uint32_t>(count), static_cast<uint32_t>(rows)};
}

}  // namespace

std::optional<Blocks> SplitIntoBlocks(const Problem& problem, const Uses& uses,
                                      std::initializer_list<Instance> instances, const Work& work,
                                      Computing computing, const TilingOptions& options)
{
    const auto isStoredAs = [&](const Use& use, Dtype dtype) {
        return problem.tensors[use.tensor].stored == dtype;
    };
    const Instance* instance = std::find_if(instances.begin(), instances.end(), [&](const Instance& one) {
        return std::equal(uses.each.begin(), uses.each.end(), one.dtypes.begin(), isStoredAs);
    });
    const Match match(problem, uses);
    if (instance == instances.end() || !match.Holds()) {
        return std::nullopt;
    }
    const Matrix matrix = match.AsMatrix(computing);
    std::optional<Blocks> blocks = TileMatrix(problem, matrix, *instance, work, options);
    if (blocks && uses.levels == Levels::kGroups) {
        blocks->groups = match.GroupsOf(blocks->tiling.tileRows);
    }
    if (blocks && match.First(Access::kSummedRow) != nullptr) {
        blocks->sums = AllocateSums(problem, matrix, *blocks);
    }
    return blocks;
}

uint32_t RowStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(problem.tensors[tensor].stride[0]);
}

uint32_t GroupStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(problem.tensors[tensor].stride[HasInnerGroups(problem)]);
}

uint32_t TableStride(const Problem& problem, int tensor)
{
    return static_cast<uint32_t>(problem.tensors[tensor].tableStride);
}

}  // namespace opgen::rows
