// Times generated Tile functions. Each line is a case and its nanoseconds for a
// call.
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <vector>

#include "adamw_step/dav-2201/adamw_step_tiling.cpp"
#include "add/dav-2201/add_tiling.cpp"
#include "gelu/dav-2201/gelu_tiling.cpp"
#include "layer_norm/dav-2201/layer_norm_tiling.cpp"
#include "pow/dav-2201/pow_tiling.cpp"
#include "softmax/dav-2201/softmax_tiling.cpp"
#include "sqrt/dav-2201/sqrt_tiling.cpp"
#include "sum/dav-2201/sum_tiling.cpp"

namespace {

using namespace opgen;
using namespace ascend_ops_csrc;

constexpr int kCores = 48;
constexpr int kCalls = 2000;
constexpr int kRounds = 200;

// Every tensor is of one dtype, every number is 1, and every text is its
// default.
struct PlainCall final : Call {
    explicit PlainCall(Dtype stored) : dtype(stored) {}
    [[noreturn]] void Refuse(const std::string&) const override { std::abort(); }
    bool Has(int) const override { return true; }
    Type TypeOf(int) const override { return {dtype, Rank::kDimensioned}; }
    Number NumberOf(int) const override { return 1; }
    bool TextIs(int, const char* text) const override { return text[0] == 'n'; }
    int64_t Dim(int) const override { return 2; }
    int64_t Size(int, int) const override { return 1; }
    Dtype DefaultFloat() const override { return Dtype::kFloat32; }
    Dtype dtype;
};

template <typename Function>
void Time(const char* name, const Function& function)
{
    double best = 1e9;
    for (int round = 0; round < kRounds; ++round) {
        const auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < kCalls; ++call) {
            const auto plan = function(call);
            asm volatile("" : : "r"(&plan) : "memory");
        }
        const std::chrono::duration<double, std::nano> spent = std::chrono::steady_clock::now() - start;
        best = std::min(best, spent.count() / kCalls);
    }
    std::printf("%s\t%.0f\n", name, best);
}

enum class Second { kDense, kRow, kColumn, kTransposed };

// No two calls in a round have one shape.
template <typename Tile>
void TimeTile(const char* name, Tile tile, Dtype dtype, int64_t side, Second second = Second::kDense)
{
    const PlainCall call(dtype);
    uint8_t memory = 0;
    std::vector<TensorView> tensors(8, TensorView{&memory, dtype, 0, {1, side}});
    Problem problem{call, second == Second::kDense ? 1 : 2, {side, side}, tensors.data(), kCores};
    int64_t* strides = tensors[1].stride;
    Time(name, [&](int number) {
        const int64_t rows = side + number;
        if (second == Second::kDense) {
            problem.shape[0] = side * side + number;
        } else {
            problem.shape[1] = rows;
            strides[0] = second == Second::kRow ? 1 : second == Second::kColumn ? 0 : rows;
            strides[1] = second == Second::kRow ? 0 : 1;
        }
        return tile(problem);
    });
}

struct NoWorkspace final : rows::Workspace {
    uint8_t* Allocate(int64_t) override { return nullptr; }
};

// A matrix, so many weights, and a result: a matrix too, or a value for each row.
template <typename Tile>
void TimeRows(const char* name, Tile tile, int64_t rowCount, int64_t cols, int weights = 0,
              bool isReduced = false)
{
    const PlainCall call(Dtype::kFloat32);
    NoWorkspace workspace;
    rows::Tensor plain{};
    plain.colStride = 1;
    plain.indices = plain.partner = plain.addsTo = rows::kNoTensor;
    plain.elementBytes = 4;
    plain.stored = Dtype::kFloat32;
    plain.source = Source::kMemory;
    plain.moves = true;
    std::vector<rows::Tensor> tensors(2 + weights, plain);
    tensors.front().stride[0] = rowCount > 1 ? cols : 0;
    tensors.back().stride[0] = isReduced ? 1 : tensors.front().stride[0];
    tensors.back().colStride = !isReduced;
    tensors.back().isReduced = isReduced;
    for (rows::Tensor& tensor : tensors) {
        tensor.run = rowCount;
    }
    uint8_t memory[64];
    uint8_t* addresses[8] = {memory, memory + 16, memory + 32, memory + 48};
    const rows::Space space{cols, rowCount, 1, {rowCount}, 1, 1, false, false};
    const rows::Problem problem{call,           space,     true,      1 + weights, 1,
                                tensors.data(), addresses, workspace, kCores};
    Time(name, [&](int) { return tile(problem); });
}

}  // namespace

