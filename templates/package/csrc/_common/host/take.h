// Copying rows that are looked up, with no kernel of the operator's own.
#pragma once

#include "_common/host/row_launch.h"

namespace opgen {

// False, with nothing launched, unless the rows, their indices and the target are contiguous.
bool TakeRows(const TorchCall& call, const PlainCopy& copy);

}  // namespace opgen
