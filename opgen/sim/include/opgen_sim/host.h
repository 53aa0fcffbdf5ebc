// What host code, such as the "npu" device in PyTorch, may ask of the simulator. Any thread may call these.
//
// The library behind this header is every .cpp under runtime/, subfolders included. Build it with
//   -std=c++17 -O3 -fno-math-errno -fno-trapping-math -ffp-contract=off -fPIC -I include, and -ldl -pthread.
// Compile kernels with -g1, so that a fault inside a header can also name the .asc line that led there.
#pragma once

#include <cstddef>
#include <exception>
#include <string>
#include <utility>
#include <vector>

namespace opgen_sim {

// A broken rule of the chip. By the time it is thrown, the report is in the file OPGEN_SIM_FAULTS names.
class Fault : public std::exception {
public:
    explicit Fault(std::string report) : report_(std::move(report)) {}
    ~Fault() override;
    const char* what() const noexcept override { return report_.c_str(); }

private:
    std::string report_;
};

// Device memory is host memory, aligned to 512 B, that counts as uninitialised until something writes it.
// Kernels may touch exactly `bytes` bytes. Zero bytes give a null pointer. Throws std::bad_alloc.
void* AllocateDevice(std::size_t bytes);

// Ignores a null pointer, and never throws for one that AllocateDevice returned.
void FreeDevice(void* pointer);

// The host has written this range. Memory that is not the device's is ignored.
void MarkHostWrite(const void* pointer, std::size_t bytes);

// The host is about to read every byte of this range, so do not pass the gaps of a strided view. Throws
// Fault if a kernel wrote to the allocation but left some of these bytes uninitialised. Memory that no
// kernel wrote, or that is not the device's, always passes.
void CheckHostRead(const void* pointer, std::size_t bytes);

struct ByteRange {
    const void* begin;
    std::size_t bytes;
};

// While one is alive, launches on this thread may touch, of each allocation that holds one of the ranges,
// only those ranges. Other allocations stay open as a whole. This holds a kernel to a view's own bytes.
class ScopedLaunchBounds {
public:
    explicit ScopedLaunchBounds(std::vector<ByteRange> ranges);
    ~ScopedLaunchBounds();
    ScopedLaunchBounds(const ScopedLaunchBounds&) = delete;
    ScopedLaunchBounds& operator=(const ScopedLaunchBounds&) = delete;

private:
    std::vector<ByteRange> outer_;
};

// The next launch runs no kernel and, like one that CANN refuses, only leaves `error` for aclrtGetLastError.
void FailNextLaunch(int error);

// Appends {"fallback_op": name} to the file that OPGEN_SIM_PROFILE names, if it names one.
void RecordFallbackOp(const char* name);

struct Soc {
    const char* name;  // as aclrtGetSocName() gives it
    int arch;          // the value of __NPU_ARCH__
    int vector_cores;
    int cube_cores;
    int clock_mhz;
    std::size_t ub_bytes;
    std::size_t l2_bytes;
    std::size_t memory_bytes;
};

// The chip that OPGEN_SIM_SOC names, by default Ascend910B1. Throws Fault for an unknown name.
const Soc& CurrentSoc();

}  // namespace opgen_sim
