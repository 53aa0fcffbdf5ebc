// The tensors that a call's results go to. Meta and the NPU share this, so they agree in shape and strides.
#pragma once

#include "_common/host/torch_call.h"

namespace opgen {

// Checks shapes and dtypes first, and then allocates or resizes. A gradient that is still to be summed to the
// shape of its argument, in `summedTo`, is float32.
Destinations MakeDestinations(const TorchCall& call, Variant variant, c10::ArrayRef<int> summedTo);

// What the schema returns.
using ReturnValues = c10::SmallVector<c10::IValue, 2>;
ReturnValues Returns(const TorchCall& call, Variant variant, Destinations&& destinations);

}  // namespace opgen
