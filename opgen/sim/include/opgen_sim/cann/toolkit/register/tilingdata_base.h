#pragma once

#include "register/op_impl_registry.h"

namespace optiling {
}

#define BEGIN_TILING_DATA_DEF(name)                                                          \
    static_assert(false,                                                                     \
                  "[unsupported] the simulator has no BEGIN_TILING_DATA_DEF: share a plain " \
                  "struct with the kernel, and name it in REGISTER_TILING_DEFAULT");         \
    struct name {
#define TILING_DATA_FIELD_DEF(...)
#define TILING_DATA_FIELD_DEF_ARR(...)
#define TILING_DATA_FIELD_DEF_STRUCT(...)
#define END_TILING_DATA_DEF }
#define REGISTER_TILING_DATA_CLASS(...)
