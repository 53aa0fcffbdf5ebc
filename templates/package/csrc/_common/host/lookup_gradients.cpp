#include "_common/host/lookup_gradients.h"

#include <ATen/ops/empty.h>

#include "_common/host/platform.h"
#include "_common/host/task.h"
#include "_common/tiling/scatter_add.h"

namespace opgen {
namespace {

void ScatterRows(const TorchCall& call, const at::Tensor& table, const at::Tensor& rows,
                 const TensorPart& given)
{
    at::Tensor indices =
        given.owner.defined() ? given.Tensor().contiguous() : at::empty({}, table.options().dtype(at::kLong));
    if (!given.owner.defined()) {
        indices.copy_(at::empty({}, at::kLong).fill_(given.number.Integer()));
    }
    const auto address = [](const at::Tensor& tensor) { return static_cast<uint8_t*>(tensor.data_ptr()); };
    const ScatterAdd problem{address(table),
                             address(rows),
                             address(indices),
                             *FromTorch(indices.scalar_type()),
                             indices.numel(),
                             table.size(0),
                             table.numel() / table.size(0),
                             VectorCores()};
    Enqueue(call, PrepareScatterAdd(problem));
}

}  // namespace

void LookupGradientStages(const TorchOp& op, const TorchCall& call, const Destinations& destinations)
{
    LaunchGradientStages(op, call, destinations, ScatterRows);
}

}  // namespace opgen
