// What function_bodies.py turns `__ubuf__ T name[N];` and `extern __ubuf__ T name[];` into.
#pragma once

#include <type_traits>

#include "opgen_sim/calls/buffers.h"

#define OPGEN_SIM_UB_ARRAY_CALL {"a __ubuf__ array", {__FILE__, __LINE__}}

#define OPGEN_SIM_STATIC_UB(name, ...)                          \
    static const char name##_identity = 0;                      \
    auto& name = *static_cast<std::add_pointer_t<__VA_ARGS__>>( \
        ::opgen_sim::StaticUb(&name##_identity, sizeof(__VA_ARGS__), OPGEN_SIM_UB_ARRAY_CALL));

#define OPGEN_SIM_DYNAMIC_UB(name, ...)                                                                      \
    auto* const name =                                                                                       \
        static_cast<std::decay_t<__VA_ARGS__>>(::opgen_sim::DynamicUb(OPGEN_SIM_UB_ARRAY_CALL));
