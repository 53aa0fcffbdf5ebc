// The library's side of SIMT: threads, their barrier and atomics, and the functions that the hardware
// computes.
#pragma once

#include <cstddef>

#include "opgen_sim/calls/vector.h"

namespace opgen_sim {

struct Dim3 {
    constexpr Dim3(uint32_t x = 1, uint32_t y = 1, uint32_t z = 1) : x(x), y(y), z(z) {}
    uint32_t x, y, z;
};

struct ThreadPlace {
    Dim3 thread, threads, block, blocks;
};
extern ThreadPlace thread_place;

struct ThreadLaunch {
    Dim3 threads;
    void (*body)(const void* arguments);
    const void* arguments;
    size_t argument_bytes;  // searched for pointers, which say what GM the threads may touch
    bool is_instrumented;
};
void RunThreads(const ThreadLaunch& launch, Call call);

// Each __simt_vf__ function starts with this.
void EnterThread(int64_t launch_bound, Site site);
void SyncThreads(Call call);

// Comes before the read and the write of an atomic, which are not themselves instrumented.
void NoteAtomic(const void* address, int bytes, Call call);

// Outside a thread these are the host's own functions.
float ComputeInThread(VectorOp op, float a, float b = 0, bool keeps_subnormals = false);
float RoundInThread(Rounding mode, float value);

uint64_t ConvertInThread(DType to, DType from, Rounding mode, bool asks_to_saturate, uint64_t bits);

void FindDivisionMagic(uint64_t divisor, int bits, uint64_t& magic, uint64_t& shift, Call call);

}  // namespace opgen_sim
