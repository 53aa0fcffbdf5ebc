// The errors that an operator logs. They become the message of a refused call.
#pragma once

#include <string>

#include "opgen_sim/calls/types.h"

namespace opgen_sim::cann {

void LogError(Site site, const char* format, ...) __attribute__((format(printf, 2, 3)));

// For the lower levels, whose arguments are compiled but not evaluated.
void LogNothing(const char* format, ...) __attribute__((format(printf, 1, 2)));

// This thread's errors since the last call, each after a line break.
std::string TakeLoggedErrors();

}  // namespace opgen_sim::cann

// The empty string makes a format that is no literal a compile error, as it is in CANN.
#define OPGEN_SIM_LOG_ERROR(...) ::opgen_sim::cann::LogError({__FILE__, __LINE__}, "" __VA_ARGS__)
#define OPGEN_SIM_LOG_NOTHING(...) (false ? ::opgen_sim::cann::LogNothing("" __VA_ARGS__) : void())
