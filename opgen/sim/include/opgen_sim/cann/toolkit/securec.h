// The bounds-checked C calls that operators use.
#pragma once

#include <cerrno>
#include <cstring>

using errno_t = int;
#define EOK 0
#define SECUREC_MEM_MAX_LEN 0x7fffffffUL

inline errno_t memset_s(void* to, size_t room, int value, size_t bytes)
{
    if (to == nullptr || room == 0 || room > SECUREC_MEM_MAX_LEN || bytes > room) {
        return to == nullptr ? EINVAL : ERANGE;
    }
    std::memset(to, value, bytes);
    return EOK;
}

inline errno_t memcpy_s(void* to, size_t room, const void* from, size_t bytes)
{
    if (to == nullptr || from == nullptr) {
        return EINVAL;
    }
    const char* const target = static_cast<char*>(to);
    const char* const source = static_cast<const char*>(from);
    const bool overlaps = target != source && target < source + bytes && source < target + bytes;
    if (room == 0 || room > SECUREC_MEM_MAX_LEN || bytes > room || overlaps) {
        return ERANGE;
    }
    std::memmove(to, from, bytes);
    return EOK;
}
