// The log and check macros of an operator's host code.
#pragma once

#include <cinttypes>
#include <sstream>
#include <vector>

#include "exe_graph/runtime/extended_kernel_context.h"
#include "opgen_sim/cann/error_log.h"

namespace Ops::Base {

std::string ToString(ge::DataType type);
std::string ToString(ge::Format format);
std::string ToString(const gert::Shape& shape);

// What may name the operator in a message.
inline std::string GetOpInfo(const std::string& name) { return name; }
inline std::string GetOpInfo(const char* name) { return name ? name : "nil"; }
inline std::string GetOpInfo(const gert::ExtendedKernelContext* context)
{
    return context ? context->GetNodeName() : "nil";
}

}  // namespace Ops::Base

#ifndef likely
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)
#endif

#define OPGEN_SIM_OP_LOG(level, op, ...)        \
    do {                                        \
        (void)sizeof(Ops::Base::GetOpInfo(op)); \
        OPGEN_SIM_LOG_##level(__VA_ARGS__);     \
    } while (0)
#define OP_LOGD(op, ...) OPGEN_SIM_OP_LOG(NOTHING, op, __VA_ARGS__)
#define OP_LOGI(op, ...) OPGEN_SIM_OP_LOG(NOTHING, op, __VA_ARGS__)
#define OP_LOGW(op, ...) OPGEN_SIM_OP_LOG(NOTHING, op, __VA_ARGS__)
#define OP_LOGE(op, ...) OPGEN_SIM_OP_LOG(ERROR, op, __VA_ARGS__)
#define OP_LOGE_WITHOUT_REPORT OP_LOGE

#define OP_CHECK_IF(condition, log, leave) \
    do {                                   \
        if (condition) {                   \
            log;                           \
            leave;                         \
        }                                  \
    } while (0)

#define OP_CHECK_NULL_WITH_CONTEXT(context, pointer) \
    OP_CHECK_IF((pointer) == nullptr, OP_LOGE(context, "%s is null", #pointer), return ge::GRAPH_FAILED)

#define OPGEN_SIM_LOG_INVALID(property, joint, op, parameter, found, expected)               \
    OP_LOGE(op, "invalid " property " of %s: %s" joint "%s", std::string(parameter).c_str(), \
            std::string(found).c_str(), std::string(expected).c_str())
#define OP_LOGE_FOR_INVALID_DTYPE(...) OPGEN_SIM_LOG_INVALID("dtype", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE(...) OPGEN_SIM_LOG_INVALID("shape", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM(...) OPGEN_SIM_LOG_INVALID("rank", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE(...) OPGEN_SIM_LOG_INVALID("size", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE(...) OPGEN_SIM_LOG_INVALID("value", ", expected ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPE_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("dtype", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_DTYPES_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("dtypes", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPE_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("shape", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPES_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("shapes", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPEDIM_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("rank", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_SHAPESIZE_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("size", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUE_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("value", ". ", __VA_ARGS__)
#define OP_LOGE_FOR_INVALID_VALUES_WITH_REASON(...) OPGEN_SIM_LOG_INVALID("values", ". ", __VA_ARGS__)
