// Each CASE is a small kernel with one mistake, made only when `faulty` is true.
// Run as: PROGRAM CASE faulty|fixed.
// A comment "// fault: RULE: TEXT" stands above the line that the report must name.
#pragma once

#include <cstdio>
#include <cstring>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr int kCount = 256;  // floats in each of x and y
constexpr int kBytes = kCount * sizeof(float);

// x holds 0, 1, 2... y is fresh, and `zeros` is a cleared workspace of the same size.
struct Memory {
    float* x;
    float* y;
    int32_t* zeros;
};

template <typename T>
GlobalTensor<T> Global(T* pointer)
{
    GlobalTensor<T> tensor;
    tensor.SetGlobalBuffer(pointer);
    return tensor;
}

inline LocalTensor<float> Fixed(uint32_t slot) { return {TPosition::VECCALC, slot * kBytes, kCount}; }

inline float* Pointer(LocalTensor<float> tensor) { return reinterpret_cast<float*>(tensor.GetPhyAddr()); }

inline DataCopyExtParams Bytes(uint32_t bytes) { return {1, bytes, 0, 0, 0}; }

inline const DataCopyPadExtParams<float> kNoPadding{false, 0, 0, 0};

template <HardEvent event>
void Sync()
{
    SetFlag<event>(EVENT_ID0);
    WaitFlag<event>(EVENT_ID0);
}

// x in slot 0, with nothing left to wait for.
inline LocalTensor<float> Loaded(Memory memory)
{
    DataCopy(Fixed(0), Global(memory.x), kCount);
    PipeBarrier<PIPE_ALL>();
    return Fixed(0);
}

using Launcher = void (*)(Memory, bool);
inline std::map<std::string, Launcher> cases;

// For a mistake in the host code.
#define HOST_CASE(name)                                                \
    void Launch_##name(Memory memory, bool faulty);                    \
    const bool name##_is_listed = (cases[#name] = Launch_##name, true); \
    void Launch_##name(Memory memory, bool faulty)

#define CASE(name, blocks)                                             \
    __global__ void name(Memory memory, bool faulty);                  \
    HOST_CASE(name) { name<<<blocks, 0, nullptr>>>(memory, faulty); }  \
    __global__ void name(Memory memory, bool faulty)

int main(int, char** argv)
{
    std::vector<float> x(kCount);
    for (int i = 0; i < kCount; ++i) {
        x[i] = float(i);
    }
    Memory memory;
    for (void* pointer : {(void*)&memory.x, (void*)&memory.y, (void*)&memory.zeros}) {
        aclrtMalloc(static_cast<void**>(pointer), kBytes, ACL_MEM_MALLOC_HUGE_FIRST);
    }
    aclrtMemcpy(memory.x, kBytes, x.data(), kBytes, ACL_MEMCPY_HOST_TO_DEVICE);
    aclrtMemset(memory.zeros, kBytes, 0, kBytes);
    cases.at(argv[1])(memory, std::strcmp(argv[2], "faulty") == 0);
    std::puts("finished");
}
