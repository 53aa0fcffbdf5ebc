// Runs one instruction on the bytes that it is given: PROGRAM NAME/TYPE INTEGER... < dst a b c > dst.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <map>
#include <string>
#include <vector>

#include "acl/acl.h"
#include "kernel_operator.h"

using namespace AscendC;

constexpr uint32_t kRegionBytes = 32768;

template <typename T>
LocalTensor<T> Region(int index)
{
    return {TPosition::VECCALC, index * kRegionBytes, uint32_t(kRegionBytes / sizeof(T))};
}

using Body = void (*)(const int64_t* n, GM_ADDR gm);
std::map<std::string, Body> bodies;

template <typename T>
std::string NameOf()
{
    const std::string kind = std::is_same_v<T, bfloat16_t> ? "bfloat"
                             : !std::is_integral_v<T>      ? "float"
                                                           : "int";
    return (std::is_unsigned_v<T> ? "u" : "") + kind + std::to_string(8 * sizeof(T));
}

// The statements see dst, a and b of type T, the bytes c, and the integers n[0], n[1]...
#define BODY(name, ...)                                                        \
    bodies[name + ("/" + NameOf<T>())] = [](const int64_t* n, GM_ADDR gm) {    \
        LocalTensor<T> dst = Region<T>(0), a = Region<T>(1), b = Region<T>(2); \
        LocalTensor<uint8_t> c = Region<uint8_t>(3);                           \
        __VA_ARGS__;                                                           \
    }

void ListBodies();

__global__ __vector__ void run(GM_ADDR gm, Body body, const int64_t* n)
{
    GlobalTensor<uint8_t> bytes;
    bytes.SetGlobalBuffer(gm);
    for (int index = 0; index < 4; ++index) {
        DataCopy(Region<uint8_t>(index), bytes[index * kRegionBytes], kRegionBytes);
    }
    PipeBarrier<PIPE_ALL>();
    body(n, gm);
    PipeBarrier<PIPE_ALL>();
    DataCopy(bytes, Region<uint8_t>(0), kRegionBytes);
}

int main(int argc, char** argv)
{
    ListBodies();
    if (argc == 1) {
        for (const auto& [name, body] : bodies) {
            std::puts(name.c_str());
        }
        return 0;
    }
    std::vector<int64_t> n;
    for (int i = 2; i < argc; ++i) {
        n.push_back(int64_t(std::strtoull(argv[i], nullptr, 10)));
    }
    std::vector<uint8_t> host(4 * kRegionBytes);
    std::fread(host.data(), 1, host.size(), stdin);
    uint8_t* gm = nullptr;
    aclrtMalloc(reinterpret_cast<void**>(&gm), host.size(), ACL_MEM_MALLOC_HUGE_FIRST);
    aclrtMemcpy(gm, host.size(), host.data(), host.size(), ACL_MEMCPY_HOST_TO_DEVICE);
    run<<<1, 4 * kRegionBytes, nullptr>>>(gm, bodies.at(argv[1]), n.data());
    aclrtMemcpy(host.data(), kRegionBytes, gm, kRegionBytes, ACL_MEMCPY_DEVICE_TO_HOST);
    std::fwrite(host.data(), 1, kRegionBytes, stdout);
}
