// The checks on a kernel's reads and writes of GM: bounds, and order against other pipes and cores.
#pragma once

#include "../core/core.h"
#include "allocations.h"
#include "write_log.h"

namespace opgen_sim {

// Rows that are known to lie inside a live tensor. Their offset counts from the allocation's start.
struct GmRows {
    Allocation& allocation;
    Rows rows;

    uint8_t* Row(int64_t row) const { return allocation.data + rows.Start(row); }
};

// `verb` is "reads" or "writes".
GmRows CheckGmRows(Core& core, const GmRef& place, int64_t bytes, int64_t count, int64_t pitch,
                   const char* verb);

// Whether ScopedLaunchBounds leaves all of these bytes open.
bool IsInLaunchBounds(const Allocation& allocation, int64_t begin, int64_t end);

// Calls poison(begin, end, origin) for each part of the row whose value the chip does not define: never
// written, or written by another core with nothing to order the two. The offsets count from the row's start.
using PoisonSink = std::function<void(int64_t, int64_t, const PoisonOrigin&)>;
void NoteGmRead(Core& core, const GmRows& source, int64_t row, const PoisonSink& poison);

// The same without counting traffic. An atomic may follow those of other cores in any order.
void VisitUndefinedGm(Core& core, const GmRows& source, int64_t row, bool is_atomic,
                      const PoisonSink& poison);

enum class StoreKind { kPlain, kAtomic, kCached };
void CheckGmWrite(Core& core, const GmRows& target, StoreKind kind, int64_t row = 0);  // NoteGmWrite does too
void NoteGmWrite(Core& core, const GmRows& target, StoreKind kind);

}  // namespace opgen_sim
