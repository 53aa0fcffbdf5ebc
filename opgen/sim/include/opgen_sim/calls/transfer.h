// The library's side of copies and of scalar loads and stores.
#pragma once

#include "opgen_sim/calls/types.h"

namespace opgen_sim {

// `count` rows of `bytes` each. A gap runs from the end of a row to the start of the next, in bytes. In UB
// a row first grows to a multiple of 32 B.
struct CopyShape {
    int64_t count;
    int64_t bytes;
    int64_t src_gap;
    int64_t dst_gap;
    int element_bytes;
};

struct Padding {
    bool has_value = false;
    int left = 0;  // elements
    int right = 0;
    uint64_t value_bits = 0;
};

// The shape of DataCopy(dst, src, count), which drops what does not fill a 32 B block.
CopyShape WholeBlocks(int64_t elements, int element_bytes, Call call);

void CopyGmToUb(const UbRef& dst, const GmRef& src, const CopyShape& shape, const Padding& padding,
                Call call);
void CopyUbToGm(const GmRef& dst, const UbRef& src, const CopyShape& shape, DType type, Call call);
void CopyUbToUb(const UbRef& dst, const UbRef& src, const CopyShape& shape, Call call);
void FillGm(const GmRef& dst, int64_t elements, int element_bytes, uint64_t value_bits, Call call);
void SetPadRegister(uint64_t value_bits, Call call);

enum class AtomicOp : uint8_t { kNone, kAdd, kMax, kMin };
void SetAtomicMode(AtomicOp op, DType type, Call call);

void StoreUbScalar(const void* value, const UbRef& tensor, int64_t index, int bytes, Call call);

enum class ScalarPath : bool { kCached, kDirect };
void LoadGmScalar(void* value, const GmRef& place, int bytes, ScalarPath path, Call call);
void StoreGmScalar(const void* value, const GmRef& place, int bytes, ScalarPath path, Call call);

// Writes back the cache line that holds `place`, or every line if that is null.
void FlushDataCache(const GmRef* place, Call call);

}  // namespace opgen_sim
