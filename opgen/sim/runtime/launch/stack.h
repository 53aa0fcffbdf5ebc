// A stack for a block or a thread, with as much unmapped memory below it to catch an overflow.
#pragma once

#include <sys/mman.h>

#include <new>

namespace opgen_sim {

// Returns the lowest address. It is never unmapped.
inline char* MapStack(size_t bytes)
{
    void* pages = mmap(nullptr, 2 * bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    char* stack = static_cast<char*>(pages) + bytes;
    if (pages == MAP_FAILED || mprotect(stack, bytes, PROT_READ | PROT_WRITE) != 0) {
        throw std::bad_alloc();
    }
    return stack;
}

}  // namespace opgen_sim
