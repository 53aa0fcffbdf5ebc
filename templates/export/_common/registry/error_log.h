// OP_LOGE. ops-math and vllm-ascend have its folder on the include path, and a custom-op project has not.
#pragma once

#if __has_include("log/log.h")
#include "log/log.h"
#elif __has_include("op_common/log/log.h")
#include "op_common/log/log.h"
#else
#include <cstdio>
#define OP_LOGE(node, format, ...) std::fprintf(stderr, "[ERROR] %s: " format "\n", node, ##__VA_ARGS__)
#endif
