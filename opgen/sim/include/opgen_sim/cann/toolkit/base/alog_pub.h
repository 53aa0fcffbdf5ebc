// Only errors are logged. They become the message of a refused call.
#pragma once

#include <cstdint>

#include "base/log_types.h"
#include "opgen_sim/cann/error_log.h"

inline int32_t AlogCheckDebugLevel(uint32_t /*module*/, int32_t level) { return level == DLOG_ERROR; }

#define AlogRecord(module, type, level, ...) \
    ((level) == DLOG_ERROR ? ::opgen_sim::cann::LogError({__FILE__, __LINE__}, __VA_ARGS__) : void())
