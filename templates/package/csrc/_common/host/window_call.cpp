#include "_common/host/window_call.h"

#include <ATen/ops/empty.h>

#include "_common/host/task.h"

namespace opgen {
namespace {

bool IsDensePart(const TensorPart& part)
{
    return part.layout.strides == Strided::Contiguous(part.layout.sizes).strides;
}

// The inputs for each output, as PyTorch rounds it.
float ResamplingScale(const WindowAxis& axis, double factor)
{
    if (axis.kind == Windowing::kLinear && axis.option) {
        return axis.outputs > 1 ? static_cast<float>(axis.inputs - 1) / static_cast<float>(axis.outputs - 1)
                                : 0;
    }
    return factor > 0 ? static_cast<float>(1 / factor)
                      : static_cast<float>(axis.inputs) / static_cast<float>(axis.outputs);
}

WindowAxis AxisOf(const TorchCall& call, int slot)
{
    const ShapeValue& windows = call.ShapeValueOf(slot);
    const auto at = [&](int list, int64_t place) { return call.SymSize(list, Sym(place)).Integer(); };
    const int64_t inputs = at(windows.parent, windows.dims[0]);
    const int64_t outputs = at(slot, windows.dims[0]);
    const int64_t kernel = at(windows.indices, 0);
    const int64_t padding = at(windows.indices, 2);
    const int64_t dilation = kernel > 1 ? at(windows.indices, 3) : 1;
    call.Require(std::max({inputs, outputs, kernel, padding, dilation}) < kLongestAxis &&
                     inputs + 2 * padding + kernel * dilation < kLongestAxis,
                 "windows take a dimension of fewer than 2^29 elements, with its padding and a window");
    // Any longer stride leaves one window too.
    const int64_t stride = std::min(at(windows.indices, 1), inputs + 2 * padding + 1);
    WindowAxis axis{static_cast<int32_t>(inputs),
                    static_cast<int32_t>(outputs),
                    static_cast<int32_t>(kernel),
                    static_cast<int32_t>(stride),
                    static_cast<int32_t>(padding),
                    static_cast<int32_t>(dilation),
                    /*scale=*/1,
                    windows.windowing,
                    /*option=*/at(windows.indices, 4) != 0};
    if (axis.kind == Windowing::kMean) {
        axis.scale = static_cast<float>(windows.factor);
    } else if (axis.kind == Windowing::kLinear && inputs == outputs) {  // PyTorch takes each element twice
        axis.dilation = 0;
        axis.option = true;
    } else if (axis.kind == Windowing::kLinear || axis.kind == Windowing::kNearestOne) {
        axis.scale = ResamplingScale(axis, windows.factor);
    }
    return axis;
}

}  // namespace

WindowAxis KeptAxis(int64_t size)
{
    const int32_t count = static_cast<int32_t>(size);
    return {count,          count,       /*kernel=*/1,    /*stride=*/1, /*padding=*/0,
            /*dilation=*/1, /*scale=*/1, Windowing::kMax, false};
}

WindowCall::WindowCall(const TorchCall& call, int slot, const TensorPart& output)
    : result(output), call_(call), output_(output)
{
    for (int64_t dim = call.ShapeValueOf(slot).dims[0]; dim < 0;
         ++dim, slot = call.ShapeValueOf(slot).parent) {
        axes.insert(axes.begin(), AxisOf(call, slot));
    }
    const Integers& sizes = output.layout.sizes;
    planes = CountOf({sizes.begin(), sizes.end() - static_cast<int>(axes.size())});
    if (output.summed || !IsDensePart(output)) {
        result = New(sizes, output.dtype);
    }
}

TensorPart WindowCall::New(const Integers& sizes, Dtype dtype) const
{
    return TensorPart(at::empty(sizes, at::device(call_.Device()).dtype(ToTorch(dtype))));
}

TensorPart WindowCall::Dense(const TensorPart& input) const
{
    const Integers& sizes = input.layout.sizes;
    const bool isNumber = input.source == Source::kNumber;
    if (sizes.empty() || (!isNumber && IsDensePart(input))) {  // one with no elements comes without sizes
        return input;
    }
    const TensorPart stored =
        isNumber ? TensorPart(NumberOnDevice(call_, input.number, Dtype::kFloat32)).Expanded(sizes) : input;
    const TensorPart copy = New(sizes, stored.dtype);
    CopyPart(call_, copy, stored);
    return copy;
}

std::vector<TensorPart> WindowCall::Finish() const
{
    if (!output_.summed && !IsDensePart(output_)) {
        CopyPart(call_, output_, result);
    }
    return {output_.summed ? result : TensorPart()};
}

}  // namespace opgen
