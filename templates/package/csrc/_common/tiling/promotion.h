// PyTorch's type promotion, on the host.
#pragma once

#include <cstddef>
#include <initializer_list>

#include "_common/tiling/dtype.h"

namespace opgen {

// A later rank decides the width within a category.
enum class Rank : uint8_t { kNumber, kZeroDim, kDimensioned };

struct Type {
    Dtype dtype;
    Rank rank;
};

inline bool IsFloating(Dtype dtype) { return dtype >= Dtype::kFloat16 && !IsFloat8(dtype); }

const char* DtypeName(Dtype dtype);
Dtype Promote(Dtype a, Dtype b);
Dtype Promote(const Type* operands, size_t count);
inline Dtype Promote(std::initializer_list<Type> operands)
{
    return Promote(operands.begin(), operands.size());
}

// The first of the choices that is listed, or else the last.
inline Dtype FirstListed(std::initializer_list<Dtype> choices, std::initializer_list<Dtype> listed)
{
    for (Dtype choice : choices) {
        for (Dtype dtype : listed) {
            if (dtype == choice) {
                return choice;
            }
        }
    }
    return *(choices.end() - 1);
}

// Whether a tensor may lose digits when promotion converts it. 8-bit integers fit either 16-bit float.
inline bool PromotionRounds(Dtype from, Dtype to)
{
    return (to == Dtype::kFloat16 || to == Dtype::kBfloat16) && from != to && from >= Dtype::kInt16;
}

// What a kernel must round or wrap to. It does nothing for float32.
inline Dtype Narrowing(Dtype to) { return to; }
inline Dtype Narrowing(Dtype from, Dtype to)
{
    return IsFloating(from) == IsFloating(to) && Promote(from, to) == to ? Dtype::kFloat32 : to;
}
inline bool Narrows(Dtype to) { return to != Dtype::kBool && ElementBytes(to) < 4; }

}  // namespace opgen
