// Assertions in a kernel, and the call with which a SIMT thread stops it.
#pragma once

#include "kernel_operator.h"

#if defined(__NPU_ARCH__) && __NPU_ARCH__ == 3510
__attribute__((no_sanitize_address)) inline void __trap(const char* file = __builtin_FILE(),
                                                        int line = __builtin_LINE())
{
    opgen_sim::TrapThread({"__trap", {file, line}});
}
#endif
