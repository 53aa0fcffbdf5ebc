// The helpers that a custom body may use.
#pragma once

#include "_common/kernel/narrow.h"
#include "_common/kernel/scalar_reads.h"
#include "_common/kernel/signals.h"
#include "_common/kernel/subnormals.h"

// A body may leave its barriers to the compiler.
#undef OPGEN_EXPLICIT_SYNC
#define OPGEN_EXPLICIT_SYNC 0
