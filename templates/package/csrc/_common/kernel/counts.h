// Arithmetic on counts, for device code, which has no standard library.
#pragma once

#include "kernel_operator.h"

namespace opgen {

template <typename T>
__aicore__ inline T Smaller(T a, T b)
{
    return a < b ? a : b;
}

template <typename T>
__aicore__ inline T Pieces(T whole, T piece)
{
    return (whole + piece - 1) / piece;
}

// Rounded up to whole pieces.
template <typename T>
__aicore__ inline T PaddedTo(T whole, T piece)
{
    return Pieces(whole, piece) * piece;
}

}  // namespace opgen