// As an operator's Prepare does: the general kernel's tiling follows if no other takes the call.
#define TILING(op, Problem, specialised, general_)                   \
    [](const Problem& problem) {                                     \
        if (op::Plan plan{}; op::host::specialised(problem, plan)) { \
            return plan.key;                                         \
        }                                                            \
        op::general::Plan plan{};                                    \
        op::host::general_(problem, plan);                           \
        return plan.key;                                             \
    }
#define POINTWISE(op) TILING(op, Problem, TileContiguous, TileGeneral)
#define ROWS(op, n) TILING(op, rows::Problem, TileMatrices##n, TileGeneral##n)

int main()
{
    Time("baseline: a share for each core and a fixed tile", [](int number) {
        const int64_t elements = 4096 * 4096 + number;
        const int64_t cores = std::min<int64_t>(kCores, (elements + 1023) / 1024);
        return (elements + cores - 1) / cores;
    });
    TimeTile("sqrt, 1K", POINTWISE(sqrt_op), Dtype::kFloat32, 32);
    TimeTile("sqrt, 64M", POINTWISE(sqrt_op), Dtype::kFloat32, 8192);
    TimeTile("add, float16, 1M", POINTWISE(add_op), Dtype::kFloat16, 1024);
    TimeTile("add, float16, 64M", POINTWISE(add_op), Dtype::kFloat16, 8192);
    TimeTile("add, int64, 64M", POINTWISE(add_op), Dtype::kInt64, 8192);
    TimeTile("add, a broadcast row", POINTWISE(add_op), Dtype::kFloat32, 4096, Second::kRow);
    TimeTile("add, a broadcast column", POINTWISE(add_op), Dtype::kFloat32, 4096, Second::kColumn);
    TimeTile("add, a transposed input", POINTWISE(add_op), Dtype::kFloat32, 4096, Second::kTransposed);
    TimeTile("gelu, 64M", POINTWISE(gelu_op), Dtype::kFloat32, 8192);
    TimeTile("pow, 64M", POINTWISE(pow_op), Dtype::kFloat32, 8192);
    TimeTile("adamw_step, 64M", POINTWISE(adamw_step_op), Dtype::kFloat32, 8192);
    TimeRows("layer_norm, 1 x 1024", ROWS(layer_norm_op, 0), 1, 1024, 2);
    TimeRows("layer_norm, 256 x 1024", ROWS(layer_norm_op, 0), 256, 1024, 2);
    TimeRows("layer_norm, 65536 x 1024", ROWS(layer_norm_op, 0), 65536, 1024, 2);
    TimeRows("layer_norm, 8192 x 8192", ROWS(layer_norm_op, 0), 8192, 8192, 2);
    TimeRows("layer_norm, 4096 x 16384", ROWS(layer_norm_op, 0), 4096, 16384, 2);
    TimeRows("softmax, 16384 x 4096", ROWS(softmax_op, 1), 16384, 4096);
    TimeRows("softmax, 2048 x 32768", ROWS(softmax_op, 1), 2048, 32768);
    TimeRows("softmax, 256 x 151936", ROWS(softmax_op, 1), 256, 151936);
    TimeRows("sum, 8192 x 8192", ROWS(sum_op, 0), 8192, 8192, 0, true);
    TimeRows("sum, 1 x 64M", ROWS(sum_op, 0), 1, 1 << 26, 0, true);
}
