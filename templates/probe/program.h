// The host's side of every probe program: `program KEY CORES ROUNDS LAUNCHES`. It reads input.bin, and
// writes output.bin and notes.txt, since CANN may log to the standard output.
#pragma once

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "acl/acl.h"

namespace probe {

struct Session {
    uint32_t key;
    uint32_t cores;
    int rounds;    // of a timing
    int launches;  // in each round
    aclrtStream stream;
};

void Run(const Session& session);

constexpr int32_t kUnwritten = 0xA5;
constexpr int32_t kWaitMilliseconds = 20000;

// Skips the runtime's exit handlers, which may wait for a kernel that hangs.
[[noreturn]] inline void Quit(const char* what, int status, const char* why)
{
    std::fprintf(stderr, "error: %s failed with %d. %s\n", what, status, why != nullptr ? why : "");
    std::fflush(nullptr);
    std::_Exit(1);
}

inline void Check(aclError status, const char* call)
{
    if (status != ACL_SUCCESS) {
        Quit(call, status, aclGetRecentErrMsg());
    }
}

inline std::FILE* Open(const char* name, const char* mode)
{
    std::FILE* file = std::fopen(name, mode);
    if (file == nullptr) {
        Quit("fopen", 0, name);
    }
    return file;
}

// Each is written at once, so a crash keeps those before it.
inline void Note(const char* name, int64_t value)
{
    std::FILE* file = Open("notes.txt", "a");
    std::fprintf(file, "%s %lld\n", name, static_cast<long long>(value));
    std::fclose(file);
}

inline aclError Synchronize(const Session& session)
{
    return aclrtSynchronizeStreamWithTimeout(session.stream, kWaitMilliseconds);
}

inline uint8_t* Allocate(size_t bytes, int32_t fill = kUnwritten)
{
    void* device = nullptr;
    Check(aclrtMalloc(&device, bytes, ACL_MEM_MALLOC_HUGE_FIRST), "aclrtMalloc");
    Check(aclrtMemset(device, bytes, fill, bytes), "aclrtMemset");
    return static_cast<uint8_t*>(device);
}

inline uint8_t* Upload(size_t bytes)
{
    void* host = nullptr;
    Check(aclrtMallocHost(&host, bytes), "aclrtMallocHost");
    std::FILE* file = Open("input.bin", "rb");
    if (std::fread(host, 1, bytes, file) != bytes) {
        Quit("fread", 0, "input.bin is too short");
    }
    std::fclose(file);
    uint8_t* device = Allocate(bytes);
    Check(aclrtMemcpy(device, bytes, host, bytes, ACL_MEMCPY_HOST_TO_DEVICE), "aclrtMemcpy");
    Check(aclrtFreeHost(host), "aclrtFreeHost");
    return device;
}

// Waits for the kernels, and appends to output.bin.
inline void Download(const Session& session, const uint8_t* device, size_t bytes)
{
    Check(Synchronize(session), "aclrtSynchronizeStreamWithTimeout");
    void* host = nullptr;
    Check(aclrtMallocHost(&host, bytes), "aclrtMallocHost");
    Check(aclrtMemcpy(host, bytes, device, bytes, ACL_MEMCPY_DEVICE_TO_HOST), "aclrtMemcpy");
    std::FILE* file = Open("output.bin", "ab");
    std::fwrite(host, 1, bytes, file);
    std::fclose(file);
    Check(aclrtFreeHost(host), "aclrtFreeHost");
}

}  // namespace probe

int main(int argc, char** argv)
{
    if (argc != 5) {
        probe::Quit("main", argc, "it takes KEY CORES ROUNDS LAUNCHES");
    }
    probe::Session session{static_cast<uint32_t>(std::atoi(argv[1])),
                           static_cast<uint32_t>(std::atoi(argv[2])), std::atoi(argv[3]), std::atoi(argv[4]),
                           nullptr};
    probe::Check(aclInit(nullptr), "aclInit");
    probe::Check(aclrtSetDevice(0), "aclrtSetDevice");
    probe::Check(aclrtCreateStream(&session.stream), "aclrtCreateStream");
    probe::Run(session);
    probe::Note("finished", 1);
    // These may fail after a kernel has stopped. Resetting the device frees its memory.
    aclrtDestroyStream(session.stream);
    aclrtResetDevice(0);
    aclFinalize();
    return 0;
}
