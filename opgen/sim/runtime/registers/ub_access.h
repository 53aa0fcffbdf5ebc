// A register instruction's reads and writes of UB: bounds, alignment, and order against other accesses.
#pragma once

#include "instruction.h"

namespace opgen_sim {

// A pointer does not say which tensor it came from, so it is held to the one that it points into.
class __attribute__((visibility("hidden"))) UbAccess {
public:
    UbAccess(Instruction& instruction, const void* pointer, int alignment);

    // These offsets count from the pointer.
    void CheckBounds(int64_t offset, int64_t bytes) const;

    // A load has no mask, and so may cover more than the kernel uses. What lies past the tensor, or has been
    // stored with no barrier since, is therefore undefined rather than a fault.
    void Load(int64_t offset, int bytes, Result& out, int out_offset, const Register* into);

    void Store(int64_t offset, int bytes, const Value& value, int value_offset, const Register* from);

    // Stores the lanes that the mask takes, of `count` from `first` on. They are `width` wide in `value`.
    void StoreLanes(int64_t offset, const Value& value, int width, const Mask& mask, int first, int count,
                    const Register* from);

    int64_t address() const { return address_; }

private:
    const UbRef& Tensor() const;
    void CheckStoreOrder(BlockUse& use, uint32_t bytes, const Register* from);

    Instruction& instruction_;
    Core& core_;
    int64_t address_;
};

}  // namespace opgen_sim
