// Python's numbers and their arithmetic, in double or int64.
// An integer that outgrows int64 throws std::overflow_error. Callers check for Python's other errors.
#pragma once

#include <cmath>
#include <cstdint>

#include "_common/tiling/dtype.h"

namespace opgen {

class Number {
public:
    Number(double real) : isFloat_(true), real_(real) {}
    Number(int64_t integer) : integer_(integer) {}
    Number(int integer) : integer_(integer) {}
    Number(bool truth) : integer_(truth) {}
    Number(Dtype code) : integer_(static_cast<int64_t>(code)) {}

    bool IsFloat() const { return isFloat_; }
    explicit operator bool() const { return Real() != 0; }
    double Real() const { return isFloat_ ? real_ : static_cast<double>(integer_); }
    float Float() const { return isFloat_ ? static_cast<float>(real_) : static_cast<float>(integer_); }
    int64_t Integer() const;  // truncates and saturates; NaN gives 0
    int32_t Low() const { return static_cast<int32_t>(Integer()); }
    int32_t High() const { return static_cast<int32_t>(Integer() >> 32); }

private:
    bool isFloat_ = false;
    double real_ = 0;
    int64_t integer_ = 0;
};

Number operator+(Number a, Number b);
Number operator-(Number a, Number b);
Number operator-(Number a);
Number operator*(Number a, Number b);
inline Number operator/(Number a, Number b) { return a.Real() / b.Real(); }
Number FloorDivide(Number a, Number b);
Number Remainder(Number a, Number b);
Number WholePower(Number base, Number exponent);
Number ShiftedLeft(Number a, Number amount);
Number ShiftedRight(Number a, Number amount);

bool operator==(Number a, Number b);
bool operator<(Number a, Number b);
inline bool operator!=(Number a, Number b) { return !(a == b); }
inline bool operator>(Number a, Number b) { return b < a; }
inline bool operator<=(Number a, Number b) { return a < b || a == b; }
inline bool operator>=(Number a, Number b) { return b <= a; }

// The larger or smaller, as a float if either is one.
Number Maximum(Number a, Number b);
Number Minimum(Number a, Number b);
inline Number Absolute(Number a) { return a.IsFloat() ? Number(std::fabs(a.Real())) : a < 0 ? -a : a; }
inline Number Rounded(Number a, double (*toWhole)(double))
{
    return a.IsFloat() ? Number(toWhole(a.Real())).Integer() : a.Integer();
}

// False where Python raises: for NaN from what is not NaN, and for an infinity from finite operands.
bool IsDefined(Number result, Number a, Number b);
// Whether PyTorch converts the number to the dtype without an overflow error.
bool Fits(Number a, Dtype dtype);
// What PyTorch computes in.
inline Dtype Widened(Dtype dtype)
{
    return dtype == Dtype::kFloat16 || dtype == Dtype::kBfloat16 ? Dtype::kFloat32 : dtype;
}

// torch.finfo and torch.iinfo
Number Highest(Dtype dtype);
Number Lowest(Dtype dtype);
Number Epsilon(Dtype dtype);
Number SmallestNormal(Dtype dtype);

}  // namespace opgen
