// Sizes, and arithmetic on them that stays symbolic while PyTorch compiles.
#pragma once

#include <c10/core/SymInt.h>

#include <optional>

#include "_common/tiling/number.h"

namespace opgen {

using Extent = c10::SymInt;

// A symbolic size is fixed in the compiled graph from here on.
inline int64_t Fixed(const Extent& extent) { return extent.guard_int(__FILE__, __LINE__); }

// One of Python's numbers, or a symbolic size.
class Sym {
public:
    explicit Sym(Number number) : number_(number) {}
    explicit Sym(bool number) : number_(number) {}
    Sym(int number) : number_(number) {}  // so that a literal can stand as it is
    explicit Sym(int64_t number) : number_(number) {}
    explicit Sym(double number) : number_(number) {}
    explicit Sym(const Extent& extent) : number_(extent.maybe_as_int().value_or(0))
    {
        if (!extent.maybe_as_int()) {
            symbol_ = extent;
        }
    }

    bool IsSymbolic() const { return symbol_.has_value(); }
    bool IsFloat() const { return number_.IsFloat(); }
    Number Value() const { return symbol_ ? Number(Fixed(*symbol_)) : number_; }
    Extent AsExtent() const { return symbol_ ? *symbol_ : Extent(number_.Integer()); }
    int64_t Integer() const { return Value().Integer(); }
    explicit operator bool() const { return AsExtent() != 0 || number_.Real() != 0; }

private:
    Number number_;
    std::optional<Extent> symbol_;
};

inline bool StaysSymbolic(const Sym& a, const Sym& b)
{
    return (a.IsSymbolic() || b.IsSymbolic()) && !a.IsFloat() && !b.IsFloat();
}

#define OPGEN_SYM_FUNCTION(Result, name, onExtents)                                               \
    inline Result name(const Sym& first, const Sym& second)                                       \
    {                                                                                             \
        const auto symbolic = [](const Extent& a, const Extent& b) { return Result(onExtents); }; \
        return StaysSymbolic(first, second) ? symbolic(first.AsExtent(), second.AsExtent())       \
                                            : Result(name(first.Value(), second.Value()));        \
    }

OPGEN_SYM_FUNCTION(Sym, operator+, a + b)
OPGEN_SYM_FUNCTION(Sym, operator-, a - b)
OPGEN_SYM_FUNCTION(Sym, operator*, a* b)
OPGEN_SYM_FUNCTION(Sym, FloorDivide, b == 0 ? b : a / b)
OPGEN_SYM_FUNCTION(Sym, Remainder, b == 0 ? b : a % b)
OPGEN_SYM_FUNCTION(Sym, Maximum, a.max(b))
OPGEN_SYM_FUNCTION(Sym, Minimum, a.min(b))
OPGEN_SYM_FUNCTION(bool, operator==, a == b)
OPGEN_SYM_FUNCTION(bool, operator!=, a != b)
OPGEN_SYM_FUNCTION(bool, operator<, a < b)
OPGEN_SYM_FUNCTION(bool, operator<=, a <= b)
OPGEN_SYM_FUNCTION(bool, operator>, a > b)
OPGEN_SYM_FUNCTION(bool, operator>=, a >= b)
#undef OPGEN_SYM_FUNCTION

inline Sym operator-(const Sym& a) { return a * Sym(-1); }

}  // namespace opgen
