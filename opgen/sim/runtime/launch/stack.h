// A stack for a block or a thread, with as much unmapped memory below it to catch an overflow.
#pragma once

#include <sys/mman.h>
#include <ucontext.h>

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

// A switch to `context` then calls `entry` on that stack, and goes on with `afterwards` when it returns.
inline void PrepareContext(ucontext_t& context, char* stack, size_t bytes, void (*entry)(),
                           ucontext_t& afterwards)
{
    getcontext(&context);
    context.uc_stack.ss_sp = stack;
    context.uc_stack.ss_size = bytes;
    context.uc_link = &afterwards;
    makecontext(&context, entry, 0);
}

}  // namespace opgen_sim
