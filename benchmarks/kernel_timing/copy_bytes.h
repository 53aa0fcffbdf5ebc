// The yardstick for a kernel that only memory limits: it reads some bytes, writes some, and computes nothing.
#pragma once

#include <cstdint>

namespace opgen_benchmark {

constexpr int64_t kLineBytes = 512;  // copies run fastest between such boundaries
constexpr int kMostBuffers = 4;

struct CopyPlan {
    int64_t readLines;
    int64_t writtenLines;
    int32_t cores;
    int32_t steps;     // of each core
    int32_t readStep;  // the lines of a step
    int32_t writeStep;
    int32_t buffers;
    int32_t bufferLines;
};

void LaunchCopy(void* source, void* target, const CopyPlan& plan, void* stream);

}  // namespace opgen_benchmark
