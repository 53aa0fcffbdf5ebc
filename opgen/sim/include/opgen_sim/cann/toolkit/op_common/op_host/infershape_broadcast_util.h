#pragma once

#include <vector>

#include "exe_graph/runtime/infer_shape_context.h"

namespace Ops::Base {

// These give the first output, and no other, the broadcast of the first two or `inputs` inputs.
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context);
ge::graphStatus InferShape4Broadcast(gert::InferShapeContext* context, size_t inputs);

bool BroadcastShape(const gert::Shape* first, const gert::Shape* second, gert::Shape* result);
bool BroadcastShape(const std::vector<const gert::Shape*>& shapes, gert::Shape* result);

}  // namespace Ops::Base
