// Each SCENE is a kernel that shows one effect of the timing model. Its integers are n[0], n[1]...
// Run as: PROGRAM SCENE BLOCKS BYTES INTEGERS..., where BYTES is the size of each of x, y and z.
#pragma once

#include <cstdlib>
#include <map>
#include <string>

#include "acl/acl.h"
#include "kernel_operator.h"

using namespace AscendC;

// One cache line, so that a launch pays nothing for its arguments.
struct Arguments {
    uint8_t *x, *y, *z;  // x and y are zero
    int32_t n[10];
};

template <typename T = float>
GlobalTensor<T> Global(uint8_t* pointer, bool bypasses_l2 = false)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(reinterpret_cast<T*>(pointer));
    tensor.SetL2CacheHint(bypasses_l2 ? CacheMode::CACHE_MODE_DISABLE : CacheMode::CACHE_MODE_NORMAL);
    return tensor;
}

template <typename T = float>
LocalTensor<T> At(uint32_t address, uint32_t bytes = 16384)
{
    return {TPosition::VECCALC, address, uint32_t(bytes / sizeof(T))};
}

template <HardEvent event>
void Sync()
{
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

inline std::map<std::string, void (*)(int, Arguments)> scenes;

#define HOST_SCENE(name)                                                 \
    void Launch_##name(int blocks, Arguments arguments);                 \
    const bool name##_is_listed = (scenes[#name] = Launch_##name, true); \
    void Launch_##name(int blocks, Arguments arguments)

#define SCENE(name)                                                                                \
    void Play_##name(uint8_t* x, uint8_t* y, uint8_t* z, const int32_t* n);                        \
    __global__ void name(Arguments a) { Play_##name(a.x, a.y, a.z, a.n); }                         \
    HOST_SCENE(name) { name<<<blocks, 65536, nullptr>>>(arguments); }                              \
    void Play_##name(uint8_t* x, uint8_t* y, uint8_t* z, const int32_t* n)

int main(int count, char** words)
{
    Arguments arguments{};
    const size_t bytes = std::atol(words[3]);
    for (uint8_t** pointer : {&arguments.x, &arguments.y, &arguments.z}) {
        aclrtMalloc(reinterpret_cast<void**>(pointer), bytes, ACL_MEM_MALLOC_HUGE_FIRST);
    }
    aclrtMemset(arguments.x, bytes, 0, bytes);
    aclrtMemset(arguments.y, bytes, 0, bytes);
    for (int i = 4; i < count; ++i) {
        arguments.n[i - 4] = std::atoi(words[i]);
    }
    scenes.at(words[1])(std::atoi(words[2]), arguments);
}
