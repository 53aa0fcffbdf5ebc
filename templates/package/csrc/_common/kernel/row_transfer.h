// Copying exactly one tensor's part of a box between GM and UB, a run of rows at a time.
#pragma once

#include "_common/kernel/gm_copy.h"
#include "_common/kernel/row_walk.h"
#include "_common/kernel/table_rows.h"

namespace opgen::rows {

// Rows of a box that follow each other by one stride. In its queue, each run starts a block.
struct Run {
    uint32_t row = 0;
    uint32_t rows = 0;
    uint32_t element = 0;  // where it starts in its queue
    uint32_t elements = 0;

    __aicore__ inline bool Next(const Tensor& tensor, const Box& box)
    {
        row += rows;
        element += elements;
        if (row >= box.rows) {
            return false;
        }
        rows = static_cast<uint32_t>(
            Min<int64_t>(box.rows - row, tensor.run - (box.firstRow + row) % tensor.run));
        const uint32_t step =
            tensor.elementBytes < kLaneBytes ? kBlockBytes / tensor.elementBytes : kBlockLanes;
        elements = tensor.colStride == 0
                       ? AlignUp(DistinctRows(tensor), step)
                       : DistinctRows(tensor) * box.pitch * static_cast<uint32_t>(tensor.colStride);
        return true;
    }

    __aicore__ inline uint32_t DistinctRows(const Tensor& tensor) const
    {
        return tensor.stride[0] == 0 ? 1 : rows;
    }
};

// What all the runs of a box take up in their queue.
__aicore__ inline uint32_t QueuedElements(const Tensor& tensor, const Box& box)
{
    uint32_t elements = 0;
    for (Run run; run.Next(tensor, box);) {
        elements += run.elements;
    }
    return elements;
}

// Of the first element of one of the box's rows.
__aicore__ inline int64_t Offset(const Space& space, const Tensor& tensor, const Box& box, uint32_t row)
{
    int64_t offset = tensor.origin + box.firstCol * tensor.colStride;
    int64_t rest = box.firstRow + row;
    for (int dim = 0; dim < space.dims; ++dim) {
        rest = dim == space.rowDims ? box.outer : rest;
        if (dim + 1 == space.rowDims || dim + 1 == space.dims) {  // the outermost needs no division
            offset += rest * tensor.stride[dim];
        } else {
            offset += rest % space.shape[dim] * tensor.stride[dim];
            rest /= space.shape[dim];
        }
    }
    return offset;
}

// `count` pieces of `bytes` each. They start `gmStep` and `ubStep` bytes apart.
template <Direction kDirection>
__aicore__ inline void CopyPieces(const Bytes& ub, GM_ADDR address, uint32_t count, uint32_t bytes,
                                  uint32_t gmStep, uint32_t ubStep, bool bypassesL2 = false)
{
    const bool isOne = count == 1 || (gmStep == bytes && ubStep == bytes);
    const CopiedPieces apart{count, bytes, gmStep - bytes, (ubStep - bytes) / kBlockBytes};
    CopyGm<kDirection>(ub, address, isOne ? CopiedPieces{1, count * bytes} : apart, bypassesL2);
}

// The elements that a narrow tensor has in a box: one for each narrow value, or one for all.
__aicore__ inline uint32_t NarrowElements(const Space& space, const Tensor& tensor, const Box& box)
{
    return space.reducesDown ? (tensor.colStride == 0 ? 1 : box.cols)
                             : (tensor.stride[0] == 0 ? 1 : box.rows);
}

__aicore__ inline bool IsPlainRow(const Tensor& tensor)
{
    return !tensor.narrow && tensor.colStride == 1 && tensor.indices == kNoTensor;
}

// One copy in place of two, if the box is one row and the inputs are its neighbouring chunks.
__aicore__ inline bool LoadNeighbours(const Space& space, const Tensor* pair, GM_ADDR* addresses,
                                      const Box& box, const Bytes& queue)
{
    const uint32_t size = pair[0].elementBytes;
    const uint32_t bytes = box.cols * size;
    if (box.rows != 1 || addresses[1] != addresses[0] + bytes || pair[1].elementBytes != size ||
        !IsPlainRow(pair[0]) || !IsPlainRow(pair[1])) {
        return false;
    }
    const int64_t offset = Offset(space, pair[0], box, 0);
    if (offset != Offset(space, pair[1], box, 0)) {
        return false;
    }
    CopyPieces<Direction::kIn>(queue[pair[0].raw], addresses[0] + offset * size, 2, bytes, bytes,
                               pair[1].raw - pair[0].raw, pair[0].bypassesL2 && pair[1].bypassesL2);
    return true;
}

template <Direction kDirection>
__aicore__ inline void TransferBox(const Space& space, const Tensor* tensors, GM_ADDR* addresses, int number,
                                   const Box& box, const Bytes& queue)
{
    const Tensor& tensor = tensors[number];
    const uint32_t size = tensor.elementBytes;
    if (tensor.narrow) {
        CopyPieces<kDirection>(queue[tensor.raw], addresses[number] + Offset(space, tensor, box, 0) * size, 1,
                               NarrowElements(space, tensor, box) * size, 0, 0);
        return;
    }
    const uint32_t colStride = static_cast<uint32_t>(tensor.colStride);
    for (Run run; run.Next(tensor, box);) {
        int64_t offset = Offset(space, tensor, box, run.row);
        if (tensor.indices != kNoTensor) {
            const Tensor& indices = tensors[tensor.indices];
            const int64_t at = Offset(space, indices, box, run.row);
            offset +=
                tensor.tableStride * TableRow(addresses[tensor.indices], indices.stored == Dtype::kInt64, at,
                                              tensor.tableRows, tensor.wraps);
        }
        const Bytes ub = queue[tensor.raw + run.element * size];
        GM_ADDR gm = addresses[number] + offset * size;
        if (colStride == 0) {
            CopyPieces<kDirection>(ub, gm, 1, run.DistinctRows(tensor) * size, 0, 0);
        } else {
            const uint32_t span = (box.cols - 1) * colStride + (tensor.paired ? 2 : 1);
            CopyPieces<kDirection>(ub, gm, run.DistinctRows(tensor), span * size,
                                   static_cast<uint32_t>(tensor.stride[0] * size),
                                   box.pitch * colStride * size, tensor.bypassesL2);
        }
    }
}

}  // namespace opgen::rows
