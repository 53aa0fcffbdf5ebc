#pragma once

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

// Gives the first output, and no other, the first input's shape.
ge::graphStatus InferShape4Elewise(gert::InferShapeContext* context);

}  // namespace Ops::Base
