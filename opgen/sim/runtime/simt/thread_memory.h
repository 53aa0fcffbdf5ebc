// The checks on what the threads of one SIMT call read and write through plain pointers.
#pragma once

#include <unordered_map>
#include <unordered_set>

#include "../gm/access.h"

namespace opgen_sim {

enum class Access : uint8_t { kRead, kWrite, kAtomic };

class ThreadMemory {
public:
    void Start(Core& core, const void* arguments, size_t bytes);
    void Note(uintptr_t address, int64_t bytes, Access access);

    // g++ does not report a store through the very pointer that has just been read, as in *p += 1. Such a
    // store is found here, when its thread ends or waits, by the value that has changed.
    void EndTurn(Site function);

    void PassBarrier();

    // Enters the stores into the launch's log as whole runs, and the traffic into the profile.
    void Finish(Site function);

private:
    static constexpr int kLineBytes = 256;
    static constexpr int kSectorBytes = 128;  // the unit in which SIMT moves GM
    static constexpr int kSectors = kLineBytes / kSectorBytes;

    // Threads count from 1 here.
    static constexpr uint16_t kNobody = 0, kSeveral = 0xFFFF;

    struct Line {
        Allocation* allocation;  // null in UB
        int end;                 // of the bytes that are known to be in bounds
        bool is_quiet;           // nothing else has written here during this launch
        bool is_defined;
        bool was_read[kSectors], was_written[kSectors];
        uint32_t phase;
        uint16_t reader[kLineBytes], writer[kLineBytes];  // since the last barrier; kSeveral writers: atomics
        Access stored[kLineBytes];                        // kRead: not at all
    };

    struct Reading {
        const Line* line;
        uintptr_t address;
        int bytes;
        uint64_t value;
    };

    Line* FindLine(uintptr_t address, Access access);
    bool IsConstant(uintptr_t address);
    void Allow(uint64_t word);
    void CheckGm(Line& line, uintptr_t address, int bytes, Access access);
    void CheckUb(uintptr_t address, int bytes, Access access);
    void NoteValues(const Line& line, uintptr_t address, int bytes);
    void CheckOtherThreads(Line& line, uint16_t thread, uintptr_t address, int bytes, Access access);

    std::vector<timing::Transfer> Transfers() const;

    Core* core_ = nullptr;
    uint32_t phase_ = 0;
    int64_t accesses_ = 0;
    std::vector<const Allocation*> reachable_;
    std::vector<UbRef> tensors_;
    std::vector<Reading> readings_;  // of the running thread
    std::unordered_map<uintptr_t, Line> lines_;  // by their first address
    std::unordered_set<uintptr_t> constant_lines_;
};

}  // namespace opgen_sim
