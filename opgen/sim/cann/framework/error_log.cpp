#include "opgen_sim/cann/error_log.h"

#include <cstdarg>
#include <cstdio>
#include <utility>

#include "faults.h"

namespace opgen_sim::cann {
namespace {
thread_local std::string logged_errors;
}

void LogError(Site site, const char* format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    std::vsnprintf(text, sizeof(text), format, arguments);
    va_end(arguments);
    logged_errors += Format("\n  %s: %s", ShortPlace(site).c_str(), text);
}

void LogNothing(const char*, ...) {}

std::string TakeLoggedErrors() { return std::exchange(logged_errors, {}); }

}  // namespace opgen_sim::cann
