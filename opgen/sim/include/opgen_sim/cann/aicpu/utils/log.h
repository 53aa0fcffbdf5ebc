// The log and check macros of an AI CPU kernel. The checks are statements that need no semicolon, as in CANN.
#pragma once

#include "opgen_sim/cann/error_log.h"

#define KERNEL_LOG_DEBUG OPGEN_SIM_LOG_NOTHING
#define KERNEL_LOG_INFO OPGEN_SIM_LOG_NOTHING
#define KERNEL_LOG_WARN OPGEN_SIM_LOG_NOTHING
#define KERNEL_LOG_EVENT OPGEN_SIM_LOG_NOTHING
#define KERNEL_LOG_ERROR OPGEN_SIM_LOG_ERROR

#define OPGEN_SIM_RETURN_IF(failed, result, ...) \
    if (failed) {                                \
        KERNEL_LOG_ERROR(__VA_ARGS__);           \
        return result;                           \
    }
#define KERNEL_CHECK_FALSE(condition, status, ...) OPGEN_SIM_RETURN_IF(!(condition), status, __VA_ARGS__)
#define KERNEL_CHECK_FALSE_VOID(condition, ...) OPGEN_SIM_RETURN_IF(!(condition), , __VA_ARGS__)
#define KERNEL_CHECK_NULLPTR(pointer, status, ...) \
    OPGEN_SIM_RETURN_IF(pointer == nullptr, status, __VA_ARGS__)
#define KERNEL_CHECK_NULLPTR_VOID(pointer, ...) OPGEN_SIM_RETURN_IF(pointer == nullptr, , __VA_ARGS__)
// CANN's variable has this name too, so `KERNEL_HANDLE_ERROR(ret, ...)` reads itself there. Here it does not
// compile.
#define KERNEL_HANDLE_ERROR(call, ...) OPGEN_SIM_RETURN_IF(const auto ret = uint32_t(call), ret, __VA_ARGS__)
#define KERNEL_CHECK_ERROR(call) OPGEN_SIM_RETURN_IF(const auto ret = uint32_t(call), ret, "%s failed", #call)
