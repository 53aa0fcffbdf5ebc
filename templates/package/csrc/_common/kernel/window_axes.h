// The taps of a window along one dimension, on the scalar unit, in PyTorch's arithmetic.
#pragma once

#include "_common/kernel/basics.h"
#include "_common/tiling/window_layout.h"

namespace opgen {

constexpr int32_t kNoTap = -1;

struct Window {
    int32_t first;
    int32_t taps;
    float share;  // of a mean: its factor. Of a linear resampling: the second tap's weight.
};

__aicore__ inline Window WindowOfOutput(const WindowAxis& axis, int32_t output)
{
    if (axis.kind == Windowing::kLinear) {
        const float at = static_cast<float>(output);
        const float unclamped = axis.option ? axis.scale * at : axis.scale * (at + 0.5f) - 0.5f;
        const float place = unclamped < 0.0f ? 0.0f : unclamped;
        const int32_t first = Min(static_cast<int32_t>(place), axis.inputs - 1);
        return {first, 2, Min(place - static_cast<float>(first), 1.0f)};
    }
    if (axis.kind == Windowing::kNearestOne) {
        const float place = (static_cast<float>(output) + (axis.option ? 0.5f : 0.0f)) * axis.scale;
        return {Min(static_cast<int32_t>(place), axis.inputs - 1), 1, 1.0f};
    }
    if (axis.kind == Windowing::kAdaptiveMax || axis.kind == Windowing::kAdaptiveMean) {
        const int64_t start = int64_t{output} * axis.inputs;
        const int32_t first = static_cast<int32_t>(start / axis.outputs);
        const int32_t taps = static_cast<int32_t>(CeilDiv(start + axis.inputs, axis.outputs)) - first;
        return {first, taps, 1.0f / static_cast<float>(taps)};
    }
    const int32_t first = output * axis.stride - axis.padding;
    if (axis.scale != 0.0f) {
        return {first, axis.kernel, axis.scale};
    }
    const int32_t margin = axis.option ? axis.padding : 0;
    const int32_t counted = Min(first + axis.kernel, axis.inputs + margin) + Min(-first, margin);
    return {first, axis.kernel, 1.0f / static_cast<float>(counted)};
}

// Either way: from the inputs to the outputs, or for a gradient, back.
class Axis {
public:
    __aicore__ inline Axis(const WindowAxis& axis, bool isTransposed)
        : sources(isTransposed ? axis.outputs : axis.inputs),
          results(isTransposed ? axis.inputs : axis.outputs),
          axis_(axis),
          isTransposed_(isTransposed)
    {
    }

    __aicore__ inline Window WindowAt(int32_t place) const
    {
        return isTransposed_ ? Readers(place) : WindowOfOutput(axis_, place);
    }

    // Where a tap lies, or kNoTap.
    __aicore__ inline int32_t Source(const Window& window, int32_t tap) const
    {
        int32_t at = window.first + tap * (isTransposed_ ? 1 : axis_.dilation);
        at = axis_.kind == Windowing::kLinear ? Min(at, sources - 1) : at;
        return tap < window.taps && static_cast<uint32_t>(at) < static_cast<uint32_t>(sources) ? at : kNoTap;
    }

    __aicore__ inline float Weight(const Window& window, int32_t place, int32_t tap) const
    {
        const Window own = isTransposed_ ? WindowOfOutput(axis_, window.first + tap) : window;
        if (axis_.kind != Windowing::kLinear) {
            return own.share;
        }
        if (!isTransposed_) {
            return tap == 0 ? 1.0f - own.share : own.share;
        }
        const int32_t second = Min(own.first + axis_.dilation, axis_.inputs - 1);
        return (place == own.first ? 1.0f - own.share : 0.0f) + (place == second ? own.share : 0.0f);
    }

    const int32_t sources;
    const int32_t results;

private:
    // The outputs whose windows hold an input. Windows only move forwards, so it walks there from a guess.
    __aicore__ inline Window Readers(int32_t input) const
    {
        int32_t first = static_cast<int32_t>(int64_t{input} * axis_.outputs / axis_.inputs);
        while (first > 0 && LastInput(first - 1) >= input) {
            --first;
        }
        while (first < axis_.outputs && LastInput(first) < input) {
            ++first;
        }
        int32_t end = first;
        while (end < axis_.outputs && WindowOfOutput(axis_, end).first <= input) {
            ++end;
        }
        return {first, end - first, 1.0f};
    }

    __aicore__ inline int32_t LastInput(int32_t output) const
    {
        const Window window = WindowOfOutput(axis_, output);
        return window.first + (window.taps - 1) * axis_.dilation;
    }

    const WindowAxis& axis_;
    const bool isTransposed_;
};

}  // namespace opgen
