#pragma once

#include "opgen_sim/cann/error_log.h"

#define REPORT_INNER_ERR_MSG(code, ...) ::opgen_sim::cann::LogError({__FILE__, __LINE__}, __VA_ARGS__)
